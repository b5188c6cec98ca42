package cu

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// DevicePtr is an address on the GPU, a CUdeviceptr. It owns nothing. It can be compared,
// passed to a kernel, and put in a struct that is passed to a kernel.
type DevicePtr uint64

// Add returns the address offset bytes further on; offset may be negative.
func (p DevicePtr) Add(offset int) DevicePtr { return p + DevicePtr(offset) }

// Sub returns the distance in bytes from q to p.
func (p DevicePtr) Sub(q DevicePtr) int { return int(p - q) }

// String returns the address in hexadecimal.
func (p DevicePtr) String() string { return fmt.Sprintf("%#x", uint64(p)) }

// Memory is linear memory on the GPU. As a kernel argument it stands for its address.
type Memory struct {
	object
	ptr  DevicePtr
	size int
}

// NewMemory allocates size bytes on the GPU. Their contents are undefined.
func (c *Context) NewMemory(size int) (*Memory, error) {
	if err := errs.Range("cu: size", size, 1, math.MaxInt); err != nil {
		return nil, err
	}
	return newMemory(c.object, size, func(api *cuapi.Driver, ptr *uint64) error {
		return check(api.CuMemAlloc(ptr, uint64(size)))
	})
}

func newMemory(parent object, size int, create constructor[uint64]) (*Memory, error) {
	obj, ptr, err := newChild(parent, "memory", create, (*cuapi.Driver).CuMemFree)
	if err != nil {
		return nil, err
	}
	return &Memory{obj, DevicePtr(ptr), size}, nil
}

// Ptr returns the address of the first byte.
func (m *Memory) Ptr() DevicePtr { return life.IfOpen(m.life, m.ptr) }

// Size returns the length in bytes.
func (m *Memory) Size() int { return m.size }

// PinnedMemory is host memory that the GPU can reach, so copies need not block the host.
type PinnedMemory struct {
	object
	bytes []byte
}

// NewPinnedMemory allocates size bytes of page-locked host memory. Their contents are undefined.
func (c *Context) NewPinnedMemory(size int) (*PinnedMemory, error) {
	if err := errs.Range("cu: size", size, 1, math.MaxInt); err != nil {
		return nil, err
	}
	obj, address, err := newChild(c.object, "pinned memory", func(api *cuapi.Driver, address *unsafe.Pointer) error {
		const flags = cuapi.CU_MEMHOSTALLOC_PORTABLE | cuapi.CU_MEMHOSTALLOC_DEVICEMAP
		return check(api.CuMemHostAlloc(address, uint64(size), flags))
	}, (*cuapi.Driver).CuMemFreeHost)
	if err != nil {
		return nil, err
	}
	return &PinnedMemory{obj, unsafe.Slice((*byte)(address), size)}, nil
}

// Bytes returns the memory itself, which must not be touched after Close.
func (m *PinnedMemory) Bytes() []byte { return life.IfOpen(m.life, m.bytes) }

// Ptr returns the address under which kernels and [Stream.Copy] reach the memory.
func (m *PinnedMemory) Ptr() DevicePtr {
	return DevicePtr(uintptr(unsafe.Pointer(unsafe.SliceData(m.Bytes()))))
}
