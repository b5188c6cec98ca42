package interop

import (
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// Write copies one level into the image through Vulkan. data holds the rows of each slice, layer or
// plane in turn, without padding; a compressed format's rows are of blocks. Depth must be from
// 0 to 1, and needs a queue that draws.
//
// The copy comes after all turns that have ended, and Write blocks until it is done. If the image's
// hand-over has a turn open, Write waits for that turn too, so do not call it from within one. An image
// in no hand-over cannot be given to a kernel until the copy is done. Once the copy has been submitted,
// it goes on even if ctx ends.
func (img *Image) Write(ctx context.Context, level int, data []byte) error {
	size, err := img.levelBytes(level)
	if err != nil {
		return err
	}
	if len(data) != size {
		return errs.Invalid("interop: level %d of %s has %d bytes, but %d were given",
			level, img.name, size, len(data))
	}
	_, err = transfer(ctx, img.whole, data, 0, img.eachPlane(level, img.dev.vulkan.CopyToImage))
	return err
}

// Read returns one level, copied through Vulkan. See [Image.Write] for its bytes and its order
// among turns.
func (img *Image) Read(ctx context.Context, level int) ([]byte, error) {
	size, err := img.levelBytes(level)
	if err != nil {
		return nil, err
	}
	return transfer(ctx, img.whole, nil, size, img.copyOut(img.dev.vulkan, level))
}

// ReadInto records a copy of a level of one of the turn's images to the start of a buffer of
// vk.MemoryHost, outside any render pass. Once the turn has finished, the buffer has the bytes that
// [Image.Read] would give.
func (t VulkanTurn) ReadInto(cmd vk.CommandBufferHandle, dst *vk.Buffer, img *Image, level int) error {
	if dst == nil || img == nil {
		return errs.Invalid("interop: the buffer or the image is nil")
	}
	size, err := img.levelBytes(level)
	switch {
	case err != nil:
		return err
	case len(dst.Bytes()) < size:
		return errs.Invalid("interop: level %d of %s has %d bytes, but the buffer has %d in host memory",
			level, img.name, size, len(dst.Bytes()))
	case img.unreadable:
		return img.errUnreadable()
	}
	return t.during(func() error {
		if img.currentSlot() != t.slot {
			return errs.Invalid("interop: %s is not in this turn", img.name)
		}
		change := func(from, to vk.Layout) error {
			return t.queue.Barrier(cmd, vk.Barrier{Images: []vk.Transition{img.transition(from, to)}})
		}
		if err := change(img.desc.Layout, vk.LayoutGeneral); err != nil {
			return err
		}
		// The layout is restored even if the copy is refused, so that the turn can go on.
		err := img.copyOut(t.queue, level)(cmd, vk.BufferOffset{Buffer: dst.Handle()})
		return errors.Join(err, change(vk.LayoutGeneral, img.desc.Layout))
	})
}

func (img *Image) copyOut(queue *vk.Device, level int) copier {
	return img.eachPlane(level, func(cmd vk.CommandBufferHandle, from vk.ImageLevel, to vk.BufferOffset) error {
		return queue.CopyFromImage(cmd, to, from)
	})
}

// Bytes returns the length of a level as Write and Read have it, or 0 if there is no such level.
func (img *Image) Bytes(level int) int {
	if size, err := img.levelBytes(level); err == nil {
		return size
	}
	return 0
}

func (img *Image) levelBytes(level int) (size int, err error) {
	for _, plane := range img.planes {
		size += plane.desc.cuda().Level(level).Bytes()
	}
	return size, img.checkLevel(level)
}

// A planeCopier records the copy between one level of one plane and a staging buffer.
type planeCopier func(vk.CommandBufferHandle, vk.ImageLevel, vk.BufferOffset) error

func (img *Image) eachPlane(level int, record planeCopier) copier {
	return func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error {
		for _, plane := range img.planes {
			width, height := plane.Size(level)
			err := record(cmd, vk.ImageLevel{
				Image: img.Vulkan(), Layout: vk.LayoutGeneral, Format: img.whole.desc.Format,
				Plane: plane.plane, Level: level, Width: width, Height: height,
				Depth: max(img.desc.Depth>>level, 1), Layers: img.desc.Layers,
			}, staging)
			if err != nil {
				return err
			}
			staging.Offset += plane.desc.cuda().Level(level).Bytes()
		}
		return nil
	}
}
