package interop

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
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
	for _, format := range formats.All() {
		t := formats.Texels[ImageDesc{Format: format}.plane(0).Format]
		all = append(all, FormatInfo{
			Format: format, Planes: formats.Planes[format], CUDA: t.Channel, Channels: t.Channels, Bytes: t.Bytes(),
			Integer: t.Read == formats.ReadInteger, SRGB: t.Read == formats.ReadSRGB,
			Depth: t.Read == formats.ReadDepth, Raw: t.Read == formats.ReadRaw,
		})
	}
	return all
}

// VulkanDesc is the description for an engine that makes the image itself.
func (desc ImageDesc) VulkanDesc() vk.ImageDesc { return desc.vulkan() }

// These are what package vk does not export.
var ExportMemory, BorrowImage, Planes = innerVK.ExportMemory, innerVK.BorrowImage, innerVK.Planes
