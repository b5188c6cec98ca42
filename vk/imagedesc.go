package vk

import (
	"cmp"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// Shape is how an image is addressed. All but Shape3D can have layers.
type Shape int

// The shapes.
const (
	Shape2D Shape = iota
	Shape1D
	Shape3D
	ShapeCube
)

// String returns "1D", "2D", "3D" or "cube".
func (s Shape) String() string {
	switch s {
	case Shape1D:
		return "1D"
	case Shape2D:
		return "2D"
	case Shape3D:
		return "3D"
	case ShapeCube:
		return "cube"
	}
	return fmt.Sprintf("Shape(%d)", int(s))
}

// imageType returns the VkImageType. To Vulkan, a cube is a 2D image with layers.
func (s Shape) imageType() uint32 {
	switch s {
	case Shape1D:
		return vkapi.VK_IMAGE_TYPE_1D
	case Shape3D:
		return vkapi.VK_IMAGE_TYPE_3D
	}
	return vkapi.VK_IMAGE_TYPE_2D
}

// CubeFaces is the number of layers that one cube takes.
const CubeFaces = 6

// ImageDesc describes an image of one sample.
type ImageDesc struct {
	// Label names it in debuggers and validation messages.
	Label string
	Shape Shape
	// A size that the shape does not have is 0 or 1.
	Width, Height, Depth int
	// Layers counts array layers, six for each cube; 0 means the fewest.
	Layers int
	// Levels is the number of mip levels; 0 means 1.
	Levels int
	// An image of several planes is made mutable, for views of them, and not disjoint.
	Format Format
	Usage  ImageUsage
	// Linear asks for rows in memory, not the GPU's own tiling.
	Linear bool
	// Mutable allows views in other formats, and usage that only those have.
	Mutable bool
	Memory  MemoryKind
}

// withDefaults returns the description with its zeros replaced by what they mean.
func (desc ImageDesc) withDefaults() ImageDesc {
	if desc.Shape == Shape1D {
		desc.Height = cmp.Or(desc.Height, 1)
	}
	if desc.Shape != Shape3D {
		desc.Depth = cmp.Or(desc.Depth, 1)
	}
	if desc.Shape == ShapeCube {
		desc.Layers = cmp.Or(desc.Layers, CubeFaces)
	}
	desc.Layers = cmp.Or(desc.Layers, 1)
	desc.Levels = cmp.Or(desc.Levels, 1)
	return desc
}

// MipLevels returns the length of a full mip chain for a width, height and depth.
func MipLevels(sizes ...int) int {
	largest := 1
	for _, size := range sizes {
		largest = max(largest, size)
	}
	return bits.Len(uint(largest))
}

// createInfo translates a description whose defaults are filled in.
func (desc ImageDesc) createInfo() vkapi.VkImageCreateInfo {
	extent := vkapi.VkExtent3D{Width: uint32(desc.Width), Height: uint32(desc.Height), Depth: uint32(desc.Depth)}
	info := vkapi.VkImageCreateInfo{
		SType:       vkapi.VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
		ImageType:   desc.Shape.imageType(),
		Format:      uint32(desc.Format),
		Extent:      extent,
		MipLevels:   uint32(desc.Levels),
		ArrayLayers: uint32(desc.Layers),
		Samples:     vkapi.VK_SAMPLE_COUNT_1_BIT,
		Tiling:      vkapi.VK_IMAGE_TILING_OPTIMAL,
		Usage:       uint32(desc.Usage | imageUsageCopy),
	}
	if desc.Memory == MemoryExportable {
		info.PNext = unsafe.Pointer(&vkapi.VkExternalMemoryImageCreateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, HandleTypes: opaqueFD,
		})
	}
	if desc.Linear {
		info.Tiling = vkapi.VK_IMAGE_TILING_LINEAR
	}
	if desc.Shape == ShapeCube {
		info.Flags |= vkapi.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT
	}
	if desc.Mutable || desc.Format.Planes() > 1 {
		info.Flags |= vkapi.VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | vkapi.VK_IMAGE_CREATE_EXTENDED_USAGE_BIT
	}
	return info
}

