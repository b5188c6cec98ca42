package interop

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// An Image is memory that is both a VkImage and a CUDA mipmapped array. A kernel takes its
// [Image.Surface] or a texture from [Image.NewTexture]. A linear image has [Image.Rows] in place of
// an array, and an image of several planes has those things for each [Image.Plane].
type Image struct {
	*resource
	desc   ImageDesc
	vulkan *vk.Image
	whole  *Image   // the image that this is a plane of, or itself
	planes []*Image // or just itself
	plane  int
	part   inner.Plane

	array    *cu.MipmappedArray
	surfaces []*cu.Surface
	// queueSurfaces has the queue route's surface of each level that it has used.
	queueSurfaces map[int]uint64
	start         Pointer // of a linear image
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

// Slices returns a level's depth, or its layers or faces; or 0 if there is no such level.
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

// Plane returns a plane as an image of its own, or nil if there is none. Those of NV12, P010 and
// P016 are luma, of one channel, and chroma, of two at half the size. A plane shares the image's
// VkImage and lifetime, and stands for all of it in a hand-over.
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
// nil for a linear image, and for one of several planes.
func (img *Image) Array() *cu.MipmappedArray { return img.array }

// Rows are a linear image's texels.
type Rows struct {
	// Start is the first texel.
	Start Pointer
	// Offset and Pitch are Vulkan's: the bytes from where the image is bound to Start, and from one
	// row to the next.
	Offset, Pitch int
}

// Rows returns a linear image's texels. Any other image has none.
func (img *Image) Rows() (Rows, error) {
	if !img.desc.Linear {
		return Rows{}, errs.Invalid("interop: %s is optimally tiled, so a pointer would see garbled texels; use its Surface, or ImageDesc.Linear", img.name)
	}
	return Rows{img.start, img.part.Offset, img.part.Pitch}, img.checkOnePlane()
}
