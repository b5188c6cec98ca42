package cu

import (
	"cmp"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// A View is what a texture sees of an array. The zero value is all of it, as it is; the driver has
// no other view of a compressed or packed array.
type View struct {
	// Format and Channels read the texels as others of the same size, unless Format is 0. A
	// compressed Format reads each texel of 2 or 4 FormatUint32 channels as a block.
	Format   Format
	Channels int
	// FirstLevel becomes level 0 and FirstLayer layer 0. A count of 0 means the rest. Layers count
	// a cube's faces, and so come in sixes.
	FirstLevel, Levels int
	FirstLayer, Layers int
}

// apply narrows a texture's source, which is all of an array, to the view.
func (v View) apply(source *textureSource, array ArrayDesc) error {
	layers := max(array.Layers, 1)
	if array.Cube {
		layers = array.rawDepth()
	}
	v.Levels = cmp.Or(v.Levels, source.levels-v.FirstLevel)
	v.Layers = cmp.Or(v.Layers, layers-v.FirstLayer)
	if err := v.checkRanges(source.levels, layers, array.Cube); err != nil {
		return err
	}
	stored := array.element()
	seen := v.element(stored)
	if seen == stored && v.Levels == source.levels && v.Layers == layers {
		return nil
	}
	if err := checkReinterpretation(seen, stored); err != nil {
		return err
	}
	source.view = v.raw(array, seen)
	source.levels = v.Levels
	source.format = seen.format
	return nil
}

// checkRanges checks the levels and layers of a view, whose counts are filled in, against those of its array.
func (v View) checkRanges(levels, layers int, cube bool) error {
	layerUnit := 1
	if cube {
		layerUnit = cubeFaces
	}
	return cmp.Or(
		errs.Range("cu: View.FirstLevel", v.FirstLevel, 0, levels-1),
		errs.Range("cu: View.Levels", v.Levels, 1, levels-v.FirstLevel),
		errs.Range("cu: View.FirstLayer", v.FirstLayer, 0, layers-1),
		errs.Range("cu: View.Layers", v.Layers, 1, layers-v.FirstLayer),
		errs.Aligned("cu: View.FirstLayer", v.FirstLayer, layerUnit),
		errs.Aligned("cu: View.Layers", v.Layers, layerUnit),
	)
}

// element returns what the view sees in place of the stored element. That is stored itself if the view names no
// format, or names the same one in other words.
func (v View) element(stored element) element {
	seen := element{v.Format, v.Channels}
	sameAsStored := seen.format == stored.format && seen.rawChannels() == stored.rawChannels()
	if seen == (element{}) || sameAsStored {
		return stored
	}
	return seen
}

// raw translates a view that has been checked, and that sees the array's texels as seen.
func (v View) raw(array ArrayDesc, seen element) *cuapi.CUDA_RESOURCE_VIEW_DESC {
	raw := &cuapi.CUDA_RESOURCE_VIEW_DESC{
		// The driver refuses CU_RES_VIEW_FORMAT_NONE, so a view always names its format.
		Format: formats[seen.format].view,
		Width:  uint64(array.Width), Height: uint64(array.Height), Depth: uint64(array.rawDepth()),
		FirstMipmapLevel: uint32(v.FirstLevel), LastMipmapLevel: uint32(v.FirstLevel + v.Levels - 1),
	}
	if array.Layers > 0 {
		raw.FirstLayer = uint32(v.FirstLayer)
		raw.LastLayer = uint32(v.FirstLayer + v.Layers - 1)
	}
	if seen.format.Compressed() {
		raw.Width *= blockSide
		raw.Height *= blockSide
	} else {
		// The view formats for 1, 2 and 4 channels have consecutive numbers.
		raw.Format += uint32(seen.channels / 2)
	}
	return raw
}

// checkReinterpretation returns the reason why no view can see the stored element as seen, or nil.
func checkReinterpretation(seen, stored element) error {
	if err := seen.check("View"); err != nil {
		return err
	}
	switch {
	case formats[seen.format].view == 0:
		return errs.New(ErrNotSupported,
			"cu: CUDA has no views in the format %v, not even of some levels or layers", seen.format)
	case stored.format.Compressed():
		return errs.New(ErrNotSupported,
			"cu: CUDA has no views of an array of %v, not even of some levels or layers", stored.format)
	case seen.bytes() != stored.bytes():
		return errs.Invalid("cu: View.Format has texels of %d bytes, but the array's have %d",
			seen.bytes(), stored.bytes())
	case seen.format.Compressed() && stored.format != FormatUint32:
		return errs.Invalid("cu: View.Format is %v, which needs an array of Uint32 channels, not %v",
			seen.format, stored.format)
	}
	return nil
}

// A MemoryView is what a texture sees of linear memory.
type MemoryView struct {
	// Offset is where the texels start, in bytes. CUDA wants that address aligned, mostly to 512.
	Offset   int
	Format   Format
	Channels int
	// With a Height of 0, a kernel fetches Width texels by index, with tex1Dfetch. Otherwise it
	// samples a 2D texture whose rows are Pitch bytes apart, mostly a multiple of 32.
	Width, Height, Pitch int
}

func (v MemoryView) element() element { return element{v.Format, v.Channels} }
func (v MemoryView) rowBytes() int    { return v.Width * v.element().bytes() }

// bytes returns the distance from the view's first byte to its end.
func (v MemoryView) bytes() int { return max(v.Height-1, 0)*v.Pitch + v.rowBytes() }

// check returns the reason why no texture can have this view of the memory, or nil.
func (v MemoryView) check(m *Memory) error {
	if v.Format.Compressed() {
		return errs.New(ErrNotSupported, "cu: MemoryView.Format is %v, which only arrays can have", v.Format)
	}
	l := m.ctx.device.limits
	err := cmp.Or(
		v.element().check("MemoryView"),
		v.Format.checkDriver("MemoryView", l.driverVersion),
		errs.Range("cu: MemoryView.Offset", v.Offset, 0, m.size-1),
	)
	if err != nil {
		return err
	}
	if misaligned := int(m.ptr.Add(v.Offset)) % max(l.textureAlignment, 1); misaligned != 0 {
		return errs.Invalid("cu: the texels start %d bytes past a multiple of %d, which a texture's address must be",
			misaligned, l.textureAlignment)
	}
	return cmp.Or(
		v.checkExtent(l),
		errs.Range("cu: the MemoryView's length in bytes", v.bytes(), 1, m.size-v.Offset),
	)
}

func (v MemoryView) checkExtent(l *limits) error {
	if v.Height == 0 {
		return errs.Range("cu: MemoryView.Width", v.Width, 1, l.linear.width)
	}
	return cmp.Or(
		errs.Range("cu: MemoryView.Width", v.Width, 1, l.pitched.width),
		errs.Range("cu: MemoryView.Height", v.Height, 1, l.pitched.height),
		errs.Range("cu: MemoryView.Pitch", v.Pitch, v.rowBytes(), l.pitch),
		errs.Aligned("cu: MemoryView.Pitch", v.Pitch, l.pitchAlignment),
	)
}

// resource checks and translates a view of the memory.
func (v MemoryView) resource(m *Memory) (*cuapi.CUDA_RESOURCE_DESC, error) {
	if err := v.check(m); err != nil {
		return nil, err
	}
	start := uint64(m.ptr.Add(v.Offset))
	channels := v.element().rawChannels()
	if v.Height == 0 {
		resource := &cuapi.CUDA_RESOURCE_DESC{ResType: cuapi.CU_RESOURCE_TYPE_LINEAR}
		*resource.Res.Linear() = cuapi.CUDA_RESOURCE_DESC_res_linear{
			DevPtr: start, Format: uint32(v.Format), NumChannels: channels, SizeInBytes: uint64(v.bytes()),
		}
		return resource, nil
	}
	resource := &cuapi.CUDA_RESOURCE_DESC{ResType: cuapi.CU_RESOURCE_TYPE_PITCH2D}
	*resource.Res.Pitch2D() = cuapi.CUDA_RESOURCE_DESC_res_pitch2D{
		DevPtr: start, Format: uint32(v.Format), NumChannels: channels,
		Width: uint64(v.Width), Height: uint64(v.Height), PitchInBytes: uint64(v.Pitch),
	}
	return resource, nil
}
