package cu

import (
	"cmp"
	"math"
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// AddressMode says what a texture gives beyond its edges.
type AddressMode int

// The address modes. AddressBorder gives [TextureDesc.BorderColor].
const (
	AddressClamp AddressMode = iota
	AddressWrap
	AddressMirror
	AddressBorder
)

// raw returns the CUaddress_mode.
func (m AddressMode) raw() uint32 {
	switch m {
	case AddressWrap:
		return cuapi.CU_TR_ADDRESS_MODE_WRAP
	case AddressMirror:
		return cuapi.CU_TR_ADDRESS_MODE_MIRROR
	case AddressBorder:
		return cuapi.CU_TR_ADDRESS_MODE_BORDER
	}
	return cuapi.CU_TR_ADDRESS_MODE_CLAMP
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
	AddressU, AddressV, AddressW AddressMode
	// BorderColor holds whole numbers for a texture that gives integers.
	BorderColor [4]float32
	// Filter applies within a level, MipFilter between levels.
	Filter, MipFilter Filter
	// MaxAnisotropy, up to 16, applies where a kernel gives gradients; 0 means 1.
	MaxAnisotropy int
	// MipBias is added to the level of detail, which is then kept from MinLevel to MaxLevel.
	// A MaxLevel of 0 means the last level; for the first alone, use a [View].
	MipBias, MinLevel, MaxLevel float32
	// TexelCoordinates makes coordinates count texels. It rules out mipmapped arrays,
	// AddressWrap and AddressMirror.
	TexelCoordinates bool
	// Integers gives 8 and 16-bit channels as they are, not scaled to floats up to 1.
	Integers bool
	// SRGB turns 8-bit sRGB colour into linear values.
	SRGB bool
	// CubeSeams keeps filtering within one face of a cube. Vulkan's crosses the edges.
	CubeSeams bool
}

const maxAnisotropy = 16

func (d TextureDesc) givesIntegers(format Format) bool {
	kind := formats[format].kind
	return kind == kindInteger || kind == kindScalable && d.Integers
}

func (d TextureDesc) check(format Format) error {
	repeats := func(mode AddressMode) bool { return mode == AddressWrap || mode == AddressMirror }
	infinite := func(x float32) bool { return math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) }
	filtered := d.Filter == FilterLinear || d.MipFilter == FilterLinear || d.MaxAnisotropy > 1
	switch {
	case filtered && d.givesIntegers(format):
		return errs.Invalid(
			"cu: TextureDesc has FilterLinear or MaxAnisotropy, but a texture that gives integers cannot be filtered")
	case d.TexelCoordinates && (repeats(d.AddressU) || repeats(d.AddressV) || repeats(d.AddressW)):
		return errs.Invalid("cu: TextureDesc.TexelCoordinates needs AddressClamp or AddressBorder")
	case d.SRGB && formats[format].kind != kindBlockSRGB && (format != FormatUint8 || d.Integers):
		return errs.Invalid("cu: TextureDesc.SRGB needs 8-bit channels that are read as floats")
	case slices.ContainsFunc([]float32{d.MipBias, d.MinLevel, d.MaxLevel}, infinite):
		return errs.Invalid("cu: TextureDesc.MipBias, MinLevel and MaxLevel must be finite")
	case d.MinLevel < 0 || d.MaxLevel != 0 && d.MaxLevel < d.MinLevel:
		return errs.Invalid("cu: TextureDesc.MinLevel is %v; it must be from 0 to MaxLevel, which is %v",
			d.MinLevel, d.MaxLevel)
	}
	return cmp.Or(
		errs.Range("cu: TextureDesc.AddressU", int(d.AddressU), int(AddressClamp), int(AddressBorder)),
		errs.Range("cu: TextureDesc.AddressV", int(d.AddressV), int(AddressClamp), int(AddressBorder)),
		errs.Range("cu: TextureDesc.AddressW", int(d.AddressW), int(AddressClamp), int(AddressBorder)),
		errs.Range("cu: TextureDesc.Filter", int(d.Filter), int(FilterNearest), int(FilterLinear)),
		errs.Range("cu: TextureDesc.MipFilter", int(d.MipFilter), int(FilterNearest), int(FilterLinear)),
		errs.Range("cu: TextureDesc.MaxAnisotropy", d.MaxAnisotropy, 0, maxAnisotropy),
	)
}

func (d TextureDesc) raw(source textureSource) *cuapi.CUDA_TEXTURE_DESC {
	integers := d.givesIntegers(source.format)
	lastLevel := float32(source.levels - 1)
	if integers { // The GPU reads the bits of the border colour as it reads those of a texel.
		for i, value := range d.BorderColor {
			d.BorderColor[i] = math.Float32frombits(uint32(int64(value)))
		}
	}
	return &cuapi.CUDA_TEXTURE_DESC{
		AddressMode:         [3]uint32{d.AddressU.raw(), d.AddressV.raw(), d.AddressW.raw()},
		BorderColor:         d.BorderColor,
		FilterMode:          uint32(d.Filter),
		MipmapFilterMode:    uint32(d.MipFilter),
		MaxAnisotropy:       uint32(d.MaxAnisotropy),
		MipmapLevelBias:     d.MipBias,
		MinMipmapLevelClamp: min(d.MinLevel, lastLevel),
		MaxMipmapLevelClamp: min(cmp.Or(d.MaxLevel, lastLevel), lastLevel),
		// The optimisation would blend two levels over only a part of the way between them.
		Flags: cuapi.CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION |
			flag(!d.TexelCoordinates, cuapi.CU_TRSF_NORMALIZED_COORDINATES) |
			flag(integers, cuapi.CU_TRSF_READ_AS_INTEGER) |
			flag(d.SRGB || formats[source.format].kind == kindBlockSRGB, cuapi.CU_TRSF_SRGB) |
			flag(source.cube && !d.CubeSeams, cuapi.CU_TRSF_SEAMLESS_CUBEMAP),
	}
}
