package interop

import (
	"context"

	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// Write copies one level into the image through Vulkan. data holds the rows of each slice, layer or
// plane in turn, without padding; a compressed format's rows are of blocks. Depth must be from
// 0 to 1, and needs a queue that draws.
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
	return transfer(ctx, img.whole, nil, size, img.eachPlane(level, func(cmd vk.CommandBufferHandle, from vk.ImageLevel, to vk.BufferOffset) error {
		return img.dev.vulkan.CopyFromImage(cmd, to, from)
	}))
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

func (img *Image) eachPlane(level int, record func(vk.CommandBufferHandle, vk.ImageLevel, vk.BufferOffset) error) copier {
	return func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error {
		for _, plane := range img.planes {
			width, height := plane.Size(level)
			err := record(cmd, vk.ImageLevel{
				Image: img.Vulkan(), Layout: vk.LayoutGeneral, Format: img.whole.desc.Format, Plane: plane.plane, Level: level,
				Width: width, Height: height, Depth: max(img.desc.Depth>>level, 1), Layers: img.desc.Layers,
			}, staging)
			if err != nil {
				return err
			}
			staging.Offset += plane.desc.cuda().Level(level).Bytes()
		}
		return nil
	}
}
