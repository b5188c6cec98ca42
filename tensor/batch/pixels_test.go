//go:build linux

package batch_test

import (
	"image"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/video"
)

var imageNet = tensor.Pixels{Mean: [3]float32{0.485, 0.456, 0.406}, Deviation: [3]float32{0.229, 0.224, 0.225}}

// one returns the row that a picture gives.
func (r rig) one(desc batch.Desc, region image.Rectangle, picture video.Picture) readRow {
	r.tb.Helper()
	desc.Rows, desc.Depth = 1, 2
	b := r.batcher(desc)
	defer b.Close()
	stream := Must(b.Add(batch.StreamDesc{Region: region}))(r.tb)
	OK(r.tb, stream.Write(r.tb.Context(), r.stream, video.Frame{Picture: picture}, nil))
	return r.next(b)[0]
}

func TestEachFitPlacesTheFrame(t *testing.T) {
	r := newRig(t)
	whole, rect := image.Rect(0, 0, 40, 20), image.Rect
	box := func(left, top, right, bottom float32) tensor.Box {
		return tensor.Box{Left: left, Top: top, Right: right, Bottom: bottom}
	}
	for name, test := range map[string]struct {
		fit    batch.Fit
		aspect float64
		region image.Rectangle
		// The samples are scaled to fill target.
		samples, target image.Rectangle
		frame           image.Point
		placed          tensor.Box
	}{
		"stretch":   {batch.Stretch, 0, image.Rectangle{}, whole, rect(0, 0, 16, 16), whole.Max, box(0, 0, 16, 16)},
		"letterbox": {batch.Letterbox, 0, image.Rectangle{}, whole, rect(0, 4, 16, 12), whole.Max, box(0, 4, 16, 12)},
		"crop":      {batch.Crop, 0, image.Rectangle{}, whole, rect(-8, 0, 24, 16), whole.Max, box(-8, 0, 24, 16)},
		"a region that reaches beyond the frame": {
			batch.Letterbox, 0, rect(36, 3, 90, 11), rect(36, 3, 40, 11), rect(4, 0, 12, 16),
			whole.Max, box(-68, -6, 12, 34),
		},
		"wide samples": {
			batch.Letterbox, 2, rect(16, 0, 80, 20), rect(8, 0, 40, 20), rect(0, 5, 16, 10),
			image.Pt(80, 20), box(-4, 5, 16, 10),
		},
	} {
		format := video.Format{Width: 40, Height: 20, Bits: 8, SampleAspect: test.aspect}
		picture, reference := r.picture(format, noise(rand.New(rand.NewPCG(1, 2)), 8))
		desc := batch.Desc{Width: 16, Height: 16, Type: tensor.Float32, Fit: test.fit, Padding: [3]uint8{114, 0, 255}}
		row := r.one(desc, test.region, picture)
		if want := (tensor.Mapping{Frame: test.frame, Input: image.Pt(16, 16),
			Placed: test.placed}); row.Mapping != want {
			t.Errorf("%s: the mapping is %v, want %v", name, row.Mapping, want)
		}
		if off := largestError(desc, row, reference.Upright(), test.samples, test.target); !(off <= 0.6) {
			t.Errorf("%s: an element is off by %.1f/255", name, off)
		}
	}
}

func randomDesc(random *rand.Rand) batch.Desc {
	desc := batch.Desc{
		Width: 1 + random.IntN(40), Height: 1 + random.IntN(40),
		Type: []tensor.Type{tensor.Uint8, tensor.Float16, tensor.Float32}[random.IntN(3)],
		Fit:  batch.Fit(random.IntN(3)), Padding: [3]uint8{7, 114, 250}, Antialias: random.IntN(2) == 0,
	}
	if desc.Type != tensor.Uint8 && random.IntN(2) == 0 {
		desc.Pixels = imageNet
	}
	desc.Pixels.Layout, desc.Pixels.BGR = tensor.Layout(random.IntN(2)), random.IntN(2) == 0
	return desc
}

// randomFormat gives plain NV12 half of the time, as the kernel has a reader of its own for that.
func randomFormat(random *rand.Rand) video.Format {
	format := video.Format{
		Width: 2 + random.IntN(60), Height: 2 + random.IntN(60), Bits: 8,
		Orientation: video.Orientation{Mirrored: random.IntN(2) == 0, Rotation: 90 * random.IntN(4)},
	}
	if random.IntN(2) == 0 {
		format.Bits, format.Sampling = []int{8, 10}[random.IntN(2)], video.Sampling(random.IntN(2))
		format.Fields = video.FieldOrder(random.IntN(3))
		format.Color.Transfer = []video.Transfer{video.SDR, video.HLG}[random.IntN(2)]
	}
	if format.Sampling == video.Sampling420 {
		format.Color.Chroma = video.ChromaPosition(random.IntN(len(formats.ChromaOffsets)))
	}
	return format
}

