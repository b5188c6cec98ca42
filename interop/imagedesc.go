package interop

import (
	"cmp"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	"github.com/vkcuda/vkcuda/vk"
)

// ImageDesc describes a shared image.
type ImageDesc struct {
	// Label names the image in errors and, if the library makes the VkImage, in Vulkan's debuggers.
	Label string
	Shape vk.Shape
	// Width, Height and Depth are in texels. Set a dimension that the shape does not have to 0 or 1.
	Width, Height, Depth int
	// Layers counts array layers, six for each cube; 0 means one layer, or one cube. If there is more than
	// that, kernels must use CUDA's layered functions.
	Layers int
	// Levels is the number of mip levels; 0 means 1. [vk.MipLevels] gives a full chain.
	Levels int
	Format vk.Format
	// Samples must be 0 or 1: CUDA cannot read a multisampled image.
	Samples int
	// Linear stores a 2D image of one level as rows, which kernels reach through [Image.Rows].
	Linear bool
	// Mutable allows Vulkan views in other formats. A CUDA [View] does not need it.
	Mutable bool
	// Usage says how Vulkan uses the image; 0 means sampled. A VkImage that the library makes also has both
	// transfer usages. On the queue route, a surface needs the storage usage and a texture the sampled usage.
	Usage vk.ImageUsage
	// Layout is the layout in which a Vulkan turn finds the image and must leave it; 0 means general.
	Layout vk.Layout
}

func (desc ImageDesc) name() string { return describe("image", desc.Label) }

func (desc ImageDesc) withDefaults() ImageDesc {
	filled := innerVK.WithDefaults(desc.vulkan())
	desc.Height = filled.Height
	desc.Depth = filled.Depth
	desc.Layers = filled.Layers
	desc.Levels = filled.Levels
	desc.Samples = cmp.Or(desc.Samples, 1)
	desc.Usage = cmp.Or(desc.Usage, vk.ImageUsageSampled)
	desc.Layout = cmp.Or(desc.Layout, vk.LayoutGeneral)
	return desc
}

func (desc ImageDesc) vulkan() vk.ImageDesc {
	return vk.ImageDesc{
		Label:   desc.Label,
		Shape:   desc.Shape,
		Width:   desc.Width,
		Height:  desc.Height,
		Depth:   desc.Depth,
		Layers:  desc.Layers,
		Levels:  desc.Levels,
		Format:  desc.Format,
		Usage:   desc.Usage,
		Linear:  desc.Linear,
		Mutable: desc.Mutable,
		Memory:  vk.MemoryExportable,
	}
}

// plane describes one plane as an image of its own.
func (desc ImageDesc) plane(index int) ImageDesc {
	if planes := formats.Planes[desc.Format]; planes != nil {
		desc.Format = planes[index]
		desc.Width >>= index
		desc.Height >>= index
	}
	return desc
}

// cuda describes an image of one plane, with its defaults filled in, as an array.
func (desc ImageDesc) cuda() cu.ArrayDesc {
	texel := formats.Texels[desc.Format]
	array := cu.ArrayDesc{
		Width:           desc.Width,
		Height:          desc.Height,
		Cube:            desc.Shape == vk.ShapeCube,
		Format:          texel.Channel,
		Channels:        texel.Channels,
		Surface:         !texel.Channel.Compressed(),
		ColorAttachment: desc.Usage&vk.ImageUsageColorAttachment != 0,
	}
	fewestLayers := 1
	switch desc.Shape {
	case vk.Shape1D:
		array.Height = 0
	case vk.Shape3D:
		array.Depth = desc.Depth
	case vk.ShapeCube:
		fewestLayers = vk.CubeFaces
	}
	if desc.Layers > fewestLayers {
		array.Layers = desc.Layers
	}
	return array
}

// layoutUsages gives each layout that an image can have, and the usage that it needs.
var layoutUsages = map[vk.Layout]vk.ImageUsage{
	vk.LayoutGeneral: 0, vk.LayoutTransferSrc: vk.ImageUsageTransferSrc, vk.LayoutTransferDst: vk.ImageUsageTransferDst,
	vk.LayoutShaderReadOnly: vk.ImageUsageSampled, vk.LayoutColorAttachment: vk.ImageUsageColorAttachment,
	vk.LayoutDepthAttachment: vk.ImageUsageDepthAttachment, vk.LayoutDepthReadOnly: vk.ImageUsageDepthAttachment,
}

func checkLayout(field string, layout vk.Layout, usage vk.ImageUsage) error {
	needed, known := layoutUsages[layout]
	switch {
	case !known:
		return errs.Invalid("%s is %v, which is none of the vk.Layout constants", field, layout)
	case usage&needed != needed:
		return errs.Invalid("%s is %v, which needs %v in ImageDesc.Usage", field, layout, needed)
	}
	return nil
}

// CheckImage returns the reason why such an image cannot be shared on this device, or nil. It
// allocates nothing.
func (d *Device) CheckImage(desc ImageDesc) error {
	return blame(desc.name(), d.checkImage(desc.withDefaults()))
}

func (d *Device) checkImage(desc ImageDesc) error {
	first := desc.plane(0)
	texel, err := formats.TexelOf("ImageDesc.Format", first.Format)
	switch {
	case err != nil:
		return err
	case desc.Samples != 1:
		return errs.New(ErrNotSupported,
			"ImageDesc.Samples is %d, but CUDA cannot read a multisampled image; resolve it into a shared one",
			desc.Samples)
	case desc.Linear && (texel.Channel.Compressed() || texel.Read == formats.ReadDepth):
		return errs.New(ErrNotSupported, "ImageDesc.Linear is set, but %v has no rows of texels", desc.Format)
	case desc.Shape == vk.Shape3D && texel.Read == formats.ReadDepth:
		return errs.New(ErrNotSupported,
			"ImageDesc.Format is %v, but the two APIs lay out a 3D depth image differently", desc.Format)
	case desc.Shape == vk.Shape1D && texel.Channel.Compressed():
		return errs.New(ErrNotSupported, "ImageDesc.Format is %v, but CUDA has no compressed 1D arrays", desc.Format)
	}
	return cmp.Or(
		checkLayout("ImageDesc.Layout", desc.Layout, desc.Usage|vk.ImageUsageTransferSrc|vk.ImageUsageTransferDst),
		d.vulkan.CheckImage(desc.vulkan()),
		innerCU.CheckMipmappedArray(d.cuda.Device(), first.cuda(), desc.Levels),
		errs.Range("the size in bytes of ImageDesc.Width by Height, Depth and Layers",
			first.bytes(), 1, d.vulkan.Physical().MaxAllocation),
	)
}

// bytes returns the size of the texels in all levels. The image must have one plane.
func (desc ImageDesc) bytes() (total int) {
	for level := range min(desc.Levels, vk.MipLevels(desc.Width, desc.Height, desc.Depth)) {
		total += desc.cuda().Level(level).Bytes()
	}
	return total
}
