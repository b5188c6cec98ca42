package tensor

import (
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/tensor/internal/texel"
)

// rawPicture is struct Picture of converter.cu.
type rawPicture struct {
	channelStride, rowStride, columnStride int64
	elementType, channels, width, height   int32
	scale, bias                            [4]float32
	bgr                                    bool
}

// asPicture checks that the tensor is one picture, and describes it to the converter's kernels.
func (t Tensor) asPicture(pixels Pixels) (rawPicture, error) {
	if err := t.Err(); err != nil {
		return rawPicture{}, err
	}
	colors, err := pixels.scaling(t.elementType)
	if err != nil {
		return rawPicture{}, err
	}
	planes, err := t.channelsFirst(pixels.Layout)
	if err != nil {
		return rawPicture{}, err
	}
	channels, height, width := planes.shape[0], planes.shape[1], planes.shape[2]
	if channels != 1 && channels != 3 && channels != 4 {
		return rawPicture{}, errs.Invalid("tensor: by Pixels.Layout, %v has %d channels; a picture has 1, 3 or 4",
			t, channels)
	}
	if min(width, height) < 1 || max(width, height) > texel.MaxSide {
		return rawPicture{}, errs.Invalid("tensor: %v is a picture of %dx%d; each side must be from 1 to %d",
			t, width, height, texel.MaxSide)
	}
	picture := rawPicture{
		channelStride: int64(planes.strides[0]), rowStride: int64(planes.strides[1]),
		columnStride: int64(planes.strides[2]),
		elementType:  int32(t.elementType), channels: int32(channels), width: int32(width), height: int32(height),
		bgr: pixels.BGR,
	}
	copy(picture.scale[:], colors.Scale[:])
	copy(picture.bias[:], colors.Bias[:])
	const alpha = 3
	picture.scale[alpha] = 1
	if t.elementType == Uint8 {
		picture.scale[alpha] = 255
	}
	return picture, nil
}

// channelsFirst returns the view of one picture whose dimensions are channels, height and width.
func (t Tensor) channelsFirst(layout Layout) (Tensor, error) {
	if t.dims == 4 && t.shape[0] == 1 {
		t = t.Index(0)
	}
	switch {
	case t.dims == 2:
		t.dims, t.shape[2], t.strides[2] = 3, 1, 0
		return t.Permute(2, 0, 1), nil
	case t.dims != 3:
		return Tensor{}, errs.Invalid(
			"tensor: %v is not one picture, which is [C H W], [H W C] or [H W]; Index takes one from a batch", t)
	case layout == NHWC:
		return t.Permute(2, 0, 1), nil
	}
	return t, nil
}

// mayOverlap reports whether two elements might share their memory. They cannot if each stride steps over all that
// the strides below it reach, as in every slice or permutation of a contiguous tensor.
func (t Tensor) mayOverlap() bool {
	for dim := range t.dims {
		reach := 0
		for other := range t.dims {
			if other != dim && t.strides[other] <= t.strides[dim] {
				reach += (t.shape[other] - 1) * t.strides[other]
			}
		}
		if t.shape[dim] > 1 && t.strides[dim] <= reach {
			return true
		}
	}
	return false
}

// strideList returns the strides in a new slice, so that an error's text does not move the tensor to the heap.
func (t Tensor) strideList() []int { return slices.Clone(t.strides[:t.dims]) }
