package vk

import (
	"cmp"
	"math"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// A BufferOffset is a place in a buffer.
type BufferOffset struct {
	Buffer BufferHandle
	Offset int
}

func (b BufferOffset) check() error {
	if b.Buffer == 0 {
		return errNullResource
	}
	return errs.Range("vk: BufferOffset.Offset", b.Offset, 0, math.MaxInt)
}

// An ImageLevel is one mip level of an image or of a plane, with its size and present layout.
// In a buffer its slices or layers follow one another.
type ImageLevel struct {
	Image  ImageHandle
	Layout Layout
	// Format may be 0 for a colour image of one plane.
	Format        Format
	Plane, Level  int
	Width, Height int
	// For Depth and Layers, 0 means 1.
	Depth, Layers int
}

// region checks and describes a copy between the level and rows without padding.
func (l ImageLevel) region(d *Device, rows BufferOffset) (*vkapi.VkBufferImageCopy, error) {
	if l.Image == 0 {
		return nil, errNullResource
	}
	if err := l.Format.checkPlane("vk: ImageLevel.Plane", l.Plane); err != nil {
		return nil, err
	}
	if !d.draws && l.Format.aspect(l.Plane)&vkapi.VK_IMAGE_ASPECT_DEPTH_BIT != 0 {
		return nil, errs.New(ErrNotSupported, "vk: only a queue that draws can copy %v", l.Format)
	}
	err := cmp.Or(
		rows.check(),
		errs.Range("vk: ImageLevel.Level", l.Level, 0, 31),
		errs.Range("vk: ImageLevel.Width", l.Width, 1, math.MaxInt32),
		errs.Range("vk: ImageLevel.Height", l.Height, 1, math.MaxInt32),
		errs.Range("vk: ImageLevel.Depth", l.Depth, 0, math.MaxInt32),
		errs.Range("vk: ImageLevel.Layers", l.Layers, 0, math.MaxInt32),
	)
	if err != nil {
		return nil, err
	}
	return &vkapi.VkBufferImageCopy{
		BufferOffset: uint64(rows.Offset),
		ImageSubresource: vkapi.VkImageSubresourceLayers{
			AspectMask: l.Format.aspect(l.Plane), MipLevel: uint32(l.Level), LayerCount: uint32(max(l.Layers, 1)),
		},
		ImageExtent: vkapi.VkExtent3D{Width: uint32(l.Width), Height: uint32(l.Height), Depth: uint32(max(l.Depth, 1))},
	}, nil
}

// CopyBuffer records a copy of size bytes.
func (d *Device) CopyBuffer(cmd CommandBufferHandle, dst, src BufferOffset, size int) error {
	if err := cmp.Or(dst.check(), src.check(), errs.Range("vk: size", size, 1, math.MaxInt)); err != nil {
		return err
	}
	region := vkapi.VkBufferCopy{SrcOffset: uint64(src.Offset), DstOffset: uint64(dst.Offset), Size: uint64(size)}
	return d.record(cmd, func() {
		d.api.VkCmdCopyBuffer(uintptr(cmd), uintptr(src.Buffer), uintptr(dst.Buffer), 1, &region)
	})
}

// CopyToImage records a copy of rows without padding into a level.
func (d *Device) CopyToImage(cmd CommandBufferHandle, dst ImageLevel, src BufferOffset) error {
	region, err := dst.region(d, src)
	if err != nil {
		return err
	}
	return d.record(cmd, func() {
		buffer, image := uintptr(src.Buffer), uintptr(dst.Image)
		d.api.VkCmdCopyBufferToImage(uintptr(cmd), buffer, image, uint32(dst.Layout), 1, region)
	})
}

// CopyFromImage records a copy of a level to rows without padding.
func (d *Device) CopyFromImage(cmd CommandBufferHandle, dst BufferOffset, src ImageLevel) error {
	region, err := src.region(d, dst)
	if err != nil {
		return err
	}
	return d.record(cmd, func() {
		image, buffer := uintptr(src.Image), uintptr(dst.Buffer)
		d.api.VkCmdCopyImageToBuffer(uintptr(cmd), image, uint32(src.Layout), buffer, 1, region)
	})
}
