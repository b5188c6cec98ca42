package cu

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"sync"

	"github.com/vkcuda/vkcuda/internal/cuapi"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/fd"
	"github.com/vkcuda/vkcuda/internal/life"
)

// ExternalMemoryDesc describes an allocation that Vulkan has exported.
type ExternalMemoryDesc struct {
	// File is the opaque FD. It stays the caller's, and may be closed once the import returns.
	File *os.File
	// Size is that of the whole allocation, which may exceed that of the resource in it.
	Size int
	// Dedicated must be set if Vulkan allocated the memory for one buffer or image.
	Dedicated bool
}

// ExternalMemory is an imported allocation, and the parent of what is mapped from it.
type ExternalMemory struct {
	object
	handle uintptr
	size   int
}

// ImportMemory imports an allocation that Vulkan made on the same GPU.
func (c *Context) ImportMemory(desc ExternalMemoryDesc) (*ExternalMemory, error) {
	if err := errs.Range("cu: ExternalMemoryDesc.Size", desc.Size, 1, math.MaxInt); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(c.object, "external memory", func(api *cuapi.Driver, handle *uintptr) error {
		return importFile(desc.File, "memory", func(fd int) error {
			raw := cuapi.CUDA_EXTERNAL_MEMORY_HANDLE_DESC{
				Type: cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, Size: uint64(desc.Size),
				Flags: flag(desc.Dedicated, cuapi.CUDA_EXTERNAL_MEMORY_DEDICATED),
			}
			*raw.Handle.Fd() = int32(fd)
			return check(api.CuImportExternalMemory(handle, &raw))
		})
	}, (*cuapi.Driver).CuDestroyExternalMemory)
	if err != nil {
		return nil, err
	}
	return &ExternalMemory{obj, handle, desc.Size}, nil
}

func importFile(file *os.File, kind string, take func(fd int) error) error {
	if file == nil {
		return errs.Invalid("cu: the file to import is nil")
	}
	if err := fd.Give(file, take); err != nil {
		return fmt.Errorf("%w (importing %q, which must be %s exported by Vulkan on this GPU)", err, file.Name(), kind)
	}
	return nil
}

// Handle returns the CUexternalMemory.
func (m *ExternalMemory) Handle() uintptr { return life.IfOpen(m.life, m.handle) }

// MapMemory maps the buffer of size bytes that Vulkan bound at offset.
func (m *ExternalMemory) MapMemory(offset, size int) (*Memory, error) {
	if err := cmp.Or(errs.Range("cu: offset", offset, 0, m.size-1), errs.Range("cu: size", size, 1, m.size-offset)); err != nil {
		return nil, err
	}
	return newMemory(m.object, size, func(api *cuapi.Driver, ptr *uint64) error {
		desc := cuapi.CUDA_EXTERNAL_MEMORY_BUFFER_DESC{Offset: uint64(offset), Size: uint64(size)}
		return check(api.CuExternalMemoryGetMappedBuffer(ptr, m.handle, &desc))
	})
}

// MapMipmappedArray maps the optimally tiled image that Vulkan bound at offset. A description
// that differs from the image's gives garbled texels and no error.
func (m *ExternalMemory) MapMipmappedArray(offset int, desc ArrayDesc, levels int) (*MipmappedArray, error) {
	if err := errs.Range("cu: offset", offset, 0, m.size-1); err != nil {
		return nil, err
	}
	return newMipmappedArray(m.object, desc, levels, func(api *cuapi.Driver, handle *uintptr) error {
		raw := cuapi.CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC{Offset: uint64(offset), ArrayDesc: *desc.raw(), NumLevels: uint32(levels)}
		return check(api.CuExternalMemoryGetMappedMipmappedArray(handle, m.handle, &raw))
	})
}

// A Semaphore is an imported Vulkan semaphore.
type Semaphore struct {
	object
	handle uintptr
}

// ImportTimeline imports a timeline semaphore that Vulkan exported as an opaque FD. The file
// stays the caller's, and may be closed once the import returns.
func (c *Context) ImportTimeline(file *os.File) (*Semaphore, error) {
	obj, handle, err := newChild(c.object, "semaphore", func(api *cuapi.Driver, handle *uintptr) error {
		return importFile(file, "a timeline semaphore", func(fd int) error {
			raw := cuapi.CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC{Type: cuapi.CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD}
			*raw.Handle.Fd() = int32(fd)
			return check(api.CuImportExternalSemaphore(handle, &raw))
		})
	}, (*cuapi.Driver).CuDestroyExternalSemaphore)
	if err != nil {
		return nil, err
	}
	return &Semaphore{obj, handle}, nil
}

// Handle returns the CUexternalSemaphore.
func (s *Semaphore) Handle() uintptr { return life.IfOpen(s.life, s.handle) }

// The driver's parameters must be on the heap; pools keep a frame free of allocations.
var (
	waitParams   = sync.Pool{New: func() any { return new(cuapi.CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS) }}
	signalParams = sync.Pool{New: func() any { return new(cuapi.CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS) }}
)

// WaitSemaphore makes the stream's later work wait, on the GPU, until the semaphore reaches
// value. Submit the signal first: freeing any CUDA memory blocks while a stream waits.
func (s *Stream) WaitSemaphore(sem *Semaphore, value uint64) error {
	if sem == nil {
		return errNilObject
	}
	params := waitParams.Get().(*cuapi.CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS)
	defer waitParams.Put(params)
	params.Params.Fence.Value = value
	return s.using(sem.object, func(api *cuapi.Driver) error {
		return check(api.CuWaitExternalSemaphoresAsync(&sem.handle, params, 1, s.handle))
	})
}

// SignalSemaphore sets the semaphore to value once the stream's earlier work has finished.
func (s *Stream) SignalSemaphore(sem *Semaphore, value uint64) error {
	if sem == nil {
		return errNilObject
	}
	params := signalParams.Get().(*cuapi.CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS)
	defer signalParams.Put(params)
	params.Params.Fence.Value = value
	return s.using(sem.object, func(api *cuapi.Driver) error {
		return check(api.CuSignalExternalSemaphoresAsync(&sem.handle, params, 1, s.handle))
	})
}
