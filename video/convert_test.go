package video_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/vk"
)

// A converterRig converts pictures that it puts in CUDA's memory itself, as FFmpeg would.
type converterRig struct {
	*video.Converter
	t      *testing.T
	dev    *interop.Device
	stream *cu.Stream
}

func newConverterRig(t *testing.T) converterRig {
	dev := open(t)
	return converterRig{Must(video.NewConverter(dev))(t), t, dev, Must(dev.CUDA().NewStream())(t)}
}

const padding = 0xee

// A sampler gives the sample of plane 0, 1 or 2 at a position in that plane.
type sampler func(plane, x, y int) int

// picture makes a picture in CUDA's memory, and its copy on the host. The luma plane has the given number of
// rows, of which f.Height are visible. The rest is padding, and so is everything if sample is nil.
func (b converterRig) picture(f video.Format, pitch, rows int, sample sampler) (video.Picture, YUV) {
	data := bytes.Repeat([]byte{padding}, pitch*rows*3/2)
	size := (f.Bits + 7) / 8
	put := func(at, value int) { copy(data[at:][:size], binary.LittleEndian.AppendUint16(nil, uint16(value))) }
	for i := 0; sample != nil && i < f.Width*f.Height; i++ {
		x, y := i%f.Width, i/f.Width
		put(y*pitch+x*size, sample(0, x, y))
		if x%2 == 0 && y%2 == 0 {
			put((rows+y/2)*pitch+x*size, sample(1, x/2, y/2))
			put((rows+y/2)*pitch+(x+1)*size, sample(2, x/2, y/2))
		}
	}
	ptr := Must(b.dev.CUDA().NewMemory(len(data)))(b.t).Ptr()
	OK(b.t, b.stream.Write(b.t.Context(), ptr, data))
	layout := YUVLayout{Pitch: int32(pitch), Width: int32(f.Width), Height: int32(f.Height), ChromaY: 0.5}
	return video.Picture{Luma: ptr, Chroma: ptr.Add(pitch * rows), Pitch: pitch, Format: f},
		YUV{Luma: data, Chroma: data[pitch*rows:], Layout: layout, Color: BT709}
}

func (b converterRig) handover(desc interop.ImageDesc) *interop.Handover {
	return Must(b.dev.NewHandover(b.t.Context(), Must(b.dev.NewImage(b.t.Context(), desc))(b.t)))(b.t)
}

func (b converterRig) convert(h *interop.Handover, p video.Picture) error {
	turn := Must(h.BeginCUDA(b.t.Context()))(b.t)
	return errors.Join(b.ToImage(turn, h.Image(0), p), turn.End())
}

func (b converterRig) image(p video.Picture, width, height int, format vk.Format) []byte {
	b.t.Helper()
	h := b.handover(interop.ImageDesc{Width: width, Height: height, Format: format})
	OK(b.t, b.convert(h, p))
	return Must(h.Image(0).Read(b.t.Context(), 0))(b.t)
}

// flat gives each plane one value.
func flat(samples ...int) sampler {
	return func(plane, _, _ int) int { return samples[plane] }
}

// A decoder pads its rows and adds rows below the picture. None of that may bleed into the image, at any
// scale, and an odd size must keep its last chroma sample.
func TestPaddingNeverShows(t *testing.T) {
	SkipIfShort(t, "TestScalingAndChromaPositions")
	type layout struct{ width, height, pitch, rows int }
	b := newConverterRig(t)
	padded := Sweep(layout{1920, 1080, 2048, 1088}, layout{120, 40, 128, 48})
	for _, size := range []layout{padded, {321, 241, 322, 242}} {
		format := video.Format{Width: size.width, Height: size.height, Bits: 8}
		p, _ := b.picture(format, size.pitch, size.rows, flat(120, 90, 170))
		for _, to := range [][2]int{{size.width, size.height}, {33, 17}, {500, 300}} {
			got := b.image(p, to[0], to[1], vk.FormatR8G8B8A8Unorm)
			if !Near(got, bytes.Repeat([]byte{196, 107, 41, 255}, to[0]*to[1])) {
				t.Errorf("%v at %v is not of one colour", size, to)
			}
		}
		if !Real() {
			continue
		}
		width, height := size.width+size.width%2, size.height+size.height%2
		want := append(bytes.Repeat([]byte{120}, width*height), bytes.Repeat([]byte{90, 170}, width*height/4)...)
		if !bytes.Equal(b.image(p, width, height, vk.FormatNV12), want) {
			t.Errorf("%v as NV12 is not of one colour", size)
		}
	}
}

// colors has the RGBA that the samples 120, 90, 170 stand for, with each matrix and range.
var colors = map[video.Color][]byte{
	{Matrix: video.BT601}:                   {188, 102, 44, 255},
	{Matrix: video.BT601, FullRange: true}:  {179, 103, 53, 255},
	{Matrix: video.BT709}:                   {196, 107, 41, 255},
	{Matrix: video.BT709, FullRange: true}:  {186, 107, 49, 255},
	{Matrix: video.BT2020}:                  {192, 101, 40, 255},
	{Matrix: video.BT2020, FullRange: true}: {182, 102, 49, 255},
}

