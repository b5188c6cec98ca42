package vk

import (
	"cmp"
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/ffi"
	"github.com/vkcuda/vkcuda/internal/life"
	"github.com/vkcuda/vkcuda/internal/vkapi"
)

// ImageUsage is a set of VkImageUsageFlagBits.
type ImageUsage uint32

// What an image may be used as, besides the source and target of copies.
const (
	ImageUsageSampled         ImageUsage = vkapi.VK_IMAGE_USAGE_SAMPLED_BIT
	ImageUsageStorage         ImageUsage = vkapi.VK_IMAGE_USAGE_STORAGE_BIT
	ImageUsageColorAttachment ImageUsage = vkapi.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT

	imageUsageCopy  ImageUsage = vkapi.VK_IMAGE_USAGE_TRANSFER_SRC_BIT | vkapi.VK_IMAGE_USAGE_TRANSFER_DST_BIT
	imageUsageKnown            = ImageUsageColorAttachment<<1 - 1
)

// Layout is a VkImageLayout.
type Layout uint32

// The layouts of colour images.
const (
	LayoutUndefined       Layout = vkapi.VK_IMAGE_LAYOUT_UNDEFINED
	LayoutGeneral         Layout = vkapi.VK_IMAGE_LAYOUT_GENERAL
	LayoutColorAttachment Layout = vkapi.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL
	LayoutShaderReadOnly  Layout = vkapi.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
	LayoutTransferSrc     Layout = vkapi.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
	LayoutTransferDst     Layout = vkapi.VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
)

// ImageDesc describes an optimally tiled 2D colour image.
type ImageDesc struct {
	Width, Height int
	// Levels is the number of mip levels; 0 means 1.
	Levels int
	Format Format
	Usage  ImageUsage
	Memory MemoryKind
}

// MipLevels returns the length of a full mip chain, which ends at 1x1.
func MipLevels(width, height int) int { return bits.Len(uint(max(width, height, 1))) }

// An Image is a VkImage that owns its memory.
type Image struct{ resource }

// CheckImage returns the reason why [Device.NewImage] would refuse desc, or nil.
func (d *Device) CheckImage(desc ImageDesc) error {
	if unknown := desc.Usage &^ imageUsageKnown; unknown != 0 {
		return errs.New(ErrNotSupported, "vk: ImageDesc.Usage has the bits %#x, which are none of the ImageUsage constants", uint32(unknown))
	}
	if _, known := vkapi.FormatNames[int32(desc.Format)]; !known || desc.Format == 0 {
		return errs.Invalid("vk: ImageDesc.Format is %v", desc.Format)
	}
	err := cmp.Or(
		errs.Range("vk: ImageDesc.Width", desc.Width, 1, d.physical.MaxImageSize),
		errs.Range("vk: ImageDesc.Height", desc.Height, 1, d.physical.MaxImageSize),
		errs.Range("vk: ImageDesc.Levels", desc.Levels, 0, MipLevels(desc.Width, desc.Height)),
		d.checkMemoryKind("vk: ImageDesc.Memory", desc.Memory, MemoryExportable),
	)
	if err != nil {
		return err
	}
	return d.askImageSupport(desc)
}

func (d *Device) askImageSupport(desc ImageDesc) error {
	if err := d.life.Enter(); err != nil {
		return err
	}
	defer d.life.Leave()
	question := vkapi.VkPhysicalDeviceImageFormatInfo2{
		SType:  vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
		Format: uint32(desc.Format), Type: vkapi.VK_IMAGE_TYPE_2D, Tiling: vkapi.VK_IMAGE_TILING_OPTIMAL,
		Usage: uint32(desc.Usage | imageUsageCopy),
	}
	answer := vkapi.VkImageFormatProperties2{SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2}
	external := vkapi.VkExternalImageFormatProperties{SType: vkapi.VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES}
	if desc.Memory == MemoryExportable {
		question.PNext = unsafe.Pointer(&vkapi.VkPhysicalDeviceExternalImageFormatInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO, HandleType: opaqueFD,
		})
		answer.PNext = unsafe.Pointer(&external)
	}
	if err := check(d.instanceAPI.VkGetPhysicalDeviceImageFormatProperties2(uintptr(d.physical.Handle), &question, &answer)); err != nil {
		return fmt.Errorf("%w (ImageDesc.Format %v with Usage %#x)", err, desc.Format, uint32(desc.Usage))
	}
	exportable := external.ExternalMemoryProperties.ExternalMemoryFeatures&vkapi.VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT != 0
	if desc.Memory == MemoryExportable && !exportable {
		return errs.New(ErrNotSupported, "vk: %s cannot export ImageDesc.Format %v", d.physical.Name, desc.Format)
	}
	return errs.Range("vk: ImageDesc.Levels", desc.Levels, 0, int(answer.ImageFormatProperties.MaxMipLevels))
}

// NewImage makes an image in [LayoutUndefined].
func (d *Device) NewImage(desc ImageDesc) (*Image, error) {
	if err := d.CheckImage(desc); err != nil {
		return nil, err
	}
	info := vkapi.VkImageCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, ImageType: vkapi.VK_IMAGE_TYPE_2D, Format: uint32(desc.Format),
		Extent:    vkapi.VkExtent3D{Width: uint32(desc.Width), Height: uint32(desc.Height), Depth: 1},
		MipLevels: uint32(max(desc.Levels, 1)), ArrayLayers: 1, Samples: vkapi.VK_SAMPLE_COUNT_1_BIT,
		Tiling: vkapi.VK_IMAGE_TILING_OPTIMAL, Usage: uint32(desc.Usage | imageUsageCopy),
	}
	if desc.Memory == MemoryExportable {
		info.PNext = unsafe.Pointer(&vkapi.VkExternalMemoryImageCreateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, HandleTypes: opaqueFD,
		})
	}
	img := &Image{resource{kind: desc.Memory}}
	create := func(handle *uintptr) ffi.Status { return d.api.VkCreateImage(d.handle, &info, nil, handle) }
	if err := img.start(d, "image", create, d.api.VkDestroyImage, img.bind); err != nil {
		return nil, err
	}
	return img, nil
}

func (img *Image) bind() error {
	d := img.dev
	var needs vkapi.VkMemoryRequirements
	d.api.VkGetImageMemoryRequirements(d.handle, img.handle, &needs)
	if err := img.allocate(needs, vkapi.VkMemoryDedicatedAllocateInfo{Image: img.handle}); err != nil {
		return err
	}
	return check(d.api.VkBindImageMemory(d.handle, img.handle, img.memory, 0))
}

// Handle returns the VkImage.
func (img *Image) Handle() ImageHandle { return life.IfOpen(img.life, ImageHandle(img.handle)) }
