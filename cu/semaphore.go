package cu

import (
	"os"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// A Semaphore is an imported Vulkan semaphore.
type Semaphore struct {
	object
	handle uintptr
}

// ExternalSemaphoreDesc describes a semaphore that Vulkan exported.
type ExternalSemaphoreDesc struct {
	// File is the opaque FD. It stays the caller's, and may be closed once the import returns.
	File *os.File
	// Binary says that it is not a timeline. It then ignores the values that it is given, and each wait
	// must be queued after the signal that it takes.
	Binary bool
}

// ImportSemaphore imports a semaphore.
func (c *Context) ImportSemaphore(desc ExternalSemaphoreDesc) (*Semaphore, error) {
	kind := "a timeline semaphore"
	handleType := uint32(cuapi.CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD)
	if desc.Binary {
		kind = "a binary semaphore"
		handleType = cuapi.CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD
	}
	obj, handle, err := newChild(c.object, "semaphore", func(api *cuapi.Driver, handle *uintptr) error {
		return importFile(desc.File, kind, fd.Give, func(fd int) error {
			raw := cuapi.CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC{Type: handleType}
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
