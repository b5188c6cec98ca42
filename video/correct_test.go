package video_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpicture"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/vk"
)

var everyCorrection = video.Corrections{Upright: true, SquareSamples: true, Deinterlace: true, ToneMap: true}

func (b converterRig) planes(f video.Format, sample sampler) (video.Picture, Corrected) {
	return testpicture.Upload(b.t, b.dev.CUDA(), b.stream, f, sample)
}

func (b converterRig) rgba(width, height int) *interop.Handover {
	return b.handover(interop.ImageDesc{Width: width, Height: height, Format: vk.FormatR8G8B8A8Unorm})
}

func (b converterRig) correct(h *interop.Handover, p video.Picture, c video.Corrections) error {
	turn := Must(h.BeginCUDA(b.t.Context()))(b.t)
	return errors.Join(b.ToImageCorrected(turn, h.Image(0), p, c), turn.End())
}

func (b converterRig) corrected(h *interop.Handover, p video.Picture) []byte {
	b.t.Helper()
	OK(b.t, b.correct(h, p, everyCorrection))
	return Must(h.Image(0).Read(b.t.Context(), 0))(b.t)
}

func noiseOf(bits int) sampler {
	random := rand.New(rand.NewPCG(3, 4))
	return func(_, _, _ int) int { return random.IntN(1 << bits) }
}

// greys gives the picture these values of 255, along its rows.
func greys(width int, values ...int) sampler {
	return func(plane, x, y int) int {
		if plane > 0 {
			return 128
		}
		return values[y*width+x]
	}
}

func reds(texels []byte) (values []byte) {
	for texel := range slices.Chunk(texels, 4) {
		values = append(values, texel[0])
	}
	return values
}

func TestCorrectionsTurnAndMirror(t *testing.T) {
	b := newConverterRig(t)
	format := video.Format{Width: 3, Height: 2, Bits: 8, Color: video.Color{FullRange: true}}
	p, _ := b.planes(format, greys(3, 1, 2, 3, 4, 5, 6))
	images := [2]*interop.Handover{b.rgba(3, 2), b.rgba(2, 3)}
	for orientation, want := range map[video.Orientation][]byte{
		{}:                              {1, 2, 3, 4, 5, 6},
		{Rotation: 90}:                  {4, 1, 5, 2, 6, 3},
		{Rotation: 180}:                 {6, 5, 4, 3, 2, 1},
		{Rotation: 270}:                 {3, 6, 2, 5, 1, 4},
		{Mirrored: true}:                {3, 2, 1, 6, 5, 4},
		{Mirrored: true, Rotation: 90}:  {6, 3, 5, 2, 4, 1},
		{Mirrored: true, Rotation: 180}: {4, 5, 6, 1, 2, 3},
		{Mirrored: true, Rotation: 270}: {1, 4, 2, 5, 3, 6},
	} {
		p.Orientation = orientation
		if got := reds(b.corrected(images[orientation.Rotation/90%2], p)); !bytes.Equal(got, want) {
			t.Errorf("%+v gave %v, want %v", orientation, got, want)
		}
	}
}

// The left column is a comb, as motion makes it. The right one is a still slope, whose inner rows must stay.
func TestCorrectionsDeinterlace(t *testing.T) {
	b := newConverterRig(t)
	format := video.Format{Width: 2, Height: 4, Bits: 8, Color: video.Color{FullRange: true}}
	p, _ := b.planes(format, greys(2, 200, 10, 50, 15, 200, 30, 50, 40))
	h := b.rgba(2, 4)
	for fields, want := range map[video.FieldOrder][]byte{
		video.Progressive:      {200, 10, 50, 15, 200, 30, 50, 40},
		video.TopFieldFirst:    {200, 10, 200, 15, 200, 30, 200, 30},
		video.BottomFieldFirst: {50, 15, 50, 15, 50, 30, 50, 40},
	} {
		p.Fields = fields
		if got := reds(b.corrected(h, p)); !bytes.Equal(got, want) {
			t.Errorf("order %d gave %v, want %v", fields, got, want)
		}
	}
}

