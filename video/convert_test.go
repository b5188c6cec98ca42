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

// A bench converts pictures that it puts in CUDA's memory itself, as FFmpeg would.
type bench struct {
	*video.Converter
	t      *testing.T
	dev    *interop.Device
	stream *cu.Stream
}

func newBench(t *testing.T) bench {
	dev := open(t)
	return bench{Must(video.NewConverter(dev))(t), t, dev, Must(dev.CUDA().NewStream())(t)}
}

const padding = 0xee

// picture has rows of luma, of which Height are visible, and padding wherever sample gives none.
func (b bench) picture(f video.Format, pitch, rows int, sample func(plane, x, y int) int) (video.Picture, YUV) {
	data, size := bytes.Repeat([]byte{padding}, pitch*rows*3/2), (f.Bits+7)/8
	put := func(at, value int) { copy(data[at:][:size], binary.LittleEndian.AppendUint16(nil, uint16(value))) }
	for i := 0; sample != nil && i < f.Width*f.Height; i++ {
		x, y := i%f.Width, i/f.Width
		if put(y*pitch+x*size, sample(0, x, y)); x%2+y%2 == 0 {
			put((rows+y/2)*pitch+x*size, sample(1, x/2, y/2))
			put((rows+y/2)*pitch+(x+1)*size, sample(2, x/2, y/2))
		}
	}
	ptr := Must(b.dev.CUDA().NewMemory(len(data)))(b.t).Ptr()
	OK(b.t, b.stream.Write(b.t.Context(), ptr, data))
	return video.Picture{Luma: ptr, Chroma: ptr.Add(pitch * rows), Pitch: pitch, Format: f},
		YUV{Luma: data, Chroma: data[pitch*rows:], Layout: YUVLayout{Pitch: int32(pitch), Width: int32(f.Width), Height: int32(f.Height), ChromaY: 0.5}, Color: BT709}
}

func (b bench) handover(desc interop.ImageDesc) *interop.Handover {
	return Must(b.dev.NewHandover(b.t.Context(), Must(b.dev.NewImage(b.t.Context(), desc))(b.t)))(b.t)
}

func (b bench) convert(h *interop.Handover, p video.Picture) error {
	turn := Must(h.BeginCUDA(b.t.Context()))(b.t)
	return errors.Join(b.ToImage(turn, h.Image(0), p), turn.End())
}

func (b bench) image(p video.Picture, width, height int, format vk.Format) []byte {
	b.t.Helper()
	h := b.handover(interop.ImageDesc{Width: width, Height: height, Format: format})
	OK(b.t, b.convert(h, p))
	return Must(h.Image(0).Read(b.t.Context(), 0))(b.t)
}

func flat(samples ...int) func(plane, x, y int) int {
	return func(plane, _, _ int) int { return samples[plane] }
}

// V1
func TestPaddingNeverShows(t *testing.T) {
	b := newBench(t)
	for _, size := range [][4]int{Pick([4]int{1920, 1080, 2048, 1088}, [4]int{120, 40, 128, 48}), {321, 241, 322, 242}} {
		p, _ := b.picture(video.Format{Width: size[0], Height: size[1], Bits: 8}, size[2], size[3], flat(120, 90, 170))
		for _, to := range [][2]int{{size[0], size[1]}, {33, 17}, {500, 300}} {
			if !Near(b.image(p, to[0], to[1], vk.FormatR8G8B8A8Unorm), bytes.Repeat([]byte{196, 107, 41, 255}, to[0]*to[1])) {
				t.Errorf("%v at %v is not of one colour", size, to)
			}
		}
		if width, height := size[0]+size[0]%2, size[1]+size[1]%2; Real() {
			if !bytes.Equal(b.image(p, width, height, vk.FormatNV12), append(bytes.Repeat([]byte{120}, width*height), bytes.Repeat([]byte{90, 170}, width*height/4)...)) {
				t.Errorf("%v as NV12 is not of one colour", size)
			}
		}
	}
}

var colors = map[video.Color][]byte{
	{Matrix: video.BT601}: {188, 102, 44, 255}, {Matrix: video.BT601, FullRange: true}: {179, 103, 53, 255},
	{Matrix: video.BT709}: {196, 107, 41, 255}, {Matrix: video.BT709, FullRange: true}: {186, 107, 49, 255},
	{Matrix: video.BT2020}: {192, 101, 40, 255}, {Matrix: video.BT2020, FullRange: true}: {182, 102, 49, 255},
}

