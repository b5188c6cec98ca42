package cu

import (
	"cmp"
	"errors"
	"math"
	"math/bits"

	"github.com/vkcuda/vkcuda/internal/cuapi"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/life"
)

// Format is the type of one channel of an array's texels, a CUarray_format.
type Format uint32

// The channel types.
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

var channelBytes = map[Format]int{
	FormatUint8: 1, FormatInt8: 1,
	FormatUint16: 2, FormatInt16: 2, FormatFloat16: 2,
	FormatUint32: 4, FormatInt32: 4, FormatFloat32: 4,
}

// ArrayDesc describes a 2D array, or level 0 of a mipmapped one.
type ArrayDesc struct {
	Width, Height int
	Format        Format
	// Channels is 1, 2 or 4.
	Channels int
	// Surface allows surface objects.
	Surface bool
	// ColorAttachment must be set for imported memory that Vulkan may render into.
	ColorAttachment bool
}

func (d ArrayDesc) rowBytes() int { return d.Width * d.Channels * channelBytes[d.Format] }

func (d ArrayDesc) check(maxWidth, maxHeight, levels int) error {
	if channelBytes[d.Format] == 0 {
		return errs.Invalid("cu: ArrayDesc.Format is %d, which is none of the Format constants", d.Format)
	}
	if d.Channels != 1 && d.Channels != 2 && d.Channels != 4 {
		return errs.Invalid("cu: ArrayDesc.Channels is %d; it must be 1, 2 or 4", d.Channels)
	}
	return cmp.Or(
		errs.Range("cu: ArrayDesc.Width", d.Width, 1, maxWidth),
		errs.Range("cu: ArrayDesc.Height", d.Height, 1, maxHeight),
		errs.Range("cu: levels", levels, 1, bits.Len(uint(max(d.Width, d.Height)))),
	)
}

// raw leaves Depth at 0, which is what makes an array 2D.
func (d ArrayDesc) raw() *cuapi.CUDA_ARRAY3D_DESCRIPTOR {
	return &cuapi.CUDA_ARRAY3D_DESCRIPTOR{
		Width: uint64(d.Width), Height: uint64(d.Height), Format: uint32(d.Format), NumChannels: uint32(d.Channels),
		Flags: flag(d.Surface, cuapi.CUDA_ARRAY3D_SURFACE_LDST) | flag(d.ColorAttachment, cuapi.CUDA_ARRAY3D_COLOR_ATTACHMENT),
	}
}

func flag(set bool, bit uint32) uint32 {
	if set {
		return bit
	}
	return 0
}

// An Array holds texels in the GPU's own layout. Kernels reach it through a [Surface] or a [Texture].
type Array struct {
	object
	handle uintptr
	desc   ArrayDesc
}

// NewArray allocates an array. Its contents are undefined.
func (c *Context) NewArray(desc ArrayDesc) (*Array, error) {
	if err := desc.check(math.MaxInt32, math.MaxInt32, 1); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(c.object, "array", func(api *cuapi.Driver, handle *uintptr) error {
		return check(api.CuArray3DCreate(handle, desc.raw()))
	}, (*cuapi.Driver).CuArrayDestroy)
	if err != nil {
		return nil, err
	}
	return &Array{obj, handle, desc}, nil
}

// Handle returns the CUarray.
func (a *Array) Handle() uintptr { return life.IfOpen(a.life, a.handle) }

// Desc returns the array's size and format.
func (a *Array) Desc() ArrayDesc { return a.desc }

// A MipmappedArray is a chain of arrays, each half the size of the one before.
type MipmappedArray struct {
	object
	handle uintptr
	levels []*Array
}

// NewMipmappedArray allocates a mipmapped array. Its contents are undefined.
func (c *Context) NewMipmappedArray(desc ArrayDesc, levels int) (*MipmappedArray, error) {
	return newMipmappedArray(c.object, desc, levels, func(api *cuapi.Driver, handle *uintptr) error {
		return check(api.CuMipmappedArrayCreate(handle, desc.raw(), uint32(levels)))
	})
}

func newMipmappedArray(parent object, desc ArrayDesc, levels int, create func(*cuapi.Driver, *uintptr) error) (*MipmappedArray, error) {
	if err := desc.check(parent.ctx.device.MaxMipmappedWidth, parent.ctx.device.MaxMipmappedHeight, levels); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(parent, "mipmapped array", create, (*cuapi.Driver).CuMipmappedArrayDestroy)
	if err != nil {
		return nil, err
	}
	m := &MipmappedArray{object: obj, handle: handle}
	for level := range uint32(levels) {
		array := &Array{desc: desc}
		array.object, array.handle, err = newChild(obj, "array", func(api *cuapi.Driver, array *uintptr) error {
			return check(api.CuMipmappedArrayGetLevel(array, handle, level))
		}, nil)
		if err != nil {
			return nil, errors.Join(err, m.Close())
		}
		m.levels = append(m.levels, array)
		desc.Width, desc.Height = max(desc.Width/2, 1), max(desc.Height/2, 1)
	}
	return m, nil
}

// Handle returns the CUmipmappedArray.
func (m *MipmappedArray) Handle() uintptr { return life.IfOpen(m.life, m.handle) }

// Levels returns the number of levels.
func (m *MipmappedArray) Levels() int { return len(m.levels) }

// Level returns one level, which the mipmapped array owns: do not close it.
func (m *MipmappedArray) Level(level int) (*Array, error) {
	if err := m.life.Enter(); err != nil {
		return nil, err
	}
	defer m.life.Leave()
	if err := errs.Range("cu: level", level, 0, len(m.levels)-1); err != nil {
		return nil, err
	}
	return m.levels[level], nil
}