// The signals are those that BT.2408 and BT.2111 give for these lights and colours, in 10 bits.
func TestCorrectionsToneMapKnownValues(t *testing.T) {
	b := newConverterRig(t)
	h := b.rgba(1, 1)
	for _, c := range []struct {
		name     string
		transfer video.Transfer
		samples  sampler
		want     []byte
	}{
		{"PQ black", video.PQ, flat(64, 512, 512), []byte{0, 0, 0, 255}},
		{"a PQ grey card of 26 cd/m², under the knee", video.PQ, flat(397, 512, 512), []byte{108, 108, 108, 255}},
		{"PQ white of 203 cd/m²", video.PQ, flat(573, 512, 512), []byte{230, 230, 230, 255}},
		{"PQ at 1,000 cd/m²", video.PQ, flat(723, 512, 512), []byte{255, 255, 255, 255}},
		{"PQ at 10,000 cd/m²", video.PQ, flat(940, 512, 512), []byte{255, 255, 255, 255}},
		{"HLG black", video.HLG, flat(64, 512, 512), []byte{0, 0, 0, 255}},
		{"an HLG grey card", video.HLG, flat(397, 512, 512), []byte{108, 108, 108, 255}},
		{"HLG white at 75%", video.HLG, flat(721, 512, 512), []byte{230, 230, 230, 255}},
		{"HLG at its peak", video.HLG, flat(940, 512, 512), []byte{255, 255, 255, 255}},
		{"BT.2020's green, which BT.709 lacks", video.SDR, flat(658, 189, 100), []byte{0, 255, 0, 255}},
	} {
		color := video.Color{Matrix: video.BT2020, Transfer: c.transfer, Primaries: video.PrimariesBT2020}
		p, _ := b.planes(video.Format{Width: 2, Height: 2, Bits: 10, Color: color}, c.samples)
		if got := b.corrected(h, p); !Near(got, c.want) {
			t.Errorf("%s gave %v, want %v", c.name, got, c.want)
		}
	}
}

// toXYZ returns the matrix from linear light to CIE XYZ, for primaries with these x and y and a white of D65.
func toXYZ(primaries [3][2]float64) (m [3][3]float64) {
	for i, p := range primaries {
		m[0][i], m[1][i], m[2][i] = p[0], p[1], 1-p[0]-p[1]
	}
	gains := solve(m, [3]float64{0.3127 / 0.3290, 1, (1 - 0.3127 - 0.3290) / 0.3290})
	for i := range 9 {
		m[i/3][i%3] *= gains[i%3]
	}
	return m
}

// solve returns the x for which m times x is y, by Cramer's rule.
func solve(m [3][3]float64, y [3]float64) (x [3]float64) {
	determinant := func(m [3][3]float64) (sum float64) {
		for i := range 3 {
			sum += m[0][i] * (m[1][(i+1)%3]*m[2][(i+2)%3] - m[1][(i+2)%3]*m[2][(i+1)%3])
		}
		return sum
	}
	for i := range x {
		replaced := m
		replaced[0][i], replaced[1][i], replaced[2][i] = y[0], y[1], y[2]
		x[i] = determinant(replaced) / determinant(m)
	}
	return x
}

func toBT709(primaries video.Primaries) *[3][3]float64 {
	chromaticities := [...][3][2]float64{
		video.PrimariesBT709:  {{0.64, 0.33}, {0.30, 0.60}, {0.15, 0.06}},
		video.PrimariesBT2020: {{0.708, 0.292}, {0.170, 0.797}, {0.131, 0.046}},
		video.PrimariesP3:     {{0.680, 0.320}, {0.265, 0.690}, {0.150, 0.060}},
	}
	var m [3][3]float64
	from := toXYZ(chromaticities[primaries])
	for i := range 3 {
		column := solve(toXYZ(chromaticities[video.PrimariesBT709]), [3]float64{from[0][i], from[1][i], from[2][i]})
		m[0][i], m[1][i], m[2][i] = column[0], column[1], column[2]
	}
	return &m
}

// nearInLight is Near, except that it forgives what rounding does next to black, where the curve is steep.
func nearInLight(got, want []byte) bool {
	light := func(value byte) float64 { return math.Pow(float64(value)/255, 2.4) }
	return slices.EqualFunc(got, want, func(a, b byte) bool {
		return max(a, b)-min(a, b) <= 1 || math.Abs(light(a)-light(b)) < 1e-3
	})
}

