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
	v.Levels, v.Layers = cmp.Or(v.Levels, source.levels-v.FirstLevel), cmp.Or(v.Layers, layers-v.FirstLayer)
	err := cmp.Or(
		errs.Range("cu: View.FirstLevel", v.FirstLevel, 0, source.levels-1),
		errs.Range("cu: View.Levels", v.Levels, 1, source.levels-v.FirstLevel),
		errs.Range("cu: View.FirstLayer", v.FirstLayer, 0, layers-1),
		errs.Range("cu: View.Layers", v.Layers, 1, layers-v.FirstLayer),
	)
	if array.Cube {
		err = cmp.Or(err, errs.Aligned("cu: View.FirstLayer", v.FirstLayer, cubeFaces), errs.Aligned("cu: View.Layers", v.Layers, cubeFaces))
	}
	seen, stored := element{v.Format, v.Channels}, array.element()
	if seen == (element{}) || seen.format == stored.format && seen.rawChannels() == stored.rawChannels() {
		seen = stored
	}
	if err != nil || seen == stored && v.Levels == source.levels && v.Layers == layers {
		return err
	}
	raw := &cuapi.CUDA_RESOURCE_VIEW_DESC{
		Width: uint64(array.Width), Height: uint64(array.Height), Depth: uint64(array.rawDepth()),
		FirstMipmapLevel: uint32(v.FirstLevel), LastMipmapLevel: uint32(v.FirstLevel + v.Levels - 1),
	}
	if array.Layers > 0 {
		raw.FirstLayer, raw.LastLayer = uint32(v.FirstLayer), uint32(v.FirstLayer+v.Layers-1)
	}
	source.view, source.levels = raw, v.Levels
	if err := checkReinterpretation(seen, stored); err != nil {
		return err
	}
	// The driver refuses CU_RES_VIEW_FORMAT_NONE, so a view always names its format.
	source.format, raw.Format = seen.format, formats[seen.format].view
	if seen.format.Compressed() {
		raw.Width, raw.Height = raw.Width*blockSide, raw.Height*blockSide
	} else {
		raw.Format += uint32(seen.channels / 2)
	}
	return nil
}

func checkReinterpretation(seen, stored element) error {
	switch err := seen.check("View"); {
	case err != nil:
		return err
	case formats[seen.format].view == 0:
		return errs.New(ErrNotSupported, "cu: CUDA has no views in the format %v, not even of some levels or layers", seen.format)
	case stored.format.Compressed():
		return errs.New(ErrNotSupported, "cu: CUDA has no views of an array of %v, not even of some levels or layers", stored.format)
	case seen.bytes() != stored.bytes():
		return errs.Invalid("cu: View.Format has texels of %d bytes, but the array's have %d", seen.bytes(), stored.bytes())
	case seen.format.Compressed() && stored.format != FormatUint32:
		return errs.Invalid("cu: View.Format is %v, which needs an array of Uint32 channels, not %v", seen.format, stored.format)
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

func (v MemoryView) resource(m *Memory) (*cuapi.CUDA_RESOURCE_DESC, error) {
	texel, l := element{v.Format, v.Channels}, m.ctx.device.limits
	if v.Format.Compressed() {
		return nil, errs.New(ErrNotSupported, "cu: MemoryView.Format is %v, which only arrays can have", v.Format)
	}
	start, rowBytes := m.ptr.Add(v.Offset), v.Width*texel.bytes()
	err := cmp.Or(texel.check("MemoryView"), errs.Range("cu: MemoryView.Offset", v.Offset, 0, m.size-1))
	if misaligned := int(start) % max(l.textureAlignment, 1); err == nil && misaligned != 0 {
		err = errs.Invalid("cu: the texels start %d bytes past a multiple of %d, which a texture's address must be", misaligned, l.textureAlignment)
	}
	resource, size := new(cuapi.CUDA_RESOURCE_DESC), rowBytes
	if v.Height == 0 {
		err = cmp.Or(err, errs.Range("cu: MemoryView.Width", v.Width, 1, l.linear.width))
		resource.ResType = cuapi.CU_RESOURCE_TYPE_LINEAR
		*resource.Res.Linear() = cuapi.CUDA_RESOURCE_DESC_res_linear{
			DevPtr: uint64(start), Format: uint32(v.Format), NumChannels: texel.rawChannels(), SizeInBytes: uint64(size),
		}
	} else {
		err = cmp.Or(err,
			errs.Range("cu: MemoryView.Width", v.Width, 1, l.pitched.width), errs.Range("cu: MemoryView.Height", v.Height, 1, l.pitched.height),
			errs.Range("cu: MemoryView.Pitch", v.Pitch, rowBytes, l.pitch), errs.Aligned("cu: MemoryView.Pitch", v.Pitch, l.pitchAlignment))
		resource.ResType, size = cuapi.CU_RESOURCE_TYPE_PITCH2D, (v.Height-1)*v.Pitch+rowBytes
		*resource.Res.Pitch2D() = cuapi.CUDA_RESOURCE_DESC_res_pitch2D{
			DevPtr: uint64(start), Format: uint32(v.Format), NumChannels: texel.rawChannels(),
			Width: uint64(v.Width), Height: uint64(v.Height), PitchInBytes: uint64(v.Pitch),
		}
	}
	return resource, cmp.Or(err, errs.Range("cu: the MemoryView's length in bytes", size, 1, m.size-v.Offset))
}