// V2
func TestMatricesAndRanges(t *testing.T) {
	b := newBench(t)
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

// V3
func TestTenBitsKeepTheirSteps(t *testing.T) {
	Need(t)
	const steps, halfOne = 940 - 64 + 1, 0x3c00
	b := newBench(t)
	p, _ := b.picture(video.Format{Width: steps, Height: 1, Bits: 10}, 2048, 2, func(plane, x, _ int) int { return [...]int{4096 + 64*x, 32768, 32768}[plane] })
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
	b, random := newBench(t), rand.New(rand.NewPCG(1, 2))
	p, reference := b.picture(video.Format{Width: 61, Height: 35, Bits: 8}, 64, 36, func(_, _, _ int) int { return random.IntN(256) })
	for position, offset := range map[video.ChromaPosition][2]float32{video.ChromaLeft: {0, 0.5}, video.ChromaCenter: {0.5, 0.5}, video.ChromaTopLeft: {0, 0}} {
		p.Color.Chroma, reference.Layout.ChromaX, reference.Layout.ChromaY = position, offset[0], offset[1]
		for _, to := range [][2]int{{61, 35}, {200, 90}, {9, 20}, {1, 1}} {
			if !Near(b.image(p, to[0], to[1], vk.FormatR8G8B8A8Unorm), reference.RGBA(to[0], to[1])) {
				t.Errorf("position %d at %v is wrong", position, to)
			}
		}
	}
}

func TestAShaderSamplesThePlanes(t *testing.T) {
	Need(t)
	b, ctx := newBench(t), t.Context()
	for bits, formats := range map[int][3]vk.Format{8: {vk.FormatNV12, vk.FormatR8Unorm, vk.FormatR8G8Unorm}, 10: {vk.FormatP010, vk.FormatR16Unorm, vk.FormatR16G16Unorm}} {
		unit, largest := map[int]int{8: 1, 10: 256}[bits], map[int]float64{8: 255, 10: 65535}[bits]
		p, _ := b.picture(video.Format{Width: 64, Height: 32, Bits: bits}, 256, 32, func(plane, x, y int) int { return (50*plane + x + 2*y) * unit })
		h, v := b.handover(interop.ImageDesc{Width: 64, Height: 32, Format: formats[0], Mutable: true}), newViewer(t, b.dev)
		OK(t, b.convert(h, p))
		turn := Must(h.BeginVulkan(ctx, v.cmd))(t)
		var probes [2]*Probe
		for plane := range probes {
			buffer := Must(b.dev.Vulkan().NewBuffer(vk.BufferDesc{Size: int(unsafe.Sizeof(Probe{})), Usage: vk.BufferUsageStorage, Memory: vk.MemoryHost}))(t)
			probes[plane] = (*Probe)(unsafe.Pointer(&buffer.Bytes()[0]))
			*probes[plane] = Probe{At: [4]float32{20.5 / 64, 10.5 / 32}}
			sampling := Sampling{Image: h.Image(0).Vulkan(), ViewType: ViewType(vk.Shape2D, 1), Format: formats[1+plane], Plane: 1 + plane}
			RecordSampling(t, b.dev.Vulkan().Host(), v.cmd, sampling, buffer.Handle(), 1)
		}
		OK(t, b.dev.Vulkan().Barrier(v.cmd, vk.Barrier{}), turn.Release(v.cmd), v.commands.End(), b.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{v.cmd}}, turn), turn.Wait(ctx))
		for i, got := range []uint32{probes[0].Result[0], probes[1].Result[0], probes[1].Result[1]} {
			if value := math.Round(float64(math.Float32frombits(got)) * largest); int(value) != [...]int{40, 70, 120}[i]*unit {
				t.Errorf("%v: channel %d is %v", formats[0], i, value)
			}
		}
	}
}