func TestCorrectionsTogetherMatchTheReference(t *testing.T) {
	b := newConverterRig(t)
	random := rand.New(rand.NewPCG(5, 6))
	sizes := [][2]int{{37, 22}, {22, 37}, {50, 61}, {5, 9}, {1, 1}, {2, 3}}
	var images []*interop.Handover
	for _, size := range sizes {
		images = append(images, b.rgba(size[0], size[1]))
	}
	for range 100 {
		from, to := sizes[random.IntN(len(sizes))], random.IntN(len(sizes))
		f := video.Format{
			Width: from[0], Height: from[1], Bits: 8 + 2*random.IntN(3),
			Sampling: video.Sampling(random.IntN(2)), Fields: video.FieldOrder(random.IntN(3)),
			Orientation: video.Orientation{Mirrored: random.IntN(2) == 1, Rotation: 90 * random.IntN(4)},
			Color: video.Color{
				Matrix:   video.BT2020 * video.Matrix(random.IntN(2)),
				Transfer: video.Transfer(random.IntN(3)), Primaries: video.Primaries(random.IntN(3)),
			},
		}
		p, reference := b.planes(f, noiseOf(f.Bits))
		reference.Fields, reference.Transfer = int(f.Fields), int(f.Color.Transfer)
		reference.Mirrored, reference.Rotation = f.Orientation.Mirrored, f.Orientation.Rotation
		if f.Color.Transfer != video.SDR || f.Color.Primaries != video.PrimariesBT709 {
			reference.ToBT709 = toBT709(f.Color.Primaries)
		}
		if !nearInLight(b.corrected(images[to], p), reference.RGBA(sizes[to][0], sizes[to][1])) {
			t.Errorf("%+v at %v is wrong", f, sizes[to])
		}
	}
}

func TestCorrectionsAreOffByDefault(t *testing.T) {
	b := newConverterRig(t)
	p, _ := b.planes(video.Format{Width: 9, Height: 7, Bits: 8}, noiseOf(8))
	want := b.image(p, 9, 7, vk.FormatR8G8B8A8Unorm)
	p.Fields, p.Orientation.Rotation, p.SampleAspect = video.TopFieldFirst, 180, 2
	p.Color.Transfer, p.Color.Primaries = video.PQ, video.PrimariesBT2020
	if !bytes.Equal(b.image(p, 9, 7, vk.FormatR8G8B8A8Unorm), want) {
		t.Error("ToImage corrected the picture")
	}
}

func TestSamplesOf444AreCopiedExactly(t *testing.T) {
	b := newConverterRig(t)
	for bits, format := range map[int]vk.Format{8: vk.FormatR8G8B8A8Uint, 10: vk.FormatR16G16B16A16Uint} {
		f := video.Format{Width: 35, Height: 9, Bits: bits, Sampling: video.Sampling444}
		p, reference := b.planes(f, noiseOf(bits))
		var want []byte
		for i := range 35 * 9 {
			for _, plane := range reference.Planes {
				want = append(want, binary.LittleEndian.AppendUint16(nil, uint16(plane[i/35][i%35]))[:(bits+7)/8]...)
			}
			want = append(want, []byte{255, 255}[:(bits+7)/8]...)
		}
		if !bytes.Equal(b.image(p, 35, 9, format), want) {
			t.Errorf("the samples of %d bits changed", bits)
		}
	}
}

