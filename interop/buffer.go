package interop

import (
	"cmp"
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/vk"
)

// BufferDesc describes a shared buffer.
type BufferDesc struct {
	// Label names the buffer in errors and, if the library makes the VkBuffer, in Vulkan's debuggers.
	Label string
	Size  int
	// Usage is what Vulkan uses it as. A VkBuffer that the library makes can always be copied. Kernels
	// on the queue route need vk.BufferUsageAddress.
	Usage vk.BufferUsage
	// Allocator is the side that allocates the memory, which the other imports; 0 means Vulkan.
	// CUDA allocates in whole units, mostly of 2 MiB, and closing such a buffer waits for the whole context.
	Allocator Side
	// Compression needs CUDA as the Allocator. [Buffer.Compression] says what was granted.
	Compression cu.Compression
	// Arena, unless it is nil, gives the buffer its memory, and so one address in both APIs. Such a buffer
	// always has vk.BufferUsageAddress, and cannot have CUDA as its Allocator.
	Arena *Arena
}

func (desc BufferDesc) vulkan() vk.BufferDesc {
	return vk.BufferDesc{Label: desc.Label, Size: desc.Size, Usage: desc.Usage, Memory: vk.MemoryExportable}
}

func (desc BufferDesc) name() string { return describe("buffer", desc.Label) }

// A Buffer is linear memory that is both a VkBuffer and a CUDA device pointer. As a kernel
// argument it stands for the address of its first byte.
type Buffer struct {
	*resource
	desc   BufferDesc
	vulkan *vk.Buffer
	start  cu.DevicePtr
	// address is the buffer's Vulkan device address, which the queue route uses, or 0 if it has none.
	address uint64
}

// NewBuffer makes a shared buffer. Its contents are undefined. It waits for one small
// submission to the Vulkan queue.
func (d *Device) NewBuffer(ctx context.Context, desc BufferDesc) (*Buffer, error) {
	if err := d.CheckBuffer(desc); err != nil {
		return nil, err
	}
	return build(ctx, d, func(keep func(Resource)) (*Buffer, error) { return d.newBuffer(desc, keep) })
}

// CheckBuffer returns the reason why such a buffer cannot be shared on this device, or nil.
func (d *Device) CheckBuffer(desc BufferDesc) error {
	err := cmp.Or(
		d.vulkan.CheckBuffer(desc.vulkan()),
		checkAllocator("BufferDesc.Allocator", desc.Allocator),
		errs.Range("BufferDesc.Compression", int(desc.Compression), 0, int(cu.CompressionGeneric)),
	)
	if err == nil && desc.Compression != cu.CompressionNone && desc.Allocator != CUDA {
		err = errs.Invalid("BufferDesc.Compression needs CUDA as the Allocator")
	}
	if err == nil && desc.Arena != nil {
		err = desc.Arena.checkHolds(d, desc)
	}
	return blame(desc.name(), err)
}

func (d *Device) newBuffer(desc BufferDesc, keep func(Resource)) (_ *Buffer, err error) {
	defer func() { err = blame(desc.name(), err) }()
	if desc.Arena != nil {
		return desc.Arena.newBuffer(desc, keep)
	}
	if desc.Allocator == CUDA {
		block, err := d.allocateInCUDA(desc.Size, desc.Compression)
		if err != nil {
			return nil, err
		}
		defer block.retire()
		return d.importBuffer(desc, BufferSource{Memory: block.At(0)}, keep)
	}
	vulkan, err := d.vulkan.NewBuffer(desc.vulkan())
	if err != nil {
		return nil, err
	}
	block, err := d.exportedBlock(vulkan.Export)
	if err != nil {
		return nil, errors.Join(err, vulkan.Close())
	}
	defer block.retire()
	return d.shareBuffer(desc, vulkan, block.At(0), keep)
}

// shareBuffer gives CUDA a Vulkan buffer, which it takes over even if it fails.
func (d *Device) shareBuffer(desc BufferDesc, vulkan *vk.Buffer, at Place, keep func(Resource)) (*Buffer, error) {
	b := &Buffer{desc: desc, vulkan: vulkan}
	b.resource = d.newResource(b, desc.name(), vulkan, at)
	keep(b)
	memory, err := at.Block.linear()
	if err != nil {
		return nil, err
	}
	b.start = memory.Ptr().Add(at.Offset)
	switch {
	case desc.Arena != nil:
		b.address = innerVK.BufferAddress(vulkan)
		if err := checkOneAddress(b.address, b.start); err != nil {
			return nil, err
		}
	case desc.Usage&vk.BufferUsageAddress != 0 && d.nvx != nil:
		b.address = d.nvx.Address(vulkan.Handle())
	}
	b.closeOnRelease(d.buffers.add(b))
	return b, nil
}

// hasOneAddress reports whether the buffer's address in CUDA is valid on the queue route too.
func (b *Buffer) hasOneAddress() bool { return b.address == uint64(b.start) }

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
func (b *Buffer) Ptr() cu.DevicePtr { return life.IfOpen(b.life, b.start) }

// Address returns the address of the first byte on a route, for a pointer inside a struct argument
// or in the GPU's memory, which a launch does not translate. It is 0 after Close, and on the queue
// route for a buffer without vk.BufferUsageAddress. For a buffer in an [Arena], it is the same on both routes.
func (b *Buffer) Address(route Route) uint64 {
	if route == RouteQueue {
		return life.IfOpen(b.life, b.address)
	}
	return uint64(b.Ptr())
}

// Compression returns what the driver granted.
func (b *Buffer) Compression() cu.Compression { return b.at.Block.compression }

// A Pointer is a place in a buffer or a linear image, as a kernel argument. Unlike a cu.DevicePtr,
// a launch checks that it is in range, open and this turn's to use. It owns nothing.
//
// Package tensor also gives Pointers into CUDA's own memory. Those work only on the stream route, and only their
// range is checked.
type Pointer struct {
	// source is nil for CUDA's own memory, and start is then 0 for a nil pointer.
	source       *resource
	start        cu.DevicePtr
	offset, size int
}

// At returns the place offset bytes into the buffer.
func (b *Buffer) At(offset int) Pointer {
	if b == nil {
		return Pointer{}
	}
	return Pointer{b.resource, b.start, offset, b.desc.Size}
}

// Ptr returns the address, for a struct argument or another library. It is 0 after Close.
func (p Pointer) Ptr() cu.DevicePtr {
	if p.source == nil {
		return p.ptr()
	}
	return life.IfOpen(p.source.life, p.ptr())
}

func (p Pointer) ptr() cu.DevicePtr { return p.start.Add(p.offset) }

func (p Pointer) isNil() bool { return p.source == nil && p.start == 0 }

// name says in an error what the pointer points into.
func (p Pointer) name() string {
	if p.source == nil {
		return "CUDA's own memory"
	}
	return p.source.name
}

// buffer returns the buffer that the pointer points into, if it is one.
func (p Pointer) buffer() (buffer *Buffer, isBuffer bool) {
	if p.source != nil {
		buffer, isBuffer = p.source.self.(*Buffer)
	}
	return buffer, isBuffer
}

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
