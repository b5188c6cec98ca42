package interop

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// BlockDesc describes an allocation that you made. Set either Memory or File.
type BlockDesc struct {
	// Label names the block in errors.
	Label string
	// Memory is an allocation on this device, whose VkExportMemoryAllocateInfo named the opaque FD handle
	// type. Free it yourself, after closing the block.
	Memory vk.MemoryHandle
	// File is an opaque FD of memory on this GPU. You keep the file, and may close it as soon as
	// ImportBlock returns.
	File *os.File
	// Allocator is CUDA if File comes from CUDA's virtual memory API; 0 means Vulkan.
	Allocator Side
	// Size is the size of the whole allocation, in bytes.
	Size int
	// Dedicated says that the memory was allocated for one buffer or image. Vulkan lets the library bind
	// only an identical buffer or image to such memory. Those that the library makes have both transfer
	// usages, and an image with planes is also mutable, so the original must have been made that way.
	Dedicated bool
	// TypeBits is 1 << memoryTypeIndex, or 0 for the first device-local memory type. It matters only when
	// the library makes the VkBuffer or VkImage. For such a buffer to have an address, Memory must have
	// been allocated with VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT.
	TypeBits uint32
}

func checkAllocator(field string, side Side) error {
	if side != 0 && side != CUDA && side != Vulkan {
		return errs.Invalid("%s is %v; it must be CUDA, Vulkan or 0", field, side)
	}
	return nil
}

// ImportBlock shares an allocation with CUDA. Use [Device.ImportBuffer] and [Device.ImportImage] to share
// the buffers and images in it.
func (d *Device) ImportBlock(desc BlockDesc) (*Block, error) {
	name := describe("block", desc.Label)
	err := cmp.Or(
		errs.Range("BlockDesc.Size", desc.Size, 1, d.vulkan.Physical().MaxAllocation),
		checkAllocator("BlockDesc.Allocator", desc.Allocator),
	)
	switch {
	case (desc.Memory == 0) == (desc.File == nil):
		err = errs.Invalid("BlockDesc needs either Memory or File")
	case desc.TypeBits&(desc.TypeBits-1) != 0:
		err = errs.Invalid("BlockDesc.TypeBits is %#x, but an allocation has one memory type", desc.TypeBits)
	case desc.Allocator == CUDA && (desc.File == nil || desc.Dedicated):
		err = errs.Invalid("with CUDA as the BlockDesc.Allocator, set File and not Dedicated")
	}
	if err != nil {
		return nil, blame(name, err)
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	b, err := d.newBlock(name, func(b *Block) error { return b.importFrom(desc) })
	return b, blame(name, d.observe(err))
}

func (b *Block) importFrom(desc BlockDesc) error {
	b.imported = true
	b.memory = vk.ExportedMemory{Size: desc.Size, Dedicated: desc.Dedicated, TypeBits: desc.TypeBits}
	b.inVulkan = inner.Backing{Memory: inner.Memory(b.memory), Handle: uint64(desc.Memory)}
	b.export = func() (*os.File, error) { return innerVK.ExportMemory(b.dev.vulkan, desc.Memory) }
	if desc.File != nil {
		kept, err := fd.Duplicate(desc.File)
		if err != nil {
			return err
		}
		b.parts, b.export = append(b.parts, kept), func() (*os.File, error) { return fd.Duplicate(kept) }
	}
	file, err := b.export()
	if err != nil {
		return err
	}
	defer file.Close()
	if desc.Allocator == CUDA {
		physical, err := b.dev.cuda.ImportPhysicalMemory(file, desc.Size)
		if err != nil {
			return err
		}
		return b.mapPhysical(physical)
	}
	b.external, err = b.importExternal(file, desc.Dedicated)
	if err != nil {
		return err
	}
	// The driver looks at the size only when the memory is mapped.
	_, err = b.linear()
	if errors.Is(err, ErrInvalid) {
		return fmt.Errorf("%w (BlockDesc.Size is %d; is the allocation smaller?)", err, desc.Size)
	}
	return err
}

func (b *Block) importExternal(file *os.File, dedicated bool) (*cu.ExternalMemory, error) {
	desc := cu.ExternalMemoryDesc{File: file, Size: b.memory.Size, Dedicated: dedicated}
	external, err := b.dev.cuda.ImportMemory(desc)
	if err == nil {
		b.parts = append(b.parts, external)
	}
	return external, err
}

// mapPhysical takes over memory that CUDA allocated, and maps all of it.
func (b *Block) mapPhysical(physical *cu.PhysicalMemory) error {
	b.parts = append(b.parts, physical)
	b.allocator = CUDA
	b.compression = physical.Compression()
	b.memory.Size = physical.Size()
	if b.export == nil {
		b.export = physical.Export
	}
	addresses, err := b.dev.cuda.NewAddressRange(physical.Size())
	if err != nil {
		return err
	}
	b.parts = append(b.parts, addresses)
	b.whole, err = addresses.Map(0, physical)
	return err
}

// exportedBlock makes the block of a buffer or image that package vk allocated.
func (d *Device) exportedBlock(export func() (vk.ExportedMemory, error)) (*Block, error) {
	return d.newBlock("memory", func(b *Block) error {
		memory, err := export()
		if err != nil {
			return err
		}
		defer memory.File.Close()
		b.memory = memory
		b.memory.File = nil
		b.export = func() (*os.File, error) {
			again, err := export()
			return again.File, err
		}
		b.external, err = b.importExternal(memory.File, memory.Dedicated)
		return err
	})
}

func (d *Device) allocateInCUDA(size int, compression cu.Compression) (*Block, error) {
	return d.newBlock("memory", func(b *Block) error {
		desc := cu.PhysicalMemoryDesc{Size: size, Compression: compression, Exportable: true}
		physical, err := d.cuda.NewPhysicalMemory(desc)
		if err != nil {
			return err
		}
		return b.mapPhysical(physical)
	})
}
