package cu

import (
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// A Surface lets a kernel read and write the texels of an array, which is its parent. As a
// kernel argument it is a cudaSurfaceObject_t.
type Surface struct {
	object
	handle uint64
}

// NewSurface makes a surface object over the array.
func (a *Array) NewSurface() (*Surface, error) {
	if !a.desc.Surface {
		return nil, errs.Invalid("cu: the array was made without ArrayDesc.Surface")
	}
	obj, handle, err := newChild(a.object, "surface", func(api *cuapi.Driver, handle *uint64) error {
		return check(api.CuSurfObjectCreate(handle, a.resource()))
	}, (*cuapi.Driver).CuSurfObjectDestroy)
	if err != nil {
		return nil, err
	}
	return &Surface{obj, handle}, nil
}

// Handle returns the CUsurfObject.
func (s *Surface) Handle() uint64 { return life.IfOpen(s.life, s.handle) }

func (a *Array) resource() *cuapi.CUDA_RESOURCE_DESC {
	resource := &cuapi.CUDA_RESOURCE_DESC{ResType: cuapi.CU_RESOURCE_TYPE_ARRAY}
	resource.Res.Array().HArray = a.handle
	return resource
}
