package cu

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// Compression says whether the GPU compresses memory on its way to and from the cache. That saves
// bandwidth on repetitive data, and no space.
type Compression uint8

// The kinds of compression.
const (
	CompressionNone    Compression = cuapi.CU_MEM_ALLOCATION_COMP_NONE
	CompressionGeneric Compression = cuapi.CU_MEM_ALLOCATION_COMP_GENERIC
)

// String returns "none" or "generic".
func (c Compression) String() string {
	switch c {
	case CompressionNone:
		return "none"
	case CompressionGeneric:
		return "generic"
	}
	return fmt.Sprintf("Compression(%d)", uint8(c))
}

// PhysicalMemoryDesc describes an allocation that has no address yet.
type PhysicalMemoryDesc struct {
	// Size is rounded up to a multiple of [Context.Granularity].
	Size int
	// Compression is a wish; [PhysicalMemory.Compression] says what was granted.
	Compression Compression
	// Exportable allows [PhysicalMemory.Export].
	Exportable bool
}

// PhysicalMemory is an allocation of CUDA's virtual memory API. Kernels reach it once it is mapped
// into an [AddressRange]. Closing it leaves its mappings valid, and frees it when they are gone.
type PhysicalMemory struct {
	object
	handle      uint64
	size        int
	compression Compression
	exportable  bool
}

// maxSize keeps sizes from overflowing when they are rounded up.
const maxSize = math.MaxInt / 2

// posixFD is the type of handle that physical memory is exported and imported as.
const posixFD = cuapi.CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

func (c *Context) allocationProperties() *cuapi.CUmemAllocationProp {
	return &cuapi.CUmemAllocationProp{Type: cuapi.CU_MEM_ALLOCATION_TYPE_PINNED, Location: c.location()}
}

func (c *Context) location() cuapi.CUmemLocation {
	return cuapi.CUmemLocation{Type: cuapi.CU_MEM_LOCATION_TYPE_DEVICE, Id: c.device.handle}
}

// Granularity returns the unit in which physical memory is allocated and mapped, mostly 2 MiB.
func (c *Context) Granularity() (int, error) { return c.granularity(c.allocationProperties()) }

func (c *Context) granularity(properties *cuapi.CUmemAllocationProp) (int, error) {
	if c.device.limits.virtualMemory == 0 {
		return 0, errs.New(ErrNotSupported, "cu: %s with this driver has no virtual memory API", c.device.Name)
	}
	var unit uint64
	err := c.do(func(api *cuapi.Driver) error {
		return check(api.CuMemGetAllocationGranularity(&unit, properties, cuapi.CU_MEM_ALLOC_GRANULARITY_MINIMUM))
	})
	return int(unit), err
}

func roundUp(size, unit int) int { return (size + unit - 1) / unit * unit }

// NewPhysicalMemory allocates memory on the GPU. Its contents are undefined.
func (c *Context) NewPhysicalMemory(desc PhysicalMemoryDesc) (*PhysicalMemory, error) {
	const field = "cu: PhysicalMemoryDesc.Compression"
	if err := errs.Range(field, int(desc.Compression), int(CompressionNone), int(CompressionGeneric)); err != nil {
		return nil, err
	}
	properties := c.allocationProperties()
	if c.device.limits.compression != 0 {
		properties.AllocFlags.CompressionType = byte(desc.Compression)
	}
	if desc.Exportable {
		if err := fd.Supported(); err != nil {
			return nil, err
		}
		properties.RequestedHandleTypes = posixFD
	}
	return c.allocate("cu: PhysicalMemoryDesc.Size", desc.Size, properties)
}

// allocate rounds size up and allocates that much. sizeField is what an error calls the size.
func (c *Context) allocate(sizeField string, size int, properties *cuapi.CUmemAllocationProp) (*PhysicalMemory, error) {
	if err := errs.Range(sizeField, size, 1, maxSize); err != nil {
		return nil, err
	}
	unit, err := c.granularity(properties)
	if err != nil {
		return nil, err
	}
	size = roundUp(size, unit)
	exportable := properties.RequestedHandleTypes != 0
	return c.newPhysicalMemory(size, exportable, func(api *cuapi.Driver, handle *uint64) error {
		return check(api.CuMemCreate(handle, uint64(size), properties, 0))
	})
}

// ImportPhysicalMemory opens what [PhysicalMemory.Export] gave, in this or another process. size is
// the original's Size. The file stays the caller's, and may be closed once the import returns.
func (c *Context) ImportPhysicalMemory(file *os.File, size int) (*PhysicalMemory, error) {
	unit, err := c.Granularity()
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(errs.Range("cu: size", size, 1, maxSize), errs.Aligned("cu: size", size, unit)); err != nil {
		return nil, err
	}
	return c.newPhysicalMemory(size, false, func(api *cuapi.Driver, handle *uint64) error {
		return importFile(file, "CUDA's physical memory", fd.Lend, func(fd int) error {
			return check(api.CuMemImportFromShareableHandle(handle, uint64(fd), posixFD))
		})
	})
}

// newPhysicalMemory makes the handle with create, and asks the driver which compression it has granted.
func (c *Context) newPhysicalMemory(size int, exportable bool, create constructor[uint64]) (*PhysicalMemory, error) {
	obj, handle, err := newChild(c.object, "physical memory", create, (*cuapi.Driver).CuMemRelease)
	if err != nil {
		return nil, err
	}
	var granted cuapi.CUmemAllocationProp
	err = obj.do(func(api *cuapi.Driver) error {
		return check(api.CuMemGetAllocationPropertiesFromHandle(&granted, handle))
	})
	if err != nil {
		return nil, errors.Join(err, obj.Close())
	}
	return &PhysicalMemory{obj, handle, size, Compression(granted.AllocFlags.CompressionType), exportable}, nil
}

// Handle returns the CUmemGenericAllocationHandle.
func (m *PhysicalMemory) Handle() uint64 { return life.IfOpen(m.life, m.handle) }

// Size returns the length in bytes, as allocated.
func (m *PhysicalMemory) Size() int { return m.size }

// Compression returns what the driver granted.
func (m *PhysicalMemory) Compression() Compression { return m.compression }

// Export returns a new file descriptor for the memory, which the caller closes. NVIDIA's Vulkan
// driver takes it as an opaque FD.
func (m *PhysicalMemory) Export() (*os.File, error) {
	if !m.exportable {
		return nil, errs.Invalid("cu: the memory was imported, or made without PhysicalMemoryDesc.Exportable")
	}
	var descriptor int32
	err := m.do(func(api *cuapi.Driver) error {
		return check(api.CuMemExportToShareableHandle(unsafe.Pointer(&descriptor), m.handle, posixFD, 0))
	})
	if err != nil {
		return nil, err
	}
	return fd.Own(int(descriptor), "CUDA memory"), nil
}
