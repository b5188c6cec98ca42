package cu

import (
	"cmp"

	"github.com/vkcuda/vkcuda/internal/cuapi"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/life"
)

// AddressMode says what a texture gives beyond its edges.
type AddressMode int

// The address modes. AddressBorder gives zero.
const (
	AddressClamp AddressMode = iota
	AddressWrap
	AddressMirror
	AddressBorder
)

var addressModes = [...]uint32{
	AddressClamp: cuapi.CU_TR_ADDRESS_MODE_CLAMP, AddressWrap: cuapi.CU_TR_ADDRESS_MODE_WRAP,
	AddressMirror: cuapi.CU_TR_ADDRESS_MODE_MIRROR, AddressBorder: cuapi.CU_TR_ADDRESS_MODE_BORDER,
}

// Filter says what a texture gives between texels or between levels.
type Filter int

// The filters.
const (
	FilterNearest Filter = cuapi.CU_TR_FILTER_MODE_POINT
	FilterLinear  Filter = cuapi.CU_TR_FILTER_MODE_LINEAR
)

// TextureDesc says how a kernel samples a texture. The zero value takes the nearest texel,
// clamps at the edges, and has coordinates from 0 to 1, as a Vulkan sampler does.
type TextureDesc struct {
	AddressU, AddressV AddressMode
	// Filter applies within a level, MipFilter between levels.
	Filter, MipFilter Filter
	// TexelCoordinates makes coordinates count texels. It rules out mipmapped arrays,
	// AddressWrap and AddressMirror.
	TexelCoordinates bool
	// Integers gives 8 and 16-bit channels as they are, not scaled to floats up to 1.
	Integers bool
	// SRGB turns 8-bit sRGB colour into linear values.
	SRGB bool
}

func (d TextureDesc) check(format Format) error {
	integers := format == FormatUint32 || format == FormatInt32 || d.Integers && format != FormatFloat16 && format != FormatFloat32
	repeats := func(mode AddressMode) bool { return mode == AddressWrap || mode == AddressMirror }
	switch {
	case integers && (d.Filter == FilterLinear || d.MipFilter == FilterLinear):
		return errs.Invalid("cu: TextureDesc has FilterLinear, but a texture that gives integers cannot be filtered")
	case d.TexelCoordinates && (repeats(d.AddressU) || repeats(d.AddressV)):
		return errs.Invalid("cu: TextureDesc.TexelCoordinates needs AddressClamp or AddressBorder")
	case d.SRGB && (format != FormatUint8 || d.Integers):
		return errs.Invalid("cu: TextureDesc.SRGB needs 8-bit channels that are read as floats")
	}
	return cmp.Or(
		errs.Range("cu: TextureDesc.AddressU", int(d.AddressU), 0, len(addressModes)-1),
		errs.Range("cu: TextureDesc.AddressV", int(d.AddressV), 0, len(addressModes)-1),
		errs.Range("cu: TextureDesc.Filter", int(d.Filter), int(FilterNearest), int(FilterLinear)),
		errs.Range("cu: TextureDesc.MipFilter", int(d.MipFilter), int(FilterNearest), int(FilterLinear)),
	)
}

func (d TextureDesc) raw(levels int) *cuapi.CUDA_TEXTURE_DESC {
	return &cuapi.CUDA_TEXTURE_DESC{
		AddressMode: [3]uint32{addressModes[d.AddressU], addressModes[d.AddressV], addressModes[AddressClamp]},
		FilterMode:  uint32(d.Filter), MipmapFilterMode: uint32(d.MipFilter),
		MaxMipmapLevelClamp: float32(levels - 1),
		// The optimisation would blend two levels over only a part of the way between them.
		Flags: cuapi.CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION |
			flag(!d.TexelCoordinates, cuapi.CU_TRSF_NORMALIZED_COORDINATES) |
			flag(d.Integers, cuapi.CU_TRSF_READ_AS_INTEGER) | flag(d.SRGB, cuapi.CU_TRSF_SRGB),
	}
}

// A Texture lets a kernel sample an array, which is its parent. As a kernel argument it is a
// cudaTextureObject_t.
type Texture struct {
	object
	handle uint64
}

// NewTexture makes a texture object over the array.
func (a *Array) NewTexture(desc TextureDesc) (*Texture, error) {
	return newTexture(a.object, a.resource(), desc, a.desc.Format, 1)
}

// NewTexture makes a texture object over all the levels.
func (m *MipmappedArray) NewTexture(desc TextureDesc) (*Texture, error) {
	if desc.TexelCoordinates {
		return nil, errs.Invalid("cu: TextureDesc.TexelCoordinates cannot span mip levels; make the texture from one level")
	}
	resource := &cuapi.CUDA_RESOURCE_DESC{ResType: cuapi.CU_RESOURCE_TYPE_MIPMAPPED_ARRAY}
	resource.Res.Mipmap().HMipmappedArray = m.handle
	return newTexture(m.object, resource, desc, m.levels[0].desc.Format, len(m.levels))
}

func newTexture(parent object, resource *cuapi.CUDA_RESOURCE_DESC, desc TextureDesc, format Format, levels int) (*Texture, error) {
	if err := desc.check(format); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(parent, "texture", func(api *cuapi.Driver, handle *uint64) error {
		return check(api.CuTexObjectCreate(handle, resource, desc.raw(levels), nil))
	}, (*cuapi.Driver).CuTexObjectDestroy)
	if err != nil {
		return nil, err
	}
	return &Texture{obj, handle}, nil
}

// Handle returns the CUtexObject.
func (t *Texture) Handle() uint64 { return life.IfOpen(t.life, t.handle) }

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
