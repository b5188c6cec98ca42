package cu

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"runtime"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// ExternalMemoryDesc describes an allocation that another API has exported. Of File, Handle and
// Name, set the one that Type takes. What they stand for stays the caller's.
type ExternalMemoryDesc struct {
	// Type is the kind of handle; 0 means [HandleOpaqueFD].
	Type ExternalMemoryHandleType
	// File is an opaque FD or a dma-buf. It may be closed once the import returns.
	File *os.File
	// Handle is a Windows handle or an NvSciBufObj.
	Handle uintptr
	// Name names a Windows object that has an NT handle.
	Name string
	// Size is that of the whole allocation, which may exceed that of the resource in it.
	Size int
	// Dedicated must be set if Vulkan allocated the memory for one buffer or image. Direct3D's
	// resources always are.
	Dedicated bool
}

// ExternalMemory is an imported allocation, and the parent of what is mapped from it.
type ExternalMemory struct {
	object
	handle uintptr
	size   int
}

// ImportMemory imports an allocation on the same GPU. For a type of handle that this platform or
// GPU lacks, the error matches [ErrNotSupported] and says where it works.
func (c *Context) ImportMemory(desc ExternalMemoryDesc) (*ExternalMemory, error) {
	desc.Type = cmp.Or(desc.Type, HandleOpaqueFD)
	if err := desc.checkHandle(runtime.GOOS, runtime.GOARCH); err != nil {
		return nil, err
	}
	if err := errs.Range("cu: ExternalMemoryDesc.Size", desc.Size, 1, math.MaxInt); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(c.object, "external memory", func(api *cuapi.Driver, handle *uintptr) error {
		take := func(fd int) error {
			var pinner runtime.Pinner
			defer pinner.Unpin()
			return desc.Type.explain(check(api.CuImportExternalMemory(handle, desc.raw(fd, &pinner))))
		}
		if desc.File == nil {
			const noDescriptor = -1
			return take(noDescriptor)
		}
		return importFile(desc.File, "memory", fd.Give, take)
	}, (*cuapi.Driver).CuDestroyExternalMemory)
	if err != nil {
		return nil, err
	}
	return &ExternalMemory{obj, handle, desc.Size}, nil
}

// importFile hands a file's descriptor to take, and adds to an error what kind of object the file should have been.
// pass is fd.Give if the driver takes the descriptor over, and fd.Lend if it does not.
func importFile(file *os.File, kind string, pass func(*os.File, func(int) error) error, take func(fd int) error) error {
	if file == nil {
		return errs.Invalid("cu: the file to import is nil")
	}
	if err := pass(file, take); err != nil {
		return fmt.Errorf("%w (importing %q, which must be %s exported from this GPU)", err, file.Name(), kind)
	}
	return nil
}

// Handle returns the CUexternalMemory.
func (m *ExternalMemory) Handle() uintptr { return life.IfOpen(m.life, m.handle) }

// MapMemory maps the buffer of size bytes that Vulkan bound at offset.
func (m *ExternalMemory) MapMemory(offset, size int) (*Memory, error) {
	if err := errs.Range("cu: offset", offset, 0, m.size-1); err != nil {
		return nil, err
	}
	if err := errs.Range("cu: size", size, 1, m.size-offset); err != nil {
		return nil, err
	}
	return newMemory(m.object, size, func(api *cuapi.Driver, ptr *uint64) error {
		desc := cuapi.CUDA_EXTERNAL_MEMORY_BUFFER_DESC{Offset: uint64(offset), Size: uint64(size)}
		return check(api.CuExternalMemoryGetMappedBuffer(ptr, m.handle, &desc))
	})
}

// MapMipmappedArray maps the optimally tiled image that Vulkan bound at offset. A description
// that differs from the image's gives garbled texels and no error.
//
// Behind the result's raw handle a layered image has a full chain of levels; use only the image's.
func (m *ExternalMemory) MapMipmappedArray(offset int, desc ArrayDesc, levels int) (*MipmappedArray, error) {
	if err := errs.Range("cu: offset", offset, 0, m.size-1); err != nil {
		return nil, err
	}
	return newMipmappedArray(m.object, desc, levels, func(api *cuapi.Driver, handle *uintptr) error {
		raw := cuapi.CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC{
			Offset:    uint64(offset),
			ArrayDesc: *desc.raw(flag(desc.ColorAttachment, cuapi.CUDA_ARRAY3D_COLOR_ATTACHMENT)),
			NumLevels: uint32(desc.vulkanLevels(levels)),
		}
		return check(api.CuExternalMemoryGetMappedMipmappedArray(handle, m.handle, &raw))
	})
}