// The wrong matrix or range gives a picture that looks plausible, with every colour slightly off.
func TestMatricesAndRanges(t *testing.T) {
	b := newConverterRig(t)
	for color, want := range colors {
		p, _ := b.picture(video.Format{Width: 2, Height: 2, Bits: 8, Color: color}, 2, 2, flat(120, 90, 170))
		if got := b.image(p, 1, 1, vk.FormatR8G8B8A8Unorm); !Near(got, want) {
			t.Errorf("%+v gave %v, want %v", color, got, want)
		}
		if Real() && !Near(b.image(p, 1, 1, vk.FormatB8G8R8A8Unorm), []byte{want[2], want[1], want[0], 255}) {
			t.Errorf("%+v is wrong as BGRA", color)
		}
	}
}

// A conversion that passes through 8 bits would merge neighbouring steps of a 10-bit ramp.
func TestTenBitsKeepTheirSteps(t *testing.T) {
	Need(t)
	const steps, halfOne = 940 - 64 + 1, 0x3c00
	b := newConverterRig(t)
	ramp := func(plane, x, _ int) int {
		if plane == 0 {
			return 4096 + 64*x
		}
		return 32768
	}
	p, _ := b.picture(video.Format{Width: steps, Height: 1, Bits: 10}, 2048, 2, ramp)
	texels := make([][4]uint16, steps)
	Must(binary.Decode(b.image(p, steps, 1, vk.FormatR16G16B16A16Sfloat), binary.LittleEndian, texels))(t)
	if texels[0] != [4]uint16{3: halfOne} || texels[steps-1] != [4]uint16{halfOne, halfOne, halfOne, halfOne} {
		t.Errorf("the ramp goes from %#x to %#x", texels[0], texels[steps-1])
	}
	for x := range steps - 1 {
		if texels[x+1][1] <= texels[x][1] {
			t.Fatalf("step %d is lost", x)
		}
	}
}

func TestScalingAndChromaPositions(t *testing.T) {
	b := newConverterRig(t)
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(_, _, _ int) int { return random.IntN(256) }
	p, reference := b.picture(video.Format{Width: 61, Height: 35, Bits: 8}, 64, 36, noise)
	for position, offset := range map[video.ChromaPosition][2]float32{
		video.ChromaLeft: {0, 0.5}, video.ChromaCenter: {0.5, 0.5}, video.ChromaTopLeft: {0, 0},
	} {
		p.Color.Chroma = position
		reference.Layout.ChromaX, reference.Layout.ChromaY = offset[0], offset[1]
		for _, to := range [][2]int{{61, 35}, {200, 90}, {9, 20}, {1, 1}} {
			if !Near(b.image(p, to[0], to[1], vk.FormatR8G8B8A8Unorm), reference.RGBA(to[0], to[1])) {
				t.Errorf("position %d at %v is wrong", position, to)
			}
		}
	}
}

func TestAShaderSamplesThePlanes(t *testing.T) {
	Need(t)
	b := newConverterRig(t)
	for _, c := range []struct {
		bits    int
		format  vk.Format
		planes  [2]vk.Format
		unit    int // This is how one step of an 8-bit sample is stored.
		largest float64
	}{
		{8, vk.FormatNV12, [2]vk.Format{vk.FormatR8Unorm, vk.FormatR8G8Unorm}, 1, 255},
		{10, vk.FormatP010, [2]vk.Format{vk.FormatR16Unorm, vk.FormatR16G16Unorm}, 256, 65535},
	} {
		slope := func(plane, x, y int) int { return (50*plane + x + 2*y) * c.unit }
		p, _ := b.picture(video.Format{Width: 64, Height: 32, Bits: c.bits}, 256, 32, slope)
		h := b.handover(interop.ImageDesc{Width: 64, Height: 32, Format: c.format, Mutable: true})
		v := newViewer(t, b.dev)
		OK(t, b.convert(h, p))
		turn := Must(h.BeginVulkan(t.Context(), v.cmd))(t)
		var probes [2]*Probe
		for plane, format := range c.planes {
			size := int(unsafe.Sizeof(Probe{}))
			desc := vk.BufferDesc{Size: size, Usage: vk.BufferUsageStorage, Memory: vk.MemoryHost}
			buffer := Must(b.dev.Vulkan().NewBuffer(desc))(t)
			probes[plane] = (*Probe)(unsafe.Pointer(&buffer.Bytes()[0]))
			*probes[plane] = Probe{At: [4]float32{20.5 / 64, 10.5 / 32}}
			sampling := Sampling{
				Image: h.Image(0).Vulkan(), ViewType: ViewType(vk.Shape2D, 1), Format: format, Plane: 1 + plane,
			}
			RecordSampling(t, b.dev.Vulkan().Host(), v.cmd, sampling, buffer.Handle(), 1)
		}
		OK(t, b.dev.Vulkan().Barrier(v.cmd, vk.Barrier{}))
		v.Submit(turn)
		got := []uint32{probes[0].Result[0], probes[1].Result[0], probes[1].Result[1]}
		for i, want := range []int{40, 70, 120} {
			if value := math.Round(float64(math.Float32frombits(got[i])) * c.largest); int(value) != want*c.unit {
				t.Errorf("%v: channel %d is %v", c.format, i, value)
			}
		}
	}
}

