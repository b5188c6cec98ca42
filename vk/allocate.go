package vk

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// resource is a buffer or an image together with its allocation.
type resource struct {
	object
	kind       MemoryKind
	addressed  bool
	needs      inner.Requirements
	memory     uintptr
	memoryType uint32
	// own describes memory that was allocated here and can be exported; otherwise it is zero.
	own ExportedMemory
}

func askRequirements(ask func(*vkapi.VkMemoryRequirements2)) inner.Requirements {
	dedicated := vkapi.VkMemoryDedicatedRequirements{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_DEDICATED_REQUIREMENTS}
	answer := vkapi.VkMemoryRequirements2{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2, PNext: unsafe.Pointer(&dedicated)}
	ask(&answer)
	needs := answer.MemoryRequirements
	return inner.Requirements{
		Size: int(min(needs.Size, math.MaxInt)), Alignment: int(needs.Alignment), TypeBits: needs.MemoryTypeBits, Dedicated: dedicated.RequiresDedicatedAllocation != 0,
	}
}

func (d *Device) checkMemoryKind(field string, kind, last MemoryKind) error {
	if kind == MemoryExportable {
		return d.host.CheckSharing()
	}
	return errs.Range(field, int(kind), int(MemoryDevice), int(last))
}

// allocate gives the resource new memory, or imports in if that is not nil, and returns the offset to
// bind at. New memory is dedicated to owner, which every driver can export and some insist on.
func (r *resource) allocate(owner vkapi.VkMemoryDedicatedAllocateInfo, in *inner.Backing) (offset uint64, err error) {
	d, memory := r.dev, inner.Memory{Size: r.needs.Size, Dedicated: true}
	if in != nil {
		if in.Handle != 0 {
			r.memory = uintptr(in.Handle)
			return uint64(in.Offset), r.needs.Check(*in)
		}
		if in.Memory.File == nil {
			return 0, errs.Invalid("vk: the file to import is nil")
		}
		memory, offset, err = in.Memory, uint64(in.Offset), r.needs.Check(*in)
	}
	if err == nil && memory.Size > d.physical.MaxAllocation {
		err = errs.Invalid("vk: the allocation needs %d bytes; the device's limit is %d", memory.Size, d.physical.MaxAllocation)
	}
	index, typeErr := d.memoryType(r.needs.TypeBits, memory.TypeBits, r.kind)
	if err := cmp.Or(err, typeErr); err != nil {
		return 0, err
	}
	r.memoryType = index
	info := vkapi.VkMemoryAllocateInfo{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, AllocationSize: uint64(memory.Size), MemoryTypeIndex: index}
	if memory.Dedicated {
		owner.SType = vkapi.VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO
		info.PNext = unsafe.Pointer(&owner)
	}
	if r.addressed {
		info.PNext = unsafe.Pointer(&vkapi.VkMemoryAllocateFlagsInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, PNext: info.PNext, Flags: vkapi.VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT,
		})
	}
	attempt := func() error { return check(d.api.VkAllocateMemory(d.handle, &info, nil, &r.memory)) }
	if in != nil {
		attempt = func() error { return d.importMemory(info, memory.File, &r.memory) }
	} else if r.kind == MemoryExportable {
		r.own, info.PNext = ExportedMemory{Size: memory.Size, Dedicated: true, TypeBits: 1 << index}, exportable(info.PNext)
	}
	if err = attempt(); errors.Is(err, Result(vkapi.VK_ERROR_OUT_OF_DEVICE_MEMORY)) && d.forgetFailure(index) {
		err = attempt()
	}
	if err == nil {
		life.New(r.life, "vk: memory", func() error {
			d.api.VkFreeMemory(d.handle, r.memory, nil)
			return nil
		})
	}
	return offset, err
}

func exportable(chain unsafe.Pointer) unsafe.Pointer {
	return unsafe.Pointer(&vkapi.VkExportMemoryAllocateInfo{SType: vkapi.VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, PNext: chain, HandleTypes: opaqueFD})
}

// forgetFailure frees a byte of memory, and reports whether it could. Once an allocation has failed,
// NVIDIA's driver fails its like until Vulkan frees something, however much CUDA has freed.
func (d *Device) forgetFailure(memoryType uint32) bool {
	var memory uintptr
	info := vkapi.VkMemoryAllocateInfo{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, PNext: exportable(nil), AllocationSize: 1, MemoryTypeIndex: memoryType}
	if d.host.CheckSharing() != nil || check(d.api.VkAllocateMemory(d.handle, &info, nil, &memory)) != nil {
		return false
	}
	d.api.VkFreeMemory(d.handle, memory, nil)
	return true
}

func (d *Device) importMemory(info vkapi.VkMemoryAllocateInfo, file *os.File, memory *uintptr) error {
	err := fd.Give(file, func(fd int) error {
		info.PNext = unsafe.Pointer(&vkapi.VkImportMemoryFdInfoKHR{
			SType: vkapi.VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, PNext: info.PNext, HandleType: opaqueFD, Fd: int32(fd),
		})
		return check(d.api.VkAllocateMemory(d.handle, &info, nil, memory))
	})
	if err != nil {
		return fmt.Errorf("%w (importing %q, which must be %d bytes exported from this GPU)", err, file.Name(), info.AllocationSize)
	}
	return nil
}

func (d *Device) memoryType(allowed, stated uint32, kind MemoryKind) (uint32, error) {
	choices := []uint32{vkapi.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}
	if stated != 0 {
		choices, allowed = append(choices, 0), allowed&stated
	}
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
