package cu

import (
	"fmt"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// Format says how texels are stored, a CUarray_format.
type Format uint32

// The types of one channel, of which a texel has 1, 2 or 4.
const (
	FormatUint8   Format = cuapi.CU_AD_FORMAT_UNSIGNED_INT8
	FormatUint16  Format = cuapi.CU_AD_FORMAT_UNSIGNED_INT16
	FormatUint32  Format = cuapi.CU_AD_FORMAT_UNSIGNED_INT32
	FormatInt8    Format = cuapi.CU_AD_FORMAT_SIGNED_INT8
	FormatInt16   Format = cuapi.CU_AD_FORMAT_SIGNED_INT16
	FormatInt32   Format = cuapi.CU_AD_FORMAT_SIGNED_INT32
	FormatFloat16 Format = cuapi.CU_AD_FORMAT_HALF
	FormatFloat32 Format = cuapi.CU_AD_FORMAT_FLOAT
)

// The formats that fix their own channels, for which Channels may be left 0.
const (
	// FormatUnorm1010102 packs four channels into 32 bits, the first in the lowest. It needs a driver with
	// CUDA 12.7 or later.
	FormatUnorm1010102 Format = cuapi.CU_AD_FORMAT_UNORM_INT_101010_2

	FormatBC1        Format = cuapi.CU_AD_FORMAT_BC1_UNORM
	FormatBC1Srgb    Format = cuapi.CU_AD_FORMAT_BC1_UNORM_SRGB
	FormatBC2        Format = cuapi.CU_AD_FORMAT_BC2_UNORM
	FormatBC2Srgb    Format = cuapi.CU_AD_FORMAT_BC2_UNORM_SRGB
	FormatBC3        Format = cuapi.CU_AD_FORMAT_BC3_UNORM
	FormatBC3Srgb    Format = cuapi.CU_AD_FORMAT_BC3_UNORM_SRGB
	FormatBC4        Format = cuapi.CU_AD_FORMAT_BC4_UNORM
	FormatBC4Snorm   Format = cuapi.CU_AD_FORMAT_BC4_SNORM
	FormatBC5        Format = cuapi.CU_AD_FORMAT_BC5_UNORM
	FormatBC5Snorm   Format = cuapi.CU_AD_FORMAT_BC5_SNORM
	FormatBC6H       Format = cuapi.CU_AD_FORMAT_BC6H_UF16
	FormatBC6HSfloat Format = cuapi.CU_AD_FORMAT_BC6H_SF16
	FormatBC7        Format = cuapi.CU_AD_FORMAT_BC7_UNORM
	FormatBC7Srgb    Format = cuapi.CU_AD_FORMAT_BC7_UNORM_SRGB
)

// A formatKind is what a texture can make of a format.
type formatKind int

const (
	// kindFloat always gives floats.
	kindFloat formatKind = iota
	// kindScalable holds integers, which a texture gives as they are or scaled to floats.
	kindScalable
	// kindInteger holds integers that are too wide to be scaled.
	kindInteger
	// kindBlock and kindBlockSRGB are compressed, and give floats.
	kindBlock
	kindBlockSRGB
)

type formatInfo struct {
	name string
	kind formatKind
	// bytes is the size of a channel or, if channels is not 0, of a whole texel or block.
	bytes, channels int
	// view is the CUresourceViewFormat, or 0. Those for 2 and 4 channels follow that for 1.
	view uint32
}

var formats = map[Format]formatInfo{
	FormatUint8:        {"Uint8", kindScalable, 1, 0, cuapi.CU_RES_VIEW_FORMAT_UINT_1X8},
	FormatUint16:       {"Uint16", kindScalable, 2, 0, cuapi.CU_RES_VIEW_FORMAT_UINT_1X16},
	FormatUint32:       {"Uint32", kindInteger, 4, 0, cuapi.CU_RES_VIEW_FORMAT_UINT_1X32},
	FormatInt8:         {"Int8", kindScalable, 1, 0, cuapi.CU_RES_VIEW_FORMAT_SINT_1X8},
	FormatInt16:        {"Int16", kindScalable, 2, 0, cuapi.CU_RES_VIEW_FORMAT_SINT_1X16},
	FormatInt32:        {"Int32", kindInteger, 4, 0, cuapi.CU_RES_VIEW_FORMAT_SINT_1X32},
	FormatFloat16:      {"Float16", kindFloat, 2, 0, cuapi.CU_RES_VIEW_FORMAT_FLOAT_1X16},
	FormatFloat32:      {"Float32", kindFloat, 4, 0, cuapi.CU_RES_VIEW_FORMAT_FLOAT_1X32},
	FormatUnorm1010102: {"Unorm1010102", kindFloat, 4, 4, 0},
	FormatBC1:          {"BC1", kindBlock, 8, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC1},
	FormatBC1Srgb:      {"BC1SRGB", kindBlockSRGB, 8, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC1},
	FormatBC2:          {"BC2", kindBlock, 16, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC2},
	FormatBC2Srgb:      {"BC2SRGB", kindBlockSRGB, 16, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC2},
	FormatBC3:          {"BC3", kindBlock, 16, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC3},
	FormatBC3Srgb:      {"BC3SRGB", kindBlockSRGB, 16, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC3},
	FormatBC4:          {"BC4", kindBlock, 8, 1, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC4},
	FormatBC4Snorm:     {"BC4Signed", kindBlock, 8, 1, cuapi.CU_RES_VIEW_FORMAT_SIGNED_BC4},
	FormatBC5:          {"BC5", kindBlock, 16, 2, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC5},
	FormatBC5Snorm:     {"BC5Signed", kindBlock, 16, 2, cuapi.CU_RES_VIEW_FORMAT_SIGNED_BC5},
	FormatBC6H:         {"BC6H", kindBlock, 16, 3, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC6H},
	FormatBC6HSfloat:   {"BC6HSigned", kindBlock, 16, 3, cuapi.CU_RES_VIEW_FORMAT_SIGNED_BC6H},
	FormatBC7:          {"BC7", kindBlock, 16, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC7},
	FormatBC7Srgb:      {"BC7SRGB", kindBlockSRGB, 16, 4, cuapi.CU_RES_VIEW_FORMAT_UNSIGNED_BC7},
}

// String returns the constant's name, less its prefix.
func (f Format) String() string {
	if info, ok := formats[f]; ok {
		return info.name
	}
	return fmt.Sprintf("CUarray_format %d", uint32(f))
}

// blockSide is the width and height of a compressed block, in texels.
const blockSide = 4

// Compressed reports whether the format stores blocks of 4x4 texels.
func (f Format) Compressed() bool {
	kind := formats[f].kind
	return kind == kindBlock || kind == kindBlockSRGB
}

// checkDriver refuses a format that is newer than the driver, which would only call it an invalid value. owner
// names the struct whose Format field it is.
func (f Format) checkDriver(owner string, driverVersion int) error {
	var needed, release int
	switch {
	case f == FormatUnorm1010102:
		needed, release = 12070, 565
	case f.Compressed():
		needed, release = 11050, 495
	}
	if driverVersion >= needed {
		return nil
	}
	return errs.New(ErrNotSupported, "cu: %s.Format is %v, which needs CUDA %s (driver %d); this driver has CUDA %s",
		owner, f, versionName(needed), release, versionName(driverVersion))
}

// versionName turns a CUDA version such as 12040 into "12.4".
func versionName(version int) string { return fmt.Sprintf("%d.%d", version/1000, version%1000/10) }

// An element is a texel, or a block of a compressed format.
type element struct {
	format   Format
	channels int
}

// check refuses an unknown format, and channels that it cannot have. owner names the struct that they came from.
func (e element) check(owner string) error {
	info, known := formats[e.format]
	switch {
	case !known:
		return errs.Invalid("cu: %s.Format is %d, which is none of the Format constants", owner, uint32(e.format))
	case info.channels == 0 && e.channels != 1 && e.channels != 2 && e.channels != 4:
		return errs.Invalid("cu: %s.Channels is %d; it must be 1, 2 or 4", owner, e.channels)
	case info.channels != 0 && e.channels != 0 && e.channels != info.channels:
		return errs.Invalid("cu: %s.Channels is %d, but %v has %d", owner, e.channels, e.format, info.channels)
	}
	return nil
}

func (e element) rawChannels() uint32 { return uint32(max(e.channels, formats[e.format].channels)) }

func (e element) bytes() int {
	info := formats[e.format]
	if info.channels != 0 {
		return info.bytes
	}
	return info.bytes * e.channels
}

// count returns how many elements cover a run of texels.
func (e element) count(texels int) int {
	if e.format.Compressed() {
		return (texels + blockSide - 1) / blockSide
	}
	return texels
}
