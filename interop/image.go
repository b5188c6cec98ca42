package interop

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// ImageDesc describes a shared 2D image.
type ImageDesc struct {
	// Label names the image in errors.
	Label         string
	Width, Height int
	// Levels is the number of mip levels; 0 means 1. [vk.MipLevels] gives a full chain.
	Levels int
	Format vk.Format
	// Samples must be 0 or 1: CUDA cannot read a multisampled image.
	Samples int
	// Usage is what Vulkan uses it as, besides copies; 0 means sampled.
	Usage vk.ImageUsage
	// Layout is the layout in which a Vulkan turn finds the image and must leave it; 0 means general.
	Layout vk.Layout
}

func (desc ImageDesc) withDefaults() ImageDesc {
	desc.Levels, desc.Samples = cmp.Or(desc.Levels, 1), cmp.Or(desc.Samples, 1)
	desc.Usage, desc.Layout = cmp.Or(desc.Usage, vk.ImageUsageSampled), cmp.Or(desc.Layout, vk.LayoutGeneral)
	return desc
}

func (desc ImageDesc) vulkan() vk.ImageDesc {
	return vk.ImageDesc{
		Width: desc.Width, Height: desc.Height, Levels: desc.Levels, Format: desc.Format, Usage: desc.Usage, Memory: vk.MemoryExportable,
	}
}

// layoutUsages gives each layout that a turn can have, and the usage that it needs.
var layoutUsages = map[vk.Layout]vk.ImageUsage{
	vk.LayoutGeneral: 0, vk.LayoutTransferSrc: 0, vk.LayoutTransferDst: 0,
	vk.LayoutShaderReadOnly: vk.ImageUsageSampled, vk.LayoutColorAttachment: vk.ImageUsageColorAttachment,
}

// An Image is memory that is both a VkImage and a CUDA mipmapped array. A kernel takes its
// [Image.Surface] or a texture from [Image.NewTexture].
type Image struct {
	*resource
	desc     ImageDesc
	texel    texelFormat
	vulkan   *vk.Image
	array    *cu.MipmappedArray
	surfaces []*cu.Surface
}

// NewImage makes a shared image. Its contents are undefined. It waits for one small submission
// to the Vulkan queue.
func (d *Device) NewImage(ctx context.Context, desc ImageDesc) (*Image, error) {
	if err := d.checkImage(desc); err != nil {
		return nil, err
	}
	return build(ctx, d, func(keep func(Resource)) (*Image, error) { return d.newImage(desc, keep) })
}

func (d *Device) checkImage(desc ImageDesc) error {
	desc = desc.withDefaults()
	_, err := texelFormatOf(desc.Format)
	switch usage, known := layoutUsages[desc.Layout]; {
	case err != nil:
	case desc.Samples != 1:
		err = errs.New(ErrNotSupported, "ImageDesc.Samples is %d, but CUDA cannot read a multisampled image; resolve it into a shared one", desc.Samples)
	case !known:
		err = errs.Invalid("ImageDesc.Layout is %d, which is none of the vk.Layout constants", desc.Layout)
	case desc.Usage&usage != usage:
		err = errs.Invalid("ImageDesc.Layout %d needs the bit %#x in ImageDesc.Usage", desc.Layout, uint32(usage))
	default:
		vulkan, cuda := d.vulkan.Physical(), d.cuda.Device()
		err = cmp.Or(
			errs.Range("ImageDesc.Width", desc.Width, 1, min(vulkan.MaxImageSize, cuda.MaxMipmappedWidth)),
			errs.Range("ImageDesc.Height", desc.Height, 1, min(vulkan.MaxImageSize, cuda.MaxMipmappedHeight)),
			errs.Range("the size in bytes of ImageDesc.Width by Height", desc.Width*desc.Height*texelFormats[desc.Format].bytes, 1, vulkan.MaxAllocation),
			d.vulkan.CheckImage(desc.vulkan()),
		)
	}
	if err != nil {
		return fmt.Errorf("interop: %s: %w", describe("image", desc.Label), err)
	}
	return nil
}

