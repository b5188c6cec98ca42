package vk

import (
	"errors"
	"io"
	"math"
	"os"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// MemoryKind says where a buffer or image lives.
type MemoryKind int

const (
	// MemoryDevice is the GPU's own memory.
	MemoryDevice MemoryKind = iota
	// MemoryExportable is the GPU's own memory, with an opaque FD to be had.
	MemoryExportable
	// MemoryHost is mapped and coherent, for staging. Only buffers can live there.
	MemoryHost
)

const opaqueFD = vkapi.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT

// ExportedMemory is what an importer needs to know of an allocation.
type ExportedMemory struct {
	// File is the opaque FD, which the caller closes.
	File *os.File
	// Size is that of the allocation, which may exceed that of the buffer or image.
	Size int
	// Dedicated says that the allocation was made for one buffer or image.
	Dedicated bool
	// TypeBits is 1 << the index of the allocation's memory type.
	TypeBits uint32
}

// importWhole imports an allocation that is not dedicated, for several buffers and images to be bound
// to. The file stays the caller's.
func (d *Device) importWhole(exported inner.Memory) (inner.Backing, io.Closer, error) {
	if exported.File == nil || exported.Dedicated {
		return inner.Backing{}, nil, errs.Invalid("vk: importing needs a File, of memory that is not Dedicated")
	}
	if err := d.host.CheckSharing(); err != nil {
		return inner.Backing{}, nil, err
	}
	if err := errs.Range("vk: ExportedMemory.Size", exported.Size, 1, d.physical.MaxAllocation); err != nil {
		return inner.Backing{}, nil, err
	}
	if err := d.life.Enter(); err != nil {
		return inner.Backing{}, nil, err
	}
	defer d.life.Leave()
	whole := &resource{
		object:    object{dev: d, life: life.New(d.life, "vk: memory", nil)},
		addressed: d.host.BufferAddresses,
		needs:     inner.Requirements{Size: exported.Size, TypeBits: math.MaxUint32},
	}
	if err := whole.allocate(vkapi.VkMemoryDedicatedAllocateInfo{}, exported); err != nil {
		return inner.Backing{}, nil, errors.Join(err, whole.Close())
	}
	imported := inner.Memory{Size: exported.Size, TypeBits: 1 << whole.memoryType}
	return inner.Backing{Memory: imported, Handle: uint64(whole.memory)}, whole, nil
}

// Export returns a new opaque FD for the memory, which must have been allocated as [MemoryExportable].
func (r *resource) Export() (exported ExportedMemory, err error) {
	if r.own.Size == 0 {
		return exported, errs.Invalid("vk: only what was allocated here as MemoryExportable can be exported")
	}
	exported = r.own
	exported.File, err = r.export(memoryFileName, r.dev.memoryFD(r.memory))
	return exported, err
}

// exportMemory returns a new opaque FD, which the caller closes, for an allocation that the caller
// made with that type of handle in its VkExportMemoryAllocateInfo.
func (d *Device) exportMemory(memory MemoryHandle) (*os.File, error) {
	if memory == 0 {
		return nil, errs.Invalid("vk: the memory to export is null")
	}
	if err := d.host.CheckSharing(); err != nil {
		return nil, err
	}
	return d.export(memoryFileName, d.memoryFD(uintptr(memory)))
}

const memoryFileName = "Vulkan memory"

// memoryFD returns the driver call that exports an allocation.
func (d *Device) memoryFD(memory uintptr) func(*int32) ffi.Status {
	return func(fd *int32) ffi.Status {
		info := vkapi.VkMemoryGetFdInfoKHR{
			SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, Memory: memory, HandleType: opaqueFD,
		}
		return d.exportAPI.VkGetMemoryFdKHR(d.handle, &info, fd)
	}
}