// CheckImage returns the reason why [Device.NewImage] would refuse desc, or nil.
func (d *Device) CheckImage(desc ImageDesc) error {
	desc = desc.withDefaults()
	if unknown := desc.Usage &^ inner.KnownImageUsage; unknown != 0 {
		return errs.New(ErrNotSupported,
			"vk: ImageDesc.Usage is %v, and the bits %v are none of the ImageUsage constants", desc.Usage, unknown)
	}
	if _, known := vkapi.FormatNames[int32(desc.Format)]; !known || desc.Format == 0 {
		return errs.Invalid("vk: ImageDesc.Format is %v", desc.Format)
	}
	if err := desc.checkShape(); err != nil {
		return err
	}
	if err := d.checkMemoryKind("vk: ImageDesc.Memory", desc.Memory, MemoryExportable); err != nil {
		return err
	}
	limits, err := d.askImageLimits(desc)
	if err != nil {
		return err
	}
	mostLevels := min(MipLevels(desc.Width, desc.Height, desc.Depth), int(limits.MaxMipLevels))
	return cmp.Or(
		errs.Range("vk: ImageDesc.Width", desc.Width, 1, int(limits.MaxExtent.Width)),
		errs.Range("vk: ImageDesc.Height", desc.Height, 1, int(limits.MaxExtent.Height)),
		errs.Range("vk: ImageDesc.Depth", desc.Depth, 1, int(limits.MaxExtent.Depth)),
		errs.Range("vk: ImageDesc.Layers", desc.Layers, 1, int(limits.MaxArrayLayers)),
		errs.Range("vk: ImageDesc.Levels", desc.Levels, 1, mostLevels),
	)
}

func (desc ImageDesc) checkShape() error {
	planar := desc.Format.Planes() > 1
	switch {
	case desc.Shape == Shape1D && desc.Height != 1:
		return errs.Invalid("vk: ImageDesc.Height is %d, but the Shape is 1D", desc.Height)
	case desc.Shape != Shape3D && desc.Depth != 1:
		return errs.Invalid("vk: ImageDesc.Depth is %d, but the Shape is %v; use Shape3D or Layers",
			desc.Depth, desc.Shape)
	case desc.Shape == Shape3D && desc.Layers != 1:
		return errs.Invalid("vk: ImageDesc.Layers is %d, but a 3D image has none", desc.Layers)
	case desc.Shape == ShapeCube && desc.Width != desc.Height:
		return errs.Invalid("vk: ImageDesc.Width and Height are %d and %d, but a cube's faces are square",
			desc.Width, desc.Height)
	case desc.Shape == ShapeCube && desc.Layers%CubeFaces != 0:
		return errs.Invalid("vk: ImageDesc.Layers is %d, but cubes take %d each", desc.Layers, CubeFaces)
	case (planar || desc.Linear) && (desc.Shape != Shape2D || desc.Layers != 1 || desc.Levels != 1):
		return errs.New(ErrNotSupported,
			"vk: an image that is Linear, or whose Format has planes, must be 2D with Layers and Levels of 1")
	case planar && (desc.Width%2 != 0 || desc.Height%2 != 0):
		return errs.Invalid("vk: ImageDesc.Width and Height are %d and %d, but for %v both must be even",
			desc.Width, desc.Height, desc.Format)
	}
	return errs.Range("vk: ImageDesc.Shape", int(desc.Shape), int(Shape2D), int(ShapeCube))
}

// askImageLimits returns the largest image of desc's kind, or the reason why the device has no such images.
func (d *Device) askImageLimits(desc ImageDesc) (limits vkapi.VkImageFormatProperties, err error) {
	if err := d.life.Enter(); err != nil {
		return limits, err
	}
	defer d.life.Leave()
	info := desc.createInfo()
	question := vkapi.VkPhysicalDeviceImageFormatInfo2{
		SType:  vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
		Format: info.Format, Type: info.ImageType, Tiling: info.Tiling, Usage: info.Usage, Flags: info.Flags,
	}
	answer := vkapi.VkImageFormatProperties2{SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2}
	external := vkapi.VkExternalImageFormatProperties{SType: vkapi.VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES}
	if desc.Memory == MemoryExportable {
		question.PNext = unsafe.Pointer(&vkapi.VkPhysicalDeviceExternalImageFormatInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO, HandleType: opaqueFD,
		})
		answer.PNext = unsafe.Pointer(&external)
	}
	status := d.instanceAPI.VkGetPhysicalDeviceImageFormatProperties2(uintptr(d.physical.Handle), &question, &answer)
	if err := check(status); err != nil {
		return limits, fmt.Errorf("%w (ImageDesc.Format %v with Shape %v, Usage %v and Linear %t)",
			err, desc.Format, desc.Shape, desc.Usage, desc.Linear)
	}
	features := external.ExternalMemoryProperties.ExternalMemoryFeatures
	if desc.Memory == MemoryExportable && features&vkapi.VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT == 0 {
		return limits, errs.New(ErrNotSupported,
			"vk: %s cannot export ImageDesc.Format %v", d.physical.Name, desc.Format)
	}
	return answer.ImageFormatProperties, nil
}