func (d *Device) newImage(desc ImageDesc, keep func(Resource)) (_ *Image, err error) {
	desc = desc.withDefaults()
	img := &Image{desc: desc, texel: texelFormats[desc.Format], surfaces: make([]*cu.Surface, desc.Levels)}
	if img.vulkan, err = d.vulkan.NewImage(desc.vulkan()); err != nil {
		return nil, err
	}
	if img.resource, err = d.share(describe("image", desc.Label), img.vulkan); err != nil {
		return nil, err
	}
	keep(img)
	img.array, err = img.external.MapMipmappedArray(0, cu.ArrayDesc{
		Width: desc.Width, Height: desc.Height, Format: img.texel.channel, Channels: img.texel.channels,
		Surface: true, ColorAttachment: desc.Usage&vk.ImageUsageColorAttachment != 0,
	}, desc.Levels)
	if err != nil {
		return nil, err
	}
	for level := range img.surfaces {
		array, err := img.array.Level(level)
		if err != nil {
			return nil, err
		}
		if img.surfaces[level], err = array.NewSurface(); err != nil {
			return nil, err
		}
	}
	return img, nil
}

func (img *Image) shared() *resource {
	if img == nil {
		return nil
	}
	return img.resource
}

// Desc returns the image's description, with its defaults filled in.
func (img *Image) Desc() ImageDesc { return img.desc }

// Size returns the width and height of a level, or zeros if there is no such level.
func (img *Image) Size(level int) (width, height int) {
	if level < 0 || level >= img.desc.Levels {
		return 0, 0
	}
	return max(img.desc.Width>>level, 1), max(img.desc.Height>>level, 1)
}

func (img *Image) checkLevel(level int) error {
	if level < 0 || level >= img.desc.Levels {
		return errs.Invalid("%s has no level %d; its levels are 0 to %d", img.name, level, img.desc.Levels-1)
	}
	return nil
}

// Vulkan returns the VkImage, to use in a [VulkanTurn]. It is 0 after Close.
func (img *Image) Vulkan() vk.ImageHandle { return img.vulkan.Handle() }

// Array returns the CUDA array, to use in a [CUDATurn]. The image owns it: do not close it.
func (img *Image) Array() *cu.MipmappedArray { return img.array }

// Write copies one level's rows, without padding, into the image through Vulkan.
//
// It comes after all turns that have ended, and blocks until the copy is done. If the resource's
// hand-over has a turn open it waits for that too, so do not call it from within one. A resource
// in no hand-over cannot be given to a kernel until the copy is done, and once submitted the copy
// goes on even if ctx ends.
func (img *Image) Write(ctx context.Context, level int, data []byte) error {
	size, err := img.levelBytes(level)
	if err != nil {
		return err
	}
	if len(data) != size {
		return errs.Invalid("interop: level %d of %s has %d bytes, but %d were given", level, img.name, size, len(data))
	}
	_, err = transfer(ctx, img, data, 0, func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error {
		return img.dev.vulkan.CopyToImage(cmd, img.restingLevel(level), staging)
	})
	return err
}

// Read returns one level's rows, without padding, copied through Vulkan. See [Image.Write] for
// its order among turns.
func (img *Image) Read(ctx context.Context, level int) ([]byte, error) {
	size, err := img.levelBytes(level)
	if err != nil {
		return nil, err
	}
	return transfer(ctx, img, nil, size, func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error {
		return img.dev.vulkan.CopyFromImage(cmd, staging, img.restingLevel(level))
	})
}

func (img *Image) levelBytes(level int) (int, error) {
	width, height := img.Size(level)
	return width * height * img.texel.bytes, img.checkLevel(level)
}

func (img *Image) restingLevel(level int) vk.ImageLevel {
	width, height := img.Size(level)
	return vk.ImageLevel{Image: img.Vulkan(), Layout: vk.LayoutGeneral, Level: level, Width: width, Height: height}
}