// The expected place of the pixels comes from the row's own mapping, so the two must agree.
func TestRowsMatchTheReferenceAndTheirMappings(t *testing.T) {
	r := newRig(t)
	random := rand.New(rand.NewPCG(5, 6))
	for range Sweep(200, 40) {
		desc, format := randomDesc(random), randomFormat(random)
		picture, reference := r.picture(format, noise(random, format.Bits))
		if offset := formats.ChromaOffsets[format.Color.Chroma]; format.Sampling == video.Sampling420 {
			reference.ChromaX, reference.ChromaY = float64(offset[0]), float64(offset[1])
		}
		reference.Fields = int(format.Fields)
		reference.Mirrored, reference.Rotation = format.Orientation.Mirrored, format.Orientation.Rotation
		if format.Color.Transfer != video.SDR {
			reference.Transfer, reference.ToBT709 = int(format.Color.Transfer), &[3][3]float64{{1}, {0, 1}, {0, 0, 1}}
		}
		upright := reference.Upright()
		size := upright.Rect.Max
		corner := image.Pt(random.IntN(size.X/2), random.IntN(size.Y/2))
		region := image.Rectangle{Min: corner, Max: size.Sub(image.Pt(random.IntN(size.X/2), random.IntN(size.Y/2)))}
		row := r.one(desc, region, picture)
		inRow := func(p image.Point) image.Point {
			placed := row.Mapping.Placed
			x := placed.Left + (placed.Right-placed.Left)*float32(p.X)/float32(size.X)
			y := placed.Top + (placed.Bottom-placed.Top)*float32(p.Y)/float32(size.Y)
			return image.Pt(int(math.Round(float64(x))), int(math.Round(float64(y))))
		}
		target := image.Rectangle{Min: inRow(region.Min), Max: inRow(region.Max)}
		// The reference rounds to bytes before it scales, and uint8 rounds again.
		if off := largestError(desc, row, upright, region, target); !(off <= 1.1) || row.Mapping.Frame != size {
			t.Fatalf("%+v of %v in %+v: an element is off by %.1f/255, with %v", desc, region, format, off, row.Mapping)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	r := newRig(t)
	for words, change := range map[string]func(*batch.Desc){
		"Desc.Rows is 0":        func(d *batch.Desc) { d.Rows = 0 },
		"Desc.Width is 16385":   func(d *batch.Desc) { d.Width = 16385 },
		"Desc.Height is -1":     func(d *batch.Desc) { d.Height = -1 },
		"Desc.Fit is 3":         func(d *batch.Desc) { d.Fit = 3 },
		"Desc.Depth is 1":       func(d *batch.Desc) { d.Depth = 1 },
		"Desc.Deadline is -1ns": func(d *batch.Desc) { d.Deadline = -1 },
		"float32, not int64":    func(d *batch.Desc) { d.Type = tensor.Int64 },
		"Pixels.Layout is 2":    func(d *batch.Desc) { d.Pixels.Layout = 2 },
		"float32, not uint8":    func(d *batch.Desc) { d.Pixels = imageNet },
		"give no finite value":  func(d *batch.Desc) { d.Type, d.Pixels.Mean[1] = tensor.Float32, float32(math.NaN()) },
	} {
		desc := tiny(1, 0)
		change(&desc)
		Fails(t, Err(batch.New(t.Context(), r.dev, desc)), interop.ErrInvalid, words)
	}
	Fails(t, Err(batch.New(t.Context(), nil, tiny(1, 0))), interop.ErrInvalid, "device is nil")
	b := r.batcher(tiny(1, 0))
	for words, desc := range map[string]batch.StreamDesc{
		"Interval is -1ns": {Interval: -1},
		"which is empty":   {Region: image.Rect(5, 5, 5, 9)},
		"StreamDesc.Show":  {Show: &batch.ShowDesc{Mode: 7}},
	} {
		Fails(t, Err(b.Add(desc)), interop.ErrInvalid, words)
	}
	outside := Must(b.Add(batch.StreamDesc{Region: image.Rect(4, 0, 9, 9)}))(t)
	Fails(t, outside.Write(t.Context(), r.stream, r.grey(1), nil), interop.ErrInvalid, "outside a frame of 4x2")
	Fails(t, outside.Write(t.Context(), r.stream, video.Frame{}, nil), interop.ErrInvalid, "Picture.Width is 0")
	Fails(t, outside.Write(t.Context(), nil, r.grey(1), nil), interop.ErrInvalid, "stream is nil")
	Fails(t, outside.Play(t.Context(), nil), interop.ErrInvalid, "source is nil")
	Fails(t, b.Next(t.Context(), nil), interop.ErrInvalid, "is nil")

	r.writeGreys(Must(b.Add(batch.StreamDesc{}))(t), 9)
	expectGreys(t, r.next(b), 9)
}
