//go:build linux

package standin

import (
	"cmp"

	"github.com/vkcuda/vkcuda/internal/cuapi"
	"github.com/vkcuda/vkcuda/internal/intercept"
)

// A Plane is one level of an array, in rows that are Pitch bytes apart.
type Plane struct {
	Bytes                []byte
	Width, Height, Pitch int
}

type array struct {
	levels  []Plane
	handles []uintptr // of the levels, once asked for
	storage *memory
	owner   *object // for a level, its mipmapped array
}

func (a *array) release() {
	if a.storage != nil {
		a.storage.release()
	}
}

// view is a surface or texture object.
type view struct{ levels []Plane }

var channelBytes = map[uint32]int{
	cuapi.CU_AD_FORMAT_UNSIGNED_INT8: 1, cuapi.CU_AD_FORMAT_SIGNED_INT8: 1,
	cuapi.CU_AD_FORMAT_UNSIGNED_INT16: 2, cuapi.CU_AD_FORMAT_SIGNED_INT16: 2, cuapi.CU_AD_FORMAT_HALF: 2,
}

// newArray lays levels out as lavapipe does: whole 4x4 blocks, and rows aligned to 64 bytes.
// If bytes is nil it allocates them.
func newArray(desc *cuapi.CUDA_ARRAY3D_DESCRIPTOR, levels int, bytes []byte) *array {
	align := func(n, to int) int { return (n + to - 1) / to * to }
	texel := cmp.Or(channelBytes[desc.Format], 4) * int(desc.NumChannels)
	a := &array{handles: make([]uintptr, levels)}
	total := 0
	for level := range levels {
		width, height := max(int(desc.Width)>>level, 1), max(int(desc.Height)>>level, 1)
		a.levels = append(a.levels, Plane{Width: width, Height: height, Pitch: align(align(width, 4)*texel, 64)})
		total += a.levels[level].Pitch * align(height, 4)
	}
	if bytes == nil {
		a.storage = allocate(total)
		bytes = a.storage.bytes
	}
	for i, plane := range a.levels {
		size := plane.Pitch * align(plane.Height, 4)
		a.levels[i].Bytes, bytes = bytes[:size:size], bytes[size:]
	}
	return a
}

func (d *driver) arrayFunctions() map[string]function {
	descriptor := intercept.Ptr[cuapi.CUDA_ARRAY3D_DESCRIPTOR]
	newView := func(a args) uintptr {
		handle := intercept.Ptr[cuapi.CUDA_RESOURCE_DESC](a[1]).Res.Array().HArray
		return put(a[0], d.add(view{get[*array](d, handle).levels}, d.storageOf(handle)))
	}
	return map[string]function{
		"cuArray3DCreate":        func(a args) uintptr { return put(a[0], d.add(newArray(descriptor(a[1]), 1, nil), nil)) },
		"cuMipmappedArrayCreate": func(a args) uintptr { return put(a[0], d.add(newArray(descriptor(a[1]), int(a[2]), nil), nil)) },
		"cuExternalMemoryGetMappedMipmappedArray": func(a args) uintptr {
			desc := intercept.Ptr[cuapi.CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC](a[2])
			bytes := get[*external](d, a[1]).bytes[desc.Offset:]
			return put(a[0], d.add(newArray(&desc.ArrayDesc, int(desc.NumLevels), bytes), d.objects[a[1]]))
		},
		"cuMipmappedArrayGetLevel": func(a args) uintptr {
			whole, level := get[*array](d, a[1]), a[2]
			if whole.handles[level] == 0 {
				whole.handles[level] = d.add(&array{levels: whole.levels[level : level+1], owner: d.objects[a[1]]}, nil)
			}
			return put(a[0], whole.handles[level])
		},
		"cuMipmappedArrayDestroy": func(a args) uintptr {
			for _, level := range get[*array](d, a[0]).handles {
				delete(d.objects, level)
			}
			return d.destroy(a)
		},
		"cuArrayDestroy":    d.destroy,
		"cuTexObjectCreate": newView, "cuSurfObjectCreate": newView, "cuTexObjectDestroy": d.destroy, "cuSurfObjectDestroy": d.destroy,
		"cuMemcpy3DAsync": d.copyArray,
	}
}

func (d *driver) storageOf(handle uintptr) *object {
	return cmp.Or(get[*array](d, handle).owner, d.objects[handle])
}

func (d *driver) copyArray(a args) uintptr {
	c := intercept.Ptr[cuapi.CUDA_MEMCPY3D](a[0])
	width, height := int(c.WidthInBytes), int(c.Height)
	end := func(handle, linear uintptr, pitch uint64) Plane {
		if handle != 0 {
			return get[*array](d, handle).levels[0]
		}
		return Plane{Bytes: bytesAt(linear, int(pitch)*(height-1)+width), Pitch: int(pitch)}
	}
	dst := end(c.DstArray, uintptr(c.DstHost)+uintptr(c.DstDevice), c.DstPitch)
	src := end(c.SrcArray, uintptr(c.SrcHost)+uintptr(c.SrcDevice), c.SrcPitch)
	return d.queue(a[1], func() {
		for y := range height {
			copy(dst.Bytes[y*dst.Pitch:][:width], src.Bytes[y*src.Pitch:])
		}
	}, d.storageOf(c.DstArray+c.SrcArray))
}