func TestTheWayBack(t *testing.T) {
	Need(t)
	const width, height, pitch = 257, 129, 512
	b, ctx := newBench(t), t.Context()
	back := func(h *interop.Handover, color video.Color) []byte {
		p, _ := b.picture(video.Format{Width: width, Height: height, Bits: 8, Color: color}, pitch, height+1, nil)
		turn, got := Must(h.BeginCUDA(ctx))(t), make([]byte, pitch*(height+1)*3/2)
		OK(t, b.FromImage(turn, p, h.Image(0)), turn.Do(func(s *cu.Stream) error { return s.Read(ctx, got, p.Luma) }), turn.End())
		return got
	}
	attachment := func(format vk.Format, usage vk.ImageUsage, layout vk.Layout) *interop.Image {
		return Must(b.dev.NewImage(ctx, interop.ImageDesc{Width: width, Height: height, Format: format, Usage: usage, Layout: layout}))(t)
	}
	depth := attachment(vk.FormatD32Sfloat, vk.ImageUsageDepthAttachment, vk.LayoutDepthAttachment)
	h := Must(b.dev.NewHandover(ctx, attachment(vk.FormatR8G8B8A8Unorm, vk.ImageUsageColorAttachment, vk.LayoutColorAttachment), depth))(t)
	for color, texel := range colors {
		OK(t, h.Image(0).Write(ctx, 0, slices.Repeat(texel, width*height)))
		if _, want := b.picture(video.Format{Width: width, Height: height, Bits: 8}, pitch, height+1, flat(120, 90, 170)); !Near(back(h, color), want.Luma) {
			t.Errorf("%+v is wrong, or the padding was written", color)
		}
	}

	v := newViewer(t, b.dev)
	turn := Must(h.BeginVulkan(ctx, v.cmd))(t)
	Drawing{Color: h.Image(0).Vulkan(), Depth: depth.Vulkan(), DepthFormat: vk.FormatD32Sfloat, Width: width, Height: height}.Record(t, b.dev.Vulkan().Host(), v.cmd)
	OK(t, turn.Release(v.cmd), v.commands.End(), b.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{v.cmd}}, turn), turn.Wait(ctx))
	drawn := Pattern(width, height, 1)
	channels := func(x, y int) (luma, blue, red float64) {
		texel := drawn[4*(min(y, height-1)*width+min(x, width-1)):]
		luma = 0.2126*float64(texel[0]) + 0.7152*float64(texel[1]) + 0.0722*float64(texel[2])
		return 16 + luma*219/255, (float64(texel[2]) - luma) / 1.8556, (float64(texel[0]) - luma) / 1.5748
	}
	_, want := b.picture(video.Format{Width: width, Height: height, Bits: 8}, pitch, height+1, func(plane, x, y int) int {
		sums := [3]float64{1: 128, 2: 128}
		sums[0], _, _ = channels(x, y)
		for i := range 4 {
			_, blue, red := channels(2*x+i%2, 2*y+i/2)
			sums[1], sums[2] = sums[1]+blue*224/255/4, sums[2]+red*224/255/4
		}
		return int(math.Round(sums[plane]))
	})
	if !Near(back(h, video.Color{Chroma: video.ChromaCenter}), want.Luma) {
		t.Error("what Vulkan drew is wrong as NV12")
	}
}

func TestConversionsThatAreRefused(t *testing.T) {
	b := newBench(t)
	good, _ := b.picture(video.Format{Width: 8, Height: 8, Bits: 8}, 8, 8, nil)
	h := b.handover(interop.ImageDesc{Width: 4, Height: 4, Format: vk.FormatR8G8B8A8Unorm})
	for word, spoil := range map[string]func(*video.Picture){
		"Picture.Pitch": func(p *video.Picture) { p.Pitch = 7 }, "Picture.Width": func(p *video.Picture) { p.Width = 0 },
		"Picture.Bits": func(p *video.Picture) { p.Bits = 0 }, "Color.Matrix": func(p *video.Picture) { p.Color.Matrix = 3 },
		"address": func(p *video.Picture) { p.Chroma = 0 },
	} {
		p := good
		spoil(&p)
		Fails(t, b.convert(h, p), interop.ErrInvalid, word)
	}
	Fails(t, b.convert(b.handover(interop.ImageDesc{Width: 8, Height: 8, Format: vk.FormatR8Unorm}), good), interop.ErrNotSupported, "RGBA8")
	turn := Must(h.BeginCUDA(t.Context()))(t)
	defer turn.Abandon()
	Fails(t, b.FromImage(turn, good, h.Image(0)), interop.ErrInvalid, "4x4", "8x8")
}
