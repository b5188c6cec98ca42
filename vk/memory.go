package vk

import (
	"os"
	"unsafe"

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
}

// resource is a buffer or an image together with its own allocation.
type resource struct {
	object
	kind       MemoryKind
	memory     uintptr
	memorySize int
}

func (d *Device) checkMemoryKind(field string, kind, last MemoryKind) error {
	if kind == MemoryExportable {
		return d.host.CanShare()
	}
	return errs.Range(field, int(kind), int(MemoryDevice), int(last))
}

// allocate makes a dedicated allocation, which every driver can export and some insist on.
func (r *resource) allocate(needs vkapi.VkMemoryRequirements, owner vkapi.VkMemoryDedicatedAllocateInfo) error {
	d := r.dev
	if needs.Size > uint64(d.physical.MaxAllocation) {
		return errs.Invalid("vk: the allocation needs %d bytes; the device's limit is %d", needs.Size, d.physical.MaxAllocation)
	}
	memoryType, err := d.memoryType(needs.MemoryTypeBits, r.kind)
	if err != nil {
		return err
	}
	owner.SType = vkapi.VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO
	if r.kind == MemoryExportable {
		owner.PNext = unsafe.Pointer(&vkapi.VkExportMemoryAllocateInfo{SType: vkapi.VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, HandleTypes: opaqueFD})
	}
	err = check(d.api.VkAllocateMemory(d.handle, &vkapi.VkMemoryAllocateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, PNext: unsafe.Pointer(&owner),
		AllocationSize: needs.Size, MemoryTypeIndex: memoryType,
	}, nil, &r.memory))
	if err != nil {
		return err
	}
	r.memorySize = int(needs.Size)
	life.New(r.life, "vk: memory", func() error {
		d.api.VkFreeMemory(d.handle, r.memory, nil)
		return nil
	})
	return nil
}

func (d *Device) memoryType(allowed uint32, kind MemoryKind) (uint32, error) {
	choices := []uint32{vkapi.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}
	if kind == MemoryHost {
		// Reading uncached memory is many times slower.
		const mapped = vkapi.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vkapi.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
		choices = []uint32{mapped | vkapi.VK_MEMORY_PROPERTY_HOST_CACHED_BIT, mapped}
	}
	for _, want := range choices {
		for index := range d.memory.MemoryTypeCount {
			if allowed&(1<<index) != 0 && d.memory.MemoryTypes[index].PropertyFlags&want == want {
				return index, nil
			}
		}
	}
	return 0, errs.New(ErrNotSupported, "vk: %s has no memory type of the kind asked for", d.physical.Name)
}

// Export returns a new opaque FD for the memory, which must be [MemoryExportable].
func (r *resource) Export() (ExportedMemory, error) {
	if r.kind != MemoryExportable {
		return ExportedMemory{}, errs.Invalid("vk: only MemoryExportable can be exported")
	}
	file, err := r.export("Vulkan memory", func(fd *int32) ffi.Status {
		info := vkapi.VkMemoryGetFdInfoKHR{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, Memory: r.memory, HandleType: opaqueFD}
		return r.dev.exportAPI.VkGetMemoryFdKHR(r.dev.handle, &info, fd)
	})
	return ExportedMemory{File: file, Size: r.memorySize, Dedicated: true}, err
}