func TestCorrectionsThatAreRefused(t *testing.T) {
	b := newConverterRig(t)
	good, _ := b.planes(video.Format{Width: 4, Height: 4, Bits: 8, Sampling: video.Sampling444}, noiseOf(8))
	h := b.rgba(4, 4)
	for word, spoil := range map[string]func(*video.Picture){
		"Rotation":   func(p *video.Picture) { p.Orientation.Rotation = 45 },
		"Fields":     func(p *video.Picture) { p.Fields = 3 },
		"Transfer":   func(p *video.Picture) { p.Color.Transfer = -1 },
		"Primaries":  func(p *video.Picture) { p.Color.Primaries = 3 },
		"Sampling":   func(p *video.Picture) { p.Sampling = 2 },
		"Picture.Cr": func(p *video.Picture) { p.Cr = cu.DevicePtr(0) },
	} {
		p := good
		spoil(&p)
		Fails(t, b.correct(h, p, everyCorrection), interop.ErrInvalid, word)
	}
	samples := b.handover(interop.ImageDesc{Width: 4, Height: 4, Format: vk.FormatR16G16B16A16Uint})
	Fails(t, b.correct(samples, good, everyCorrection), interop.ErrInvalid, "corrections need")
	Fails(t, b.convert(samples, good), interop.ErrInvalid, "does not fit")
	turn := Must(h.BeginCUDA(t.Context()))(t)
	defer turn.Abandon()
	Fails(t, b.FromImage(turn, good, h.Image(0)), interop.ErrNotSupported, "4:2:0")

	desc := video.FeedDesc{Decoder: h264Decoder, Image: interop.ImageDesc{Levels: 2}}
	Fails(t, Err(video.NewFeed(b.dev, desc)), interop.ErrInvalid, "Image.Levels")
	desc.Image, desc.Corrections = interop.ImageDesc{Format: vk.FormatNV12}, everyCorrection
	Fails(t, Err(video.NewFeed(b.dev, desc)), interop.ErrInvalid, "corrections need")
}

func TestCorrectionsShowInATurnsFormat(t *testing.T) {
	dev := open(t)
	type shape struct {
		width, height, rotation int
		aspect                  float64
	}
	scaled := interop.ImageDesc{Width: 32, Height: 32, Format: vk.FormatR8G8B8A8Unorm}
	for _, c := range []struct {
		aspect      float64
		image       interop.ImageDesc
		corrections video.Corrections
		want        shape
	}{
		{1.5, interop.ImageDesc{}, everyCorrection, shape{48, 96, 0, 1}},
		{0.75, interop.ImageDesc{}, video.Corrections{SquareSamples: true}, shape{64, 64, 90, 1}},
		{2, interop.ImageDesc{}, video.Corrections{Upright: true}, shape{48, 64, 0, 0.5}},
		{1000, interop.ImageDesc{}, video.Corrections{SquareSamples: true}, shape{256, 48, 90, 250}},
		{1.5, scaled, video.Corrections{}, shape{64, 48, 90, 1.5}},
		{1.5, scaled, everyCorrection, shape{32, 32, 0, 0.5}},
	} {
		track := video.Track{Format: video.Format{Orientation: video.Orientation{Rotation: 90}, SampleAspect: c.aspect}}
		desc := video.FeedDesc{Decoder: h264Decoder, Image: c.image, Corrections: c.corrections}
		desc.Decoder.Track = &track
		frame := decodeAll(t, dev, desc, packetsOf(shots(64, 48, 0, 1)))[0]
		f, image := frame.Format, frame.Image(0).Desc()
		got := shape{f.Width, f.Height, f.Orientation.Rotation, math.Round(1e6*f.SampleAspect) / 1e6}
		fills := image.Width == f.Width && image.Height == f.Height
		if got != c.want || fills != (c.corrections != video.Corrections{}) {
			t.Errorf("%+v gave %+v in an image of %dx%d", c, got, image.Width, image.Height)
		}
	}
}

func TestAFeedWritesEveryLevel(t *testing.T) {
	dev := open(t)
	image := interop.ImageDesc{Format: vk.FormatR8G8B8A8Unorm, Levels: 4}
	feed := Must(video.NewFeed(dev, video.FeedDesc{Decoder: h264Decoder, Image: image}))(t)
	shot := shots(64, 48, 0, 1)[0]
	OK(t, feed.Decode(t.Context(), packetOf(shot)), feed.End(t.Context()))
	v := newViewer(t, dev)
	turn := Must(feed.BeginVulkan(t.Context(), v.cmd))(t)
	var levels []*vk.Buffer
	for level := range image.Levels {
		desc := vk.BufferDesc{Size: turn.Image(0).Bytes(level), Memory: vk.MemoryHost}
		levels = append(levels, Must(dev.Vulkan().NewBuffer(desc))(t))
		OK(t, turn.ReadInto(v.cmd, levels[level], turn.Image(0), level))
	}
	v.Submit(turn.VulkanTurn)
	for level, buffer := range levels {
		if !Near(buffer.Bytes(), YUVOf(shot).RGBA(64>>level, 48>>level)) {
			t.Errorf("level %d is wrong", level)
		}
	}
}
