package interop

import (
	"cmp"
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// BufferSource says where a buffer in a [Block] is.
type BufferSource struct {
	Memory Place
	// Buffer is the caller's, made with VkExternalMemoryBufferCreateInfo and bound there. They destroy
	// it after closing the result. If it is 0, the library makes one.
	Buffer vk.BufferHandle
	// Concurrent says that Buffer has VK_SHARING_MODE_CONCURRENT.
	Concurrent bool
}

// ImageSource says where an image in a [Block] is.
type ImageSource struct {
	// Memory must be dedicated for a linear image, for one with planes, and for D16.
	Memory Place
	// Image is the caller's, made with VkExternalMemoryImageCreateInfo and bound there, and not
	// disjoint. They destroy it after closing the result. If it is 0, the library makes one.
	Image vk.ImageHandle
	// Layout is Image's present layout; 0 discards its contents. With no Image it is 0, or
	// vk.LayoutGeneral for an image that its maker has released to VK_QUEUE_FAMILY_EXTERNAL so.
	Layout vk.Layout
	// Concurrent says that Image has VK_SHARING_MODE_CONCURRENT.
	Concurrent bool
}

// ImportBuffer shares a buffer in a block, with its contents. See [Device.ImportImage] for the rest.
func (d *Device) ImportBuffer(ctx context.Context, desc BufferDesc, src BufferSource) (*Buffer, error) {
	return build(unlessOwn(ctx, src.Buffer != 0), d, func(keep func(Resource)) (*Buffer, error) {
		if desc.Allocator != 0 || desc.Compression != cu.CompressionNone {
			return nil, blame(desc.name(), errs.Invalid("BufferDesc.Allocator and Compression are not for memory that exists already"))
		}
		return d.importBuffer(desc, src, keep)
	})
}

// ImportImage shares an image in a block. desc must say how the image was made: Vulkan cannot be
// asked, and only a description that overruns the memory can be noticed. Asking CUDA for its
// layout waits for the work in the context's streams.
//
// The caller's own image passes from the device's queue to CUDA in one small submission, which
// this waits for even if ctx ends. From then on use it only in turns. It is left as it rests between them, in the
// general layout and owned by VK_QUEUE_FAMILY_EXTERNAL, when the result is closed.
func (d *Device) ImportImage(ctx context.Context, desc ImageDesc, src ImageSource) (*Image, error) {
	return build(unlessOwn(ctx, src.Image != 0), d, func(keep func(Resource)) (*Image, error) { return d.importImage(desc, src, keep) })
}

// unlessOwn keeps ctx from ending a submission on a resource that the caller would then destroy.
func unlessOwn(ctx context.Context, own bool) context.Context {
	if own && ctx.Err() == nil {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

func (d *Device) importBuffer(desc BufferDesc, src BufferSource, keep func(Resource)) (*Buffer, error) {
	own, checked := src.Buffer != 0, desc
	if own {
		checked.Usage &= inner.KnownBufferUsage &^ vk.BufferUsageAddress
	}
	if err := cmp.Or(d.CheckBuffer(checked), blame(desc.name(), d.checkPlace("BufferSource.Memory", src.Memory))); err != nil {
		return nil, err
	}
	done, err := src.Memory.Block.hold()
	if err != nil {
		return nil, blame(desc.name(), err)
	}
	defer done()
	vulkan, err := d.vulkanBuffer(desc, src)
	if err != nil {
		return nil, blame(desc.name(), err)
	}
	b, err := d.shareBuffer(desc, vulkan, src.Memory, keep)
	if err != nil {
		return nil, blame(desc.name(), err)
	}
	if b.resting = !own; own {
		b.concurrent = src.Concurrent
		b.unreadable, b.unwritable = desc.Usage&vk.BufferUsageTransferSrc == 0, desc.Usage&vk.BufferUsageTransferDst == 0
	}
	return b, nil
}

func (d *Device) vulkanBuffer(desc BufferDesc, src BufferSource) (buffer *vk.Buffer, err error) {
	if src.Buffer == 0 {
		return makeIn(src.Memory, innerVK.ImportBuffer, desc.vulkan())
	}
	if buffer, err = innerVK.BorrowBuffer(d.vulkan, src.Buffer); err != nil {
		return nil, err
	}
	needs := innerVK.BufferNeeds(buffer)
	if err := cmp.Or(errs.Range("BufferDesc.Size", desc.Size, 1, needs.Size), needs.Check(src.Memory.backing())); err != nil {
		return nil, errors.Join(err, buffer.Close())
	}
	return buffer, nil
}

func (d *Device) importImage(desc ImageDesc, src ImageSource, keep func(Resource)) (*Image, error) {
	desc = desc.withDefaults()
	own, checked := src.Image != 0, desc
	if own {
		checked.Usage &= inner.KnownImageUsage
	}
	if err := cmp.Or(d.CheckImage(checked), blame(desc.name(), d.checkImageSource(desc, src))); err != nil {
		return nil, err
	}
	done, err := src.Memory.Block.hold()
	if err != nil {
		return nil, blame(desc.name(), err)
	}
	defer done()
	vulkan, err := d.vulkanImage(desc, src)
	if err != nil {
		return nil, blame(desc.name(), err)
	}
	img, err := d.shareImage(desc, vulkan, src.Memory, keep)
	if err != nil {
		return nil, blame(desc.name(), err)
	}
	if img.resting = !own && src.Layout == vk.LayoutGeneral; own {
		img.borrowed, img.layout, img.concurrent = true, src.Layout, src.Concurrent
		img.unreadable, img.unwritable = desc.Usage&vk.ImageUsageTransferSrc == 0, desc.Usage&vk.ImageUsageTransferDst == 0
	}
	return img, nil
}

func (d *Device) checkImageSource(desc ImageDesc, src ImageSource) error {
	if err := d.checkPlace("ImageSource.Memory", src.Memory); err != nil {
		return err
	}
	err := src.Memory.Block.checkHolds(desc)
	switch {
	case src.Image != 0 && src.Layout != vk.LayoutUndefined:
		return cmp.Or(err, checkLayout("ImageSource.Layout", src.Layout, desc.Usage), checkLayout("ImageDesc.Layout", desc.Layout, desc.Usage))
	case src.Image != 0:
		return cmp.Or(err, checkLayout("ImageDesc.Layout", desc.Layout, desc.Usage))
	case src.Layout != vk.LayoutUndefined && src.Layout != vk.LayoutGeneral:
		return errs.Invalid("ImageSource.Layout is %d, but with no Image it must be 0 or vk.LayoutGeneral", src.Layout)
	}
	return err
}

func (d *Device) vulkanImage(desc ImageDesc, src ImageSource) (image *vk.Image, err error) {
	if src.Image == 0 {
		return makeIn(src.Memory, innerVK.ImportImage, desc.vulkan())
	}
	if image, err = innerVK.BorrowImage(d.vulkan, src.Image, desc.vulkan()); err != nil {
		return nil, err
	}
	if err := innerVK.ImageNeeds(image).Check(src.Memory.backing()); err != nil {
		return nil, errors.Join(err, image.Close())
	}
	return image, nil
}

func (d *Device) checkPlace(field string, at Place) error {
	if at.Block == nil || at.Block.dev != d {
		return errs.Invalid("%s has no Block, or one of another device", field)
	}
	return nil
}

func (at Place) backing() inner.Backing {
	return inner.Backing{Memory: inner.Memory(at.Block.memory), Offset: at.Offset}
}

// makeIn has package vk make a buffer or an image at a place.
func makeIn[Desc, T any](at Place, construct func(*vk.Device, Desc, inner.Backing) (*T, error), desc Desc) (_ *T, err error) {
	in := at.backing()
	if !in.Memory.Dedicated {
		if in, err = at.Block.vulkan(); err != nil {
			return nil, err
		}
		in.Offset = at.Offset
		return construct(at.Block.dev.vulkan, desc, in)
	}
	if in.Memory.File, err = at.Block.file(); err != nil {
		return nil, err
	}
	defer in.Memory.File.Close()
	return construct(at.Block.dev.vulkan, desc, in)
}
