package interop

import (
	"cmp"
	"context"
	"fmt"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// BufferDesc describes a shared buffer.
type BufferDesc struct {
	// Label names the buffer in errors.
	Label string
	Size  int
	// Usage is what Vulkan uses it as, besides copies.
	Usage vk.BufferUsage
}

func (desc BufferDesc) vulkan() vk.BufferDesc {
	return vk.BufferDesc{Size: desc.Size, Usage: desc.Usage, Memory: vk.MemoryExportable}
}

// A Buffer is linear memory that is both a VkBuffer and a CUDA device pointer. As a kernel
// argument it stands for the address of its first byte.
type Buffer struct {
	*resource
	desc   BufferDesc
	vulkan *vk.Buffer
	memory *cu.Memory
}

// NewBuffer makes a shared buffer. Its contents are undefined. It waits for one small
// submission to the Vulkan queue.
func (d *Device) NewBuffer(ctx context.Context, desc BufferDesc) (*Buffer, error) {
	if err := d.checkBuffer(desc); err != nil {
		return nil, err
	}
	return build(ctx, d, func(keep func(Resource)) (*Buffer, error) { return d.newBuffer(desc, keep) })
}

func (d *Device) checkBuffer(desc BufferDesc) error {
	if err := d.vulkan.CheckBuffer(desc.vulkan()); err != nil {
		return fmt.Errorf("interop: %s: %w", describe("buffer", desc.Label), err)
	}
	return nil
}

func (d *Device) newBuffer(desc BufferDesc, keep func(Resource)) (_ *Buffer, err error) {
	b := &Buffer{desc: desc}
	if b.vulkan, err = d.vulkan.NewBuffer(desc.vulkan()); err != nil {
		return nil, err
	}
	if b.resource, err = d.share(describe("buffer", desc.Label), b.vulkan); err != nil {
		return nil, err
	}
	keep(b)
	b.memory, err = b.external.MapMemory(0, desc.Size)
	return b, err
}

func (b *Buffer) shared() *resource {
	if b == nil {
		return nil
	}
	return b.resource
}

// Desc returns the buffer's description.
func (b *Buffer) Desc() BufferDesc { return b.desc }

// Vulkan returns the VkBuffer, to use in a [VulkanTurn]. It is 0 after Close.
func (b *Buffer) Vulkan() vk.BufferHandle { return b.vulkan.Handle() }

// Ptr returns the address in CUDA, to use in a [CUDATurn]. It is 0 after Close.
func (b *Buffer) Ptr() cu.DevicePtr { return b.memory.Ptr() }

// A Pointer is a place in a buffer, as a kernel argument. Unlike a cu.DevicePtr, a launch
// checks that it is in range, open and this turn's to use.
type Pointer struct {
	buffer *Buffer
	offset int
}

// At returns the place offset bytes into the buffer.
func (b *Buffer) At(offset int) Pointer { return Pointer{b, offset} }

func (b *Buffer) checkRange(offset, size int) error {
	return cmp.Or(
		errs.Range("interop: "+b.name+": offset", offset, 0, b.desc.Size),
		errs.Range("interop: "+b.name+": length", size, 0, b.desc.Size-offset),
	)
}

// Write copies data into the buffer through Vulkan. See [Image.Write] for its order among turns.
func (b *Buffer) Write(ctx context.Context, offset int, data []byte) error {
	if err := b.checkRange(offset, len(data)); err != nil || len(data) == 0 {
		return err
	}
	_, err := transfer(ctx, b, data, 0, func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error {
		return b.dev.vulkan.CopyBuffer(cmd, vk.BufferOffset{Buffer: b.Vulkan(), Offset: offset}, staging, len(data))
	})
	return err
}

// Read returns size bytes of the buffer, copied through Vulkan. See [Image.Write] for its order
// among turns.
func (b *Buffer) Read(ctx context.Context, offset, size int) ([]byte, error) {
	if err := b.checkRange(offset, size); err != nil || size == 0 {
		return nil, err
	}
	return transfer(ctx, b, nil, size, func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error {
		return b.dev.vulkan.CopyBuffer(cmd, staging, vk.BufferOffset{Buffer: b.Vulkan(), Offset: offset}, size)
	})
}
