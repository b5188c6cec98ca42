package vk

import (
	"cmp"
	"errors"
	"math"
	"os"

	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/ffi"
	"github.com/vkcuda/vkcuda/internal/life"
	"github.com/vkcuda/vkcuda/internal/vkapi"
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
	// TypeBits has the bit of the allocation's memory type set. 0 means the first device-local type
	// that the buffer or image allows.
	TypeBits uint32
}

// A Backing is a place in memory that exists already, and stays the caller's.
type Backing struct {
	Memory ExportedMemory
	// Handle is that memory on this device, or 0 to import Memory.File for the one resource.
	Handle MemoryHandle
	Offset int
}

// Memory is an imported allocation that several buffers and images can be bound to. Close them first.
type Memory struct{ object }

// ImportMemory imports an allocation that is not dedicated. The file stays the caller's.
func (d *Device) ImportMemory(exported ExportedMemory) (*Memory, error) {
	if exported.File == nil || exported.Dedicated {
		return nil, errs.Invalid("vk: ImportMemory needs a File, of memory that is not Dedicated")
	}
	if err := cmp.Or(d.host.CanShare(), errs.Range("vk: ExportedMemory.Size", exported.Size, 1, d.physical.MaxAllocation)); err != nil {
		return nil, err
	}
	if err := d.life.Enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	whole := resource{object: object{dev: d, life: life.New(d.life, "vk: memory", nil)}, addressed: d.host.BufferAddresses}
	whole.needs = Requirements{Size: exported.Size, TypeBits: math.MaxUint32}
	if _, err := whole.allocate(vkapi.VkMemoryDedicatedAllocateInfo{}, &Backing{Memory: exported}); err != nil {
		return nil, errors.Join(err, whole.Close())
	}
	whole.handle = whole.memory
	return &Memory{whole.object}, nil
}

// Handle returns the VkDeviceMemory.
func (m *Memory) Handle() MemoryHandle { return life.IfOpen(m.life, MemoryHandle(m.handle)) }

// Requirements say what a buffer or an image needs of its memory.
type Requirements struct {
	Size, Alignment int
	// TypeBits has a bit for each memory type that will do.
	TypeBits uint32
	// Dedicated says that it needs an allocation to itself.
	Dedicated bool
}

// Check returns the reason why the resource cannot be bound there, or nil. The file may be nil.
func (r Requirements) Check(in Backing) error {
	switch memory := in.Memory; {
	case in.Offset < 0 || memory.Size < 0 || in.Offset > memory.Size-r.Size:
		return errs.Invalid("vk: it needs %d bytes from offset %d, but the memory has %d", r.Size, in.Offset, memory.Size)
	case memory.Dedicated && in.Offset != 0:
		return errs.Invalid("vk: the offset is %d, but in a dedicated allocation it must be 0", in.Offset)
	case r.Dedicated && !memory.Dedicated:
		return errs.Invalid("vk: the driver wants a dedicated allocation for it")
	case memory.TypeBits != 0 && memory.TypeBits&r.TypeBits == 0:
		return errs.Invalid("vk: it can live in the memory types %#x, but the memory's TypeBits is %#x", r.TypeBits, memory.TypeBits)
	}
	return errs.Aligned("vk: the offset", in.Offset, r.Alignment)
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

// ExportMemory returns a new opaque FD, which the caller closes, for an allocation that the caller
// made with that type of handle in its VkExportMemoryAllocateInfo.
func (d *Device) ExportMemory(memory MemoryHandle) (*os.File, error) {
	if memory == 0 {
		return nil, errs.Invalid("vk: the memory to export is null")
	}
	if err := d.host.CanShare(); err != nil {
		return nil, err
	}
	return d.export(memoryFileName, d.memoryFD(uintptr(memory)))
}

const memoryFileName = "Vulkan memory"

func (d *Device) memoryFD(memory uintptr) func(*int32) ffi.Status {
	return func(fd *int32) ffi.Status {
		info := vkapi.VkMemoryGetFdInfoKHR{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, Memory: memory, HandleType: opaqueFD}
		return d.exportAPI.VkGetMemoryFdKHR(d.handle, &info, fd)
	}
}
