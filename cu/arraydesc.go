package cu

import (
	"cmp"
	"math/bits"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// ArrayDesc describes an array, or level 0 of a mipmapped one.
type ArrayDesc struct {
	// Height is 0 for a 1D array, and Depth is 0 for all but a 3D one.
	Width, Height, Depth int
	// Layers, if not 0, makes a 1D, 2D or cube array layered. It counts a cube's faces.
	Layers int
	// Cube gives the array six square faces, or Layers of them.
	Cube   bool
	Format Format
	// Channels is 1, 2 or 4.
	Channels int
	// Surface allows surface objects.
	Surface bool
	// ColorAttachment must be set for imported memory that Vulkan may render colour into. Other
	// arrays ignore it.
	ColorAttachment bool
}

const cubeFaces = 6

// Level returns the description of a mip level.
func (d ArrayDesc) Level(level int) ArrayDesc {
	shrink := func(size int) int {
		if size <= 0 { // The array does not have this dimension.
			return size
		}
		return max(size>>max(level, 0), 1)
	}
	d.Width = shrink(d.Width)
	d.Height = shrink(d.Height)
	d.Depth = shrink(d.Depth)
	return d
}

// Bytes returns the size of the texels without padding, as copies count it. A row of a compressed
// format is a row of blocks.
func (d ArrayDesc) Bytes() int { return d.rowBytes() * d.rows() * d.slices() }

// vulkanLevels returns the levels that an array needs to match the layout of a Vulkan image that
// has the given number. Vulkan spaces layers and faces for a full chain as soon as there are two.
func (d ArrayDesc) vulkanLevels(levels int) int {
	if levels > 1 && (d.Layers > 0 || d.Cube) {
		return d.maxLevels()
	}
	return levels
}

func (d ArrayDesc) element() element { return element{d.Format, d.Channels} }
func (d ArrayDesc) rowBytes() int    { return d.element().count(d.Width) * d.element().bytes() }
func (d ArrayDesc) rows() int        { return d.element().count(max(d.Height, 1)) }
func (d ArrayDesc) slices() int      { return max(d.rawDepth(), 1) }
func (d ArrayDesc) maxLevels() int   { return bits.Len(uint(max(d.Width, d.Height, d.Depth))) }

// rawDepth is CUDA's third extent, which also counts layers and faces.
func (d ArrayDesc) rawDepth() int {
	if d.Cube {
		return cmp.Or(d.Layers, cubeFaces)
	}
	return cmp.Or(d.Layers, d.Depth)
}

// checkMipmappedArray returns the reason why the device cannot have such an array, or nil.
func (d Device) checkMipmappedArray(desc ArrayDesc, levels int) error {
	if d.api == nil {
		return errUnlistedDevice
	}
	return cmp.Or(desc.check(d.limits, true), errs.Range("cu: levels", levels, 1, desc.maxLevels()))
}

// check returns the reason why a device with these limits cannot have such an array, or nil.
func (d ArrayDesc) check(l *limits, mipmapped bool) error {
	switch {
	case d.Depth != 0 && (d.Height == 0 || d.Layers != 0 || d.Cube):
		return errs.Invalid("cu: ArrayDesc.Depth is %d, but a 3D array has a Height, and neither Layers nor Cube",
			d.Depth)
	case d.Cube && (d.Width != d.Height || d.Layers%cubeFaces != 0):
		return errs.Invalid("cu: ArrayDesc.Cube needs square faces and Layers in sixes, not %dx%d and %d",
			d.Width, d.Height, d.Layers)
	case d.Format.Compressed() && d.Height == 0:
		return errs.Invalid("cu: ArrayDesc.Format is %v, which a 1D array cannot have", d.Format)
	}
	limit := l.forArray(d, mipmapped)
	return cmp.Or(
		d.element().check("ArrayDesc"),
		d.Format.checkDriver("ArrayDesc", l.driverVersion),
		errs.Range("cu: ArrayDesc.Width", d.Width, 1, limit.width),
		errs.Range("cu: ArrayDesc.Height", d.Height, 0, limit.height),
		errs.Range("cu: ArrayDesc.Depth", d.Depth, 0, limit.depth),
		errs.Range("cu: ArrayDesc.Layers", d.Layers, 0, limit.layers),
	)
}

// raw translates the description, and adds the given flags to those that it implies.
func (d ArrayDesc) raw(flags uint32) *cuapi.CUDA_ARRAY3D_DESCRIPTOR {
	flags |= flag(d.Layers > 0, cuapi.CUDA_ARRAY3D_LAYERED)
	flags |= flag(d.Cube, cuapi.CUDA_ARRAY3D_CUBEMAP)
	flags |= flag(d.Surface, cuapi.CUDA_ARRAY3D_SURFACE_LDST)
	return &cuapi.CUDA_ARRAY3D_DESCRIPTOR{
		Width: uint64(d.Width), Height: uint64(d.Height), Depth: uint64(d.rawDepth()),
		Format: uint32(d.Format), NumChannels: d.element().rawChannels(), Flags: flags,
	}
}

// flag returns bit if set is true, and otherwise 0.
func flag(set bool, bit uint32) uint32 {
	if set {
		return bit
	}
	return 0
}
