package overlay

import (
	"image"
	"math"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/internal/texel"
)

// rawSpan is struct Span of overlay.cu. It says where one side of the frame lies among another picture's pixels.
type rawSpan struct{ start, length float32 }

// usable reports whether the span is finite and runs forwards. A start that is not finite gives no such length.
func (s rawSpan) usable() bool { return s.length > 0 && s.length <= math.MaxFloat32 }

func (s rawSpan) scaled(to, from int) rawSpan {
	scale := float64(to) / float64(from)
	return rawSpan{float32(float64(s.start) * scale), float32(float64(s.length) * scale)}
}

// orWhole turns the zero Mapping into one whose input is the image itself.
func orWhole(mapping tensor.Mapping, target texel.Image) tensor.Mapping {
	if mapping == (tensor.Mapping{}) {
		mapping.Input = image.Pt(int(target.Width), int(target.Height))
		mapping.Placed = tensor.Box{Right: float32(target.Width), Bottom: float32(target.Height)}
	}
	return mapping
}

// frameInInput returns where the frame lies in the model's input.
func frameInInput(mapping tensor.Mapping) (across, down rawSpan, err error) {
	placed := mapping.Placed
	across, down = rawSpan{placed.Left, placed.Right - placed.Left}, rawSpan{placed.Top, placed.Bottom - placed.Top}
	if !across.usable() || !down.usable() {
		err = errs.Invalid("overlay: Mapping.Placed is %+v; it must be finite, and neither empty nor inverted", placed)
	}
	return across, down, err
}

// frameInMasks returns where the frame lies in masks of a size, which cover the model's input.
func frameInMasks(mapping tensor.Mapping, size image.Point) (across, down rawSpan, err error) {
	input := mapping.Input
	if input.X < 1 || input.Y < 1 {
		return across, down, errs.Invalid("overlay: Mapping.Input is %v, but masks need the input's size", input)
	}
	across, down, err = frameInInput(mapping)
	return across.scaled(size.X, input.X), down.scaled(size.Y, input.Y), err
}
