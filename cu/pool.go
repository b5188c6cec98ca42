package cu

import (
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// ArrayRequirements say how much memory an array takes in CUDA's layout. The size is rounded up to
// the alignment, mostly 64 KiB.
type ArrayRequirements struct{ Size, Alignment int }

// deferred is the flag for an array that is made with no memory behind it.
const deferred = cuapi.CUDA_ARRAY3D_DEFERRED_MAPPING

// ArrayRequirements returns what [ArrayPool.MapArray] needs for such an array. It allocates no
// memory, but the driver makes it wait for the work in the context's streams.
func (c *Context) ArrayRequirements(desc ArrayDesc) (ArrayRequirements, error) {
	if err := desc.check(c.device.limits, false); err != nil {
		return ArrayRequirements{}, err
	}
	create := func(api *cuapi.Driver, array *uintptr) ffi.Status {
		return api.CuArray3DCreate(array, desc.raw(deferred))
	}
	return c.requirements(create, (*cuapi.Driver).CuArrayGetMemoryRequirements, (*cuapi.Driver).CuArrayDestroy)
}

// MipmappedArrayRequirements is [Context.ArrayRequirements] for a mipmapped array.
func (c *Context) MipmappedArrayRequirements(desc ArrayDesc, levels int) (ArrayRequirements, error) {
	if err := c.device.checkMipmappedArray(desc, levels); err != nil {
		return ArrayRequirements{}, err
	}
	create := func(api *cuapi.Driver, array *uintptr) ffi.Status {
		return api.CuMipmappedArrayCreate(array, desc.raw(deferred), uint32(levels))
	}
	ask := (*cuapi.Driver).CuMipmappedArrayGetMemoryRequirements
	return c.requirements(create, ask, (*cuapi.Driver).CuMipmappedArrayDestroy)
}

func (c *Context) checkDeferred() error {
	if c.device.limits.deferredArrays == 0 {
		return errs.New(ErrNotSupported,
			"cu: %s with this driver has no arrays with deferred mapping; they need CUDA 11.6", c.device.Name)
	}
	return nil
}

// A requirementsCall has the shape of cuArrayGetMemoryRequirements.
type requirementsCall func(*cuapi.Driver, *cuapi.CUDA_ARRAY_MEMORY_REQUIREMENTS, uintptr, int32) ffi.Status

// requirements makes an array with no memory behind it, as the driver answers for no other kind.
func (c *Context) requirements(
	create func(*cuapi.Driver, *uintptr) ffi.Status, ask requirementsCall, destroy destructor[uintptr],
) (ArrayRequirements, error) {
	if err := c.checkDeferred(); err != nil {
		return ArrayRequirements{}, err
	}
	var raw cuapi.CUDA_ARRAY_MEMORY_REQUIREMENTS
	err := c.do(func(api *cuapi.Driver) error {
		var array uintptr
		if err := check(create(api, &array)); err != nil {
			return err
		}
		err := check(ask(api, &raw, array, c.device.handle))
		return errors.Join(err, check(destroy(api, array)))
	})
	return ArrayRequirements{int(raw.Size), int(raw.Alignment)}, err
}

// An ArrayPool is one allocation that arrays are mapped onto, and their parent. Arrays that are
// not used at the same time may overlap. The driver cannot export a pool.
type ArrayPool struct {
	object
	handle uint64
	size   int
}

// NewArrayPool allocates a pool of size bytes, rounded up to a multiple of [Context.Granularity].
func (c *Context) NewArrayPool(size int) (*ArrayPool, error) {
	if err := c.checkDeferred(); err != nil {
		return nil, err
	}
	properties := c.allocationProperties()
	properties.AllocFlags.Usage = cuapi.CU_MEM_CREATE_USAGE_TILE_POOL
	memory, err := c.allocate("cu: size", size, properties)
	if err != nil {
		return nil, err
	}
	return &ArrayPool{memory.object, memory.handle, memory.size}, nil
}

// Size returns the length in bytes, as allocated.
func (p *ArrayPool) Size() int { return p.size }

// MapArray makes an array in the pool's memory from offset on; see [Context.ArrayRequirements].
func (p *ArrayPool) MapArray(offset int, desc ArrayDesc) (*Array, error) {
	needs, err := p.ctx.ArrayRequirements(desc)
	if err != nil {
		return nil, err
	}
	if err := checkPlace(offset, needs.Size, needs.Alignment, p.size); err != nil {
		return nil, err
	}
	a, err := newArray(p.object, desc, deferred)
	if err != nil {
		return nil, err
	}
	if err := p.bind(a.object, a.handle, cuapi.CU_RESOURCE_TYPE_ARRAY, offset); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// MapMipmappedArray is [ArrayPool.MapArray] for a mipmapped array.
func (p *ArrayPool) MapMipmappedArray(offset int, desc ArrayDesc, levels int) (*MipmappedArray, error) {
	needs, err := p.ctx.MipmappedArrayRequirements(desc, levels)
	if err != nil {
		return nil, err
	}
	if err := checkPlace(offset, needs.Size, needs.Alignment, p.size); err != nil {
		return nil, err
	}
	m, err := createMipmappedArray(p.object, desc, levels, deferred)
	if err != nil {
		return nil, err
	}
	if err := p.bind(m.object, m.handle, cuapi.CU_RESOURCE_TYPE_MIPMAPPED_ARRAY, offset); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// bind maps on a stream of its own and waits, so that any stream can then use the array.
func (p *ArrayPool) bind(array object, handle uintptr, kind uint32, offset int) error {
	info := cuapi.CUarrayMapInfo{
		ResourceType:     kind,
		MemOperationType: cuapi.CU_MEM_OPERATION_TYPE_MAP,
		MemHandleType:    cuapi.CU_MEM_HANDLE_TYPE_GENERIC,
		Offset:           uint64(offset),
		DeviceBitMask:    1 << p.ctx.device.handle,
	}
	*info.Resource.Array() = handle
	*info.MemHandle.MemHandle() = p.handle
	return array.do(func(api *cuapi.Driver) error {
		var stream uintptr
		if err := check(api.CuStreamCreate(&stream, cuapi.CU_STREAM_NON_BLOCKING)); err != nil {
			return err
		}
		defer api.CuStreamDestroy(stream)
		if err := check(api.CuMemMapArrayAsync(&info, 1, stream)); err != nil {
			return err
		}
		return check(api.CuStreamSynchronize(stream))
	})
}
