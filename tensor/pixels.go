package tensor

import (
	"math"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
)

// A Layout is the order of a picture's dimensions.
type Layout int

// The layouts. One picture has no N, which counts the pictures of a batch.
const (
	// NCHW is channels, height and width, as PyTorch has them.
	NCHW Layout = iota
	// NHWC is height, width and channels.
	NHWC
)

// Pixels says how a tensor holds a picture. The zero value is planes of red, green and blue, with floats from 0 to 1.
// Uint8 always runs from 0 to 255, and takes no Mean or Deviation.
type Pixels struct {
	Layout Layout
	// BGR puts blue first and red third.
	BGR bool
	// A float is (value - Mean) / Deviation, for a value from 0 to 1. Both are in the order of the tensor's channels.
	// A Deviation of 0 means 1, and one of 1.0 / 255 gives floats from 0 to 255.
	Mean, Deviation [3]float32
}

// A scaling turns each channel's value, from 0 to 1, into an element: value * Scale + Bias.
type scaling struct{ Scale, Bias [3]float32 }

// scaling checks that elements of a type can hold such pixels.
func (p Pixels) scaling(elementType Type) (s scaling, err error) {
	switch {
	case p.Layout != NCHW && p.Layout != NHWC:
		return s, errs.Invalid("tensor: Pixels.Layout is %d, which is neither NCHW nor NHWC", int(p.Layout))
	case elementType == Uint8 && (p.Mean != [3]float32{} || p.Deviation != [3]float32{}):
		return s, errs.Invalid("tensor: Pixels.Mean and Deviation need float16 or float32, not uint8")
	case elementType == Uint8:
		return scaling{Scale: [3]float32{255, 255, 255}}, nil
	case elementType != Float16 && elementType != Float32:
		return s, errs.Invalid("tensor: pixels need uint8, float16 or float32, not %v", elementType)
	}
	for channel, deviation := range p.Deviation {
		if deviation == 0 {
			deviation = 1
		}
		s.Scale[channel], s.Bias[channel] = 1/deviation, -p.Mean[channel]/deviation
		if sum := float64(deviation + s.Scale[channel] + s.Bias[channel]); math.IsNaN(sum) || math.IsInf(sum, 0) {
			return s, errs.Invalid("tensor: Pixels.Mean is %v and Deviation is %v, which give no finite value",
				p.Mean, p.Deviation)
		}
	}
	return s, nil
}

// offer is embedded in Tensor, where inner.Take finds it.
type offer = inner.Offer[forModule]

// The linter cannot see that other packages use the offer.
var _ = Tensor{offer: offer{}}

// forModule has the calls that only this module's own packages may make.
type forModule struct{}

// Scaling returns what turns each channel's value, from 0 to 1, into an element of a type: value * scale + bias.
func (forModule) Scaling(p Pixels, elementType Type) (scale, bias [3]float32, err error) {
	s, err := p.scaling(elementType)
	return s.Scale, s.Bias, err
}
