package vk

import (
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// An Image is a VkImage that owns its memory.
type Image struct {
	resource
	desc ImageDesc
}

// NewImage makes an image in [LayoutUndefined].
func (d *Device) NewImage(desc ImageDesc) (*Image, error) { return d.newImage(desc, nil) }

// borrowImage wraps an image that the caller owns and keeps alive, and that is not disjoint.
func (d *Device) borrowImage(handle ImageHandle, desc ImageDesc) (*Image, error) {
	desc.Usage &= inner.KnownImageUsage
	if err := d.CheckImage(desc); err != nil {
		return nil, err
	}
	img := &Image{desc: desc}
	if err := img.borrow(d, "image", uintptr(handle)); err != nil {
		return nil, err
	}
	img.needs = d.imageRequirements(img.handle, nil)
	return img, nil
}

// newImage makes an image in backing, or in new memory if backing is nil.
func (d *Device) newImage(desc ImageDesc, backing *inner.Backing) (*Image, error) {
	if err := d.CheckImage(desc); err != nil {
		return nil, err
	}
	img := &Image{resource{kind: desc.Memory}, desc}
	info := desc.withDefaults().createInfo()
	create := func(handle *uintptr) ffi.Status { return d.api.VkCreateImage(d.handle, &info, nil, handle) }
	err := img.start(d, "image", create, d.api.VkDestroyImage, func() error {
		img.needs = d.imageRequirements(img.handle, nil)
		offset, err := img.obtainMemory(vkapi.VkMemoryDedicatedAllocateInfo{Image: img.handle}, backing)
		if err != nil {
			return err
		}
		if err := check(d.api.VkBindImageMemory(d.handle, img.handle, img.memory, offset)); err != nil {
			return err
		}
		return img.setLabel(vkapi.VK_OBJECT_TYPE_IMAGE, desc.Label)
	})
	if err != nil {
		return nil, err
	}
	return img, nil
}

// imageRequirements asks what an image needs of its memory. plane is nil unless the image is disjoint.
func (d *Device) imageRequirements(image uintptr, plane *vkapi.VkImagePlaneMemoryRequirementsInfo) inner.Requirements {
	return askRequirements(func(answer *vkapi.VkMemoryRequirements2) {
		d.api.VkGetImageMemoryRequirements2(d.handle, &vkapi.VkImageMemoryRequirementsInfo2{
			SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2, PNext: unsafe.Pointer(plane),
			Image: image,
		}, answer)
	})
}

// Handle returns the VkImage.
func (img *Image) Handle() ImageHandle { return life.IfOpen(img.life, ImageHandle(img.handle)) }

// planes returns where each plane is. An image in most formats has one.
func (img *Image) planes() ([]inner.Plane, error) {
	if err := img.life.Enter(); err != nil {
		return nil, err
	}
	defer img.life.Leave()
	planes := make([]inner.Plane, img.desc.Format.Planes())
	switch {
	case img.desc.Linear:
		for i := range planes {
			var layout vkapi.VkSubresourceLayout
			plane := vkapi.VkImageSubresource{AspectMask: img.desc.Format.aspect(i)}
			img.dev.api.VkGetImageSubresourceLayout(img.dev.handle, img.handle, &plane, &layout)
			planes[i] = inner.Plane{Offset: int(layout.Offset), Size: int(layout.Size), Pitch: int(layout.RowPitch)}
		}
	case len(planes) == 1:
		planes[0].Size = img.needs.Size
	default:
		return planes, img.findTiledPlanes(planes)
	}
	return planes, nil
}

// findTiledPlanes works out what Vulkan does not tell. NVIDIA's driver puts the planes one after
// another, each as large and as aligned as in a disjoint image; their sum shows if that holds.
func (img *Image) findTiledPlanes(planes []inner.Plane) error {
	d := img.dev
	info := img.desc.withDefaults().createInfo()
	info.Flags |= vkapi.VK_IMAGE_CREATE_DISJOINT_BIT
	var twin uintptr
	if err := check(d.api.VkCreateImage(d.handle, &info, nil, &twin)); err != nil {
		return err
	}
	defer d.api.VkDestroyImage(d.handle, twin, nil)
	end := 0
	for i := range planes {
		needs := d.imageRequirements(twin, &vkapi.VkImagePlaneMemoryRequirementsInfo{
			SType:       vkapi.VK_STRUCTURE_TYPE_IMAGE_PLANE_MEMORY_REQUIREMENTS_INFO,
			PlaneAspect: img.desc.Format.aspect(i),
		})
		planes[i] = inner.Plane{Offset: end, Size: needs.Size}
		end += (needs.Size + needs.Alignment - 1) / needs.Alignment * needs.Alignment
	}
	if end != img.needs.Size {
		return errs.New(ErrNotSupported,
			"vk: the planes of %v would take %d bytes, but the image has %d, so their places are unknown",
			img.desc.Format, end, img.needs.Size)
	}
	return nil
}
