package overlay

import (
	"image"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/internal/texel"
)

// maxPlanes bounds the kernel's time, as each texel reads every plane.
const maxPlanes = 1024

// rawMasks is struct Masks of overlay.cu.
type rawMasks struct {
	planeStride, rowStride, columnStride int64
	background                           int64
	elementType, planes, width, height   int32
	across, down                         rawSpan
	opacity                              float32
	numbered                             bool
}

// Masks blends a class's colour into each pixel that belongs to the class. The type of the elements says what they are:
//
//   - Integers are [H, W], the number of each pixel's class. Desc.Background and negative numbers stay clear.
//   - Bool, float16, bfloat16 and float32 are [K, H, W], a plane for each of up to 1,024 classes, or [H, W] for class 0
//     alone. The planes are interpolated, and a pixel belongs to the first one that has the greatest value there, if
//     that is above 0.5.
//
// A dimension of 1 may come first. The masks cover the model's input, with sides of 1 to 65,536, and the image shows
// the whole frame, at any size. With the zero Mapping, the masks cover the image.
func (p *Painter) Masks(turn interop.CUDATurn, img *interop.Image, masks tensor.Tensor, mapping tensor.Mapping) error {
	raw, err := describeMasks(masks)
	if err != nil {
		return err
	}
	target, err := texel.Describe("overlay", img)
	if err != nil {
		return err
	}
	raw.background, raw.opacity = p.background, p.maskOpacity
	raw.across, raw.down, err = frameInMasks(orWhole(mapping, target), image.Pt(int(raw.width), int(raw.height)))
	if err != nil {
		return err
	}
	return turn.Launch(p.drawMasks, target.Grid(), img.Surface(0), target, p.tables, p.style, masks.Pointer(), raw)
}

func describeMasks(masks tensor.Tensor) (raw rawMasks, err error) {
	if err := masks.Err(); err != nil {
		return raw, err
	}
	switch masks.Type() {
	case tensor.Uint8, tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64:
		raw.numbered = true
	case tensor.Bool, tensor.Float16, tensor.BFloat16, tensor.Float32:
	default:
		return raw, errs.Invalid(
			"overlay: the masks are %v; they must be integers, bool, float16, bfloat16 or float32", masks)
	}
	view := withoutBatch(masks, 3)
	dims, planes := view.Dims(), 1
	if dims == 3 {
		planes = view.Size(0)
	}
	height, width := view.Size(dims-2), view.Size(dims-1)
	switch {
	case dims != 2 && dims != 3:
		return raw, errs.Invalid(
			"overlay: the masks are %v; they must be [H W] or [K H W], which Index takes from a batch", masks)
	case raw.numbered && planes != 1:
		return raw, errs.Invalid("overlay: the masks are %v, but integers are class numbers, which must be [H W]; "+
			"planes must be bool or floats", masks)
	case planes > maxPlanes:
		return raw, errs.Invalid("overlay: the masks are %v; the limit is %d planes", masks, maxPlanes)
	case min(width, height) < 1 || max(width, height) > texel.MaxSide:
		return raw, errs.Invalid("overlay: the masks are %v; each side must be from 1 to %d", masks, texel.MaxSide)
	}
	raw.elementType, raw.planes = int32(view.Type()), int32(planes)
	raw.width, raw.height = int32(width), int32(height)
	// Without a dimension of planes, its stride is 0.
	raw.planeStride = int64(view.Stride(dims - 3))
	raw.rowStride, raw.columnStride = int64(view.Stride(dims-2)), int64(view.Stride(dims-1))
	return raw, nil
}
