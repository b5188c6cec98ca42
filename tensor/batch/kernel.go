package batch

import (
	_ "embed"
	"image"
	"math"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/video"
)

//go:generate go run ../../cmd/vkcuda ptx row.cu

//go:embed row.ptx
var rowPTX []byte

// An encoding is struct Encoding of row.cu.
type encoding struct {
	width, height, element, pixelStride, channelStride, bgr, antialias int32
	scale, bias, padding                                               [channels]float32
}

// elementCodes has the values of enum Element in row.cu.
var elementCodes = map[tensor.Type]int32{tensor.Uint8: 0, tensor.Float16: 1, tensor.Float32: 2}

func (desc Desc) encoding() (e encoding, err error) {
	e = encoding{
		width: int32(desc.Width), height: int32(desc.Height), element: elementCodes[desc.Type],
		pixelStride: 1, channelStride: int32(desc.Width * desc.Height),
	}
	if desc.Pixels.Layout == tensor.NHWC {
		e.pixelStride, e.channelStride = channels, 1
	}
	if desc.Pixels.BGR {
		e.bgr = 1
	}
	if desc.Antialias {
		e.antialias = 1
	}
	for channel, value := range desc.Padding {
		e.padding[channel] = float32(value) / 255
	}
	e.scale, e.bias, err = innerTensor.Scaling(desc.Pixels, desc.Type)
	return e, err
}

// A span is struct Span of row.cu.
type span struct{ firstSample, samples, firstPixel, pixels int32 }

// A placement says where a frame goes in a row.
type placement struct {
	across, down span
	mapping      tensor.Mapping
}

// place fits a region of a frame to a row. The zero region is the whole frame.
func (desc Desc) place(format video.Format, region image.Rectangle) (placement, error) {
	shown, upright := image.Pt(innerVideo.ShownSize(format)), image.Pt(innerVideo.UprightSize(format))
	visible := image.Rectangle{Max: shown}
	if region != (image.Rectangle{}) {
		visible = visible.Intersect(region)
	}
	if visible.Empty() {
		return placement{}, errs.Invalid("batch: StreamDesc.Region is %v, which is outside a frame of %dx%d",
			region, shown.X, shown.Y)
	}
	scaleX, scaleY := float64(desc.Width)/float64(visible.Dx()), float64(desc.Height)/float64(visible.Dy())
	switch desc.Fit {
	case Letterbox:
		scaleX, scaleY = min(scaleX, scaleY), min(scaleX, scaleY)
	case Crop:
		scaleX, scaleY = max(scaleX, scaleY), max(scaleX, scaleY)
	case Stretch:
	}
	p := placement{mapping: tensor.Mapping{Frame: shown, Input: image.Pt(desc.Width, desc.Height)}}
	p.across.cover(visible.Min.X, visible.Max.X, shown.X, upright.X)
	p.down.cover(visible.Min.Y, visible.Max.Y, shown.Y, upright.Y)
	p.across.center(scaleX*float64(visible.Dx()), desc.Width)
	p.down.center(scaleY*float64(visible.Dy()), desc.Height)
	p.mapping.Placed = tensor.Box{
		Left: p.across.pixelAt(0), Top: p.down.pixelAt(0),
		Right: p.across.pixelAt(upright.X), Bottom: p.down.pixelAt(upright.Y),
	}
	return p, nil
}

// cover takes the samples under the frame's pixels from start to end. The frame's side is shown with more pixels than
// it has samples, if those are not square.
func (s *span) cover(start, end, shown, samples int) {
	first, last := start*samples/shown, (end*samples-1)/shown
	s.firstSample, s.samples = int32(first), int32(last-first+1)
}

// center puts the span, at a length in pixels, in the middle of the row's side.
func (s *span) center(length float64, side int) {
	s.pixels = int32(max(math.Round(length), 1))
	s.firstPixel = (int32(side) - s.pixels) / 2
}

// pixelAt returns where in the row the edge before a sample lies.
func (s *span) pixelAt(sample int) float32 {
	return float32(float64(s.firstPixel) + float64(int32(sample)-s.firstSample)*float64(s.pixels)/float64(s.samples))
}
