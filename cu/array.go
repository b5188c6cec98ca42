package cu

import (
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// An Array holds texels in the GPU's own layout. Kernels reach it through a [Surface] or a [Texture].
type Array struct {
	object
	handle uintptr
	desc   ArrayDesc
	// isLevel says that a MipmappedArray owns the array.
	isLevel bool
}

// NewArray allocates an array. Its contents are undefined.
func (c *Context) NewArray(desc ArrayDesc) (*Array, error) { return newArray(c.object, desc, 0) }

func newArray(parent object, desc ArrayDesc, flags uint32) (*Array, error) {
	if err := desc.check(parent.ctx.device.limits, false); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(parent, "array", func(api *cuapi.Driver, handle *uintptr) error {
		return check(api.CuArray3DCreate(handle, desc.raw(flags)))
	}, (*cuapi.Driver).CuArrayDestroy)
	if err != nil {
		return nil, err
	}
	return &Array{object: obj, handle: handle, desc: desc}, nil
}

// Close frees the array. For a level of a [MipmappedArray] it does nothing.
func (a *Array) Close() error {
	if a.isLevel {
		return nil
	}
	return a.object.Close()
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
	return createMipmappedArray(c.object, desc, levels, 0)
}

// createMipmappedArray is newMipmappedArray for an array that is not mapped from imported memory.
func createMipmappedArray(parent object, desc ArrayDesc, levels int, flags uint32) (*MipmappedArray, error) {
	return newMipmappedArray(parent, desc, levels, func(api *cuapi.Driver, handle *uintptr) error {
		return check(api.CuMipmappedArrayCreate(handle, desc.raw(flags), uint32(levels)))
	})
}

// newMipmappedArray checks the description, makes the handle with create, and wraps each of its levels.
func newMipmappedArray(
	parent object, desc ArrayDesc, levels int, create constructor[uintptr],
) (*MipmappedArray, error) {
	if err := parent.ctx.device.checkMipmappedArray(desc, levels); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(parent, "mipmapped array", create, (*cuapi.Driver).CuMipmappedArrayDestroy)
	if err != nil {
		return nil, err
	}
	m := &MipmappedArray{object: obj, handle: handle}
	for level := range uint32(levels) {
		array := &Array{desc: desc.Level(int(level)), isLevel: true}
		array.object, array.handle, err = newChild(obj, "array", func(api *cuapi.Driver, array *uintptr) error {
			return check(api.CuMipmappedArrayGetLevel(array, handle, level))
		}, nil)
		if err != nil {
			return nil, errors.Join(err, m.Close())
		}
		m.levels = append(m.levels, array)
	}
	return m, nil
}

// Handle returns the CUmipmappedArray.
func (m *MipmappedArray) Handle() uintptr { return life.IfOpen(m.life, m.handle) }

// Levels returns the number of levels.
func (m *MipmappedArray) Levels() int { return len(m.levels) }

// Level returns one level, which the mipmapped array owns.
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
