package interop

import (
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// An Image is memory that is both a VkImage and a CUDA mipmapped array. Pass a kernel the image's
// [Image.Surface], or a texture from [Image.NewTexture]. A linear image has no array, and kernels reach
// it through [Image.Rows]. For an image of several planes, call these methods on each [Image.Plane].
type Image struct {
	*resource
	desc   ImageDesc
	vulkan *vk.Image
	// whole is the image that this one is a plane of. Any other image points to itself.
	whole *Image
	// planes lists the image's planes. An image of one plane lists itself.
	planes []*Image
	// plane is this plane's index in whole, and part is its place in the VkImage's memory.
	plane int
	part  inner.Plane

	array    *cu.MipmappedArray
	surfaces []*cu.Surface
	// queueSurfaces has a surface for each level that the queue route has used.
	queueSurfaces map[int]uint64
	// start points to the first texel of a linear image.
	start Pointer
}

// NewImage makes a shared image. Its contents are undefined. It waits for one small submission
// to the Vulkan queue.
func (d *Device) NewImage(ctx context.Context, desc ImageDesc) (*Image, error) {
	if err := d.CheckImage(desc); err != nil {
		return nil, err
	}
	return build(ctx, d, func(keep func(Resource)) (*Image, error) { return d.newImage(desc, keep) })
}

func (d *Device) newImage(desc ImageDesc, keep func(Resource)) (_ *Image, err error) {
	desc = desc.withDefaults()
	defer func() { err = blame(desc.name(), err) }()
	vulkan, err := d.vulkan.NewImage(desc.vulkan())
	if err != nil {
		return nil, err
	}
	block, err := d.exportedBlock(vulkan.Export)
	if err != nil {
		return nil, errors.Join(err, vulkan.Close())
	}
	defer block.retire()
	return d.shareImage(desc, vulkan, block.At(0), keep)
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
	if !img.hasLevel(level) {
		return 0, 0
	}
	return max(img.desc.Width>>level, 1), max(img.desc.Height>>level, 1)
}

// Slices returns a level's depth, or its number of layers or cube faces. It returns 0 if there is no
// such level.
func (img *Image) Slices(level int) int {
	if !img.hasLevel(level) {
		return 0
	}
	return max(img.desc.Depth>>level, 1) * img.desc.Layers
}

func (img *Image) hasLevel(level int) bool { return level >= 0 && level < img.desc.Levels }

func (img *Image) checkLevel(level int) error {
	if !img.hasLevel(level) {
		return errs.Invalid("%s has no level %d; its levels are 0 to %d", img.name, level, img.desc.Levels-1)
	}
	return nil
}

// Plane returns a plane as an image of its own, or nil if there is no such plane. NV12, P010 and P016
// have two planes: luma, with one channel, and then chroma, with two channels at half the width and
// height. A plane shares the image's VkImage and lifetime. Putting a plane in a hand-over puts the
// whole image there.
func (img *Image) Plane(index int) *Image { return element(img.planes, index) }

func (img *Image) checkOnePlane() error {
	if len(img.planes) > 1 {
		return errs.Invalid("%s has %d planes; pick one with Plane", img.name, len(img.planes))
	}
	return nil
}

// Vulkan returns the VkImage, to use in a [VulkanTurn]. It is 0 after Close.
func (img *Image) Vulkan() vk.ImageHandle { return img.vulkan.Handle() }

// Array returns the CUDA array, to use in a [CUDATurn]. The image owns it: do not close it. It is
// nil for a linear image, and for an image that has several planes.
func (img *Image) Array() *cu.MipmappedArray { return img.array }

// Rows are a linear image's texels.
type Rows struct {
	// Start is the first texel.
	Start Pointer
	// Offset is the number of bytes from where the image is bound to Start, and Pitch is the number from
	// one row to the next. Both are as Vulkan reports them.
	Offset, Pitch int
}

// Rows returns a linear image's texels. It returns an error for any other image.
func (img *Image) Rows() (Rows, error) {
	if !img.desc.Linear {
		return Rows{}, errs.Invalid("interop: %s is optimally tiled, so a pointer would see garbled texels; "+
			"use its Surface, or ImageDesc.Linear", img.name)
	}
	return Rows{img.start, img.part.Offset, img.part.Pitch}, img.checkOnePlane()
}
