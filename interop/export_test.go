package interop

import (
	"maps"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/vk"
)

// StartTimelinesAt sets the first value of the hand-overs made from now on.
func (d *Device) StartTimelinesAt(value uint64) { d.firstValue = value }

// A FormatInfo is a row of the table of formats.
type FormatInfo struct {
	Format vk.Format
	// Planes has the formats of the planes, if there are several. The rest is of the first.
	Planes                    []vk.Format
	CUDA                      cu.Format
	Channels, Bytes           int
	Integer, SRGB, Depth, Raw bool
}

// Formats lists every format that can be shared, in Vulkan's order.
func Formats() (all []FormatInfo) {
	formats := slices.AppendSeq(slices.Collect(maps.Keys(texelFormats)), maps.Keys(planeFormats))
	slices.Sort(formats)
	for _, format := range formats {
		t := texelFormats[ImageDesc{Format: format}.plane(0).Format]
		all = append(all, FormatInfo{
			format, planeFormats[format], t.channel, t.channels, t.bytes(), t.read == readInteger, t.read == readSRGB, t.read == readDepth, t.read == readRaw,
		})
	}
	return all
}

// RefusedFormats lists the formats that are refused by name.
func RefusedFormats() []vk.Format { return slices.Sorted(maps.Keys(refusedFormats)) }

// VulkanDesc is the description for an engine that makes the image itself.
func (desc ImageDesc) VulkanDesc() vk.ImageDesc { return desc.vulkan() }