func TestTheWayBack(t *testing.T) {
	Need(t)
	const width, height, pitch = 257, 129, 512
	b := newConverterRig(t)
	ctx := t.Context()
	size := video.Format{Width: width, Height: height, Bits: 8}
	back := func(h *interop.Handover, color video.Color) []byte {
		p, _ := b.picture(size, pitch, height+1, nil)
		p.Color = color
		turn := Must(h.BeginCUDA(ctx))(t)
		got := make([]byte, pitch*(height+1)*3/2)
		OK(t, b.FromImage(turn, p, h.Image(0)))
		OK(t, turn.Do(func(s *cu.Stream) error { return s.Read(ctx, got, p.Luma) }), turn.End())
		return got
	}
	attachment := func(format vk.Format, usage vk.ImageUsage, layout vk.Layout) *interop.Image {
		desc := interop.ImageDesc{Width: width, Height: height, Format: format, Usage: usage, Layout: layout}
		return Must(b.dev.NewImage(ctx, desc))(t)
	}
	depth := attachment(vk.FormatD32Sfloat, vk.ImageUsageDepthAttachment, vk.LayoutDepthAttachment)
	target := attachment(vk.FormatR8G8B8A8Unorm, vk.ImageUsageColorAttachment, vk.LayoutColorAttachment)
	h := Must(b.dev.NewHandover(ctx, target, depth))(t)
	for color, texel := range colors {
		OK(t, target.Write(ctx, 0, slices.Repeat(texel, width*height)))
		_, want := b.picture(size, pitch, height+1, flat(120, 90, 170))
		if !Near(back(h, color), want.Luma) {
			t.Errorf("%+v is wrong, or the padding was written", color)
		}
	}

	v := newViewer(t, b.dev)
	turn := Must(h.BeginVulkan(ctx, v.cmd))(t)
	drawing := Drawing{
		Color: target.Vulkan(), Depth: depth.Vulkan(), DepthFormat: vk.FormatD32Sfloat, Width: width, Height: height,
	}
	drawing.Record(t, b.dev.Vulkan().Host(), v.cmd)
	v.Submit(turn)
	drawn := Pattern(width, height, 1)
	channels := func(x, y int) (luma, blue, red float64) {
		texel := drawn[4*(min(y, height-1)*width+min(x, width-1)):]
		luma = 0.2126*float64(texel[0]) + 0.7152*float64(texel[1]) + 0.0722*float64(texel[2])
		return 16 + luma*219/255, (float64(texel[2]) - luma) / 1.8556, (float64(texel[0]) - luma) / 1.5748
	}
	_, want := b.picture(size, pitch, height+1, func(plane, x, y int) int {
		sums := [3]float64{1: 128, 2: 128}
		sums[0], _, _ = channels(x, y)
		for i := range 4 {
			_, blue, red := channels(2*x+i%2, 2*y+i/2)
			sums[1] += blue * 224 / 255 / 4
			sums[2] += red * 224 / 255 / 4
		}
		return int(math.Round(sums[plane]))
	})
	if !Near(back(h, video.Color{Chroma: video.ChromaCenter}), want.Luma) {
		t.Error("what Vulkan drew is wrong as NV12")
	}
}

func TestConversionsThatAreRefused(t *testing.T) {
	b := newConverterRig(t)
	good, _ := b.picture(video.Format{Width: 8, Height: 8, Bits: 8}, 8, 8, nil)
	h := b.handover(interop.ImageDesc{Width: 4, Height: 4, Format: vk.FormatR8G8B8A8Unorm})
	for word, spoil := range map[string]func(*video.Picture){
		"Picture.Pitch": func(p *video.Picture) { p.Pitch = 7 },
		"Picture.Width": func(p *video.Picture) { p.Width = 0 },
		"Picture.Bits":  func(p *video.Picture) { p.Bits = 0 },
		"Color.Matrix":  func(p *video.Picture) { p.Color.Matrix = 3 },
		"address":       func(p *video.Picture) { p.Chroma = 0 },
	} {
		p := good
		spoil(&p)
		Fails(t, b.convert(h, p), interop.ErrInvalid, word)
	}
	gray := b.handover(interop.ImageDesc{Width: 8, Height: 8, Format: vk.FormatR8Unorm})
	Fails(t, b.convert(gray, good), interop.ErrNotSupported, "RGBA8")
	turn := Must(h.BeginCUDA(t.Context()))(t)
	defer turn.Abandon()
	Fails(t, b.FromImage(turn, good, h.Image(0)), interop.ErrInvalid, "4x4", "8x8")
}
