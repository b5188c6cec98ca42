package interop_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// crossBothWays sends noise through every level of a new image, from each API to the other.
func (r *rig) crossBothWays(desc interop.ImageDesc) {
	r.t.Helper()
	img := r.image(desc)
	defer img.Close()
	h := r.handover(img)
	for level := range img.Desc().Levels {
		width, height := img.Size(level)
		size, array := width*height*interop.TexelBytes()[desc.Format], Must(img.Array().Level(level))(r.t)
		there, back, got := noise(uint64(size), size), noise(uint64(size)+1, size), make([]byte, size)
		OK(r.t, img.Write(r.ctx, level, there), r.onStream(h, func(s *cu.Stream) error {
			OK(r.t, s.ReadArray(r.ctx, got, array))
			return s.WriteArray(r.ctx, array, back)
		}))
		toCUDA, toVulkan := bytes.Equal(got, there), bytes.Equal(Must(img.Read(r.ctx, level))(r.t), back)
		if !toCUDA || !toVulkan {
			r.t.Errorf("%v %dx%d level %d: exact to CUDA %t, to Vulkan %t", desc.Format, desc.Width, desc.Height, level, toCUDA, toVulkan)
		}
	}
}

// Case M1.
func TestOddSizesAreExact(t *testing.T) {
	r := newRig(t)
	for _, format := range []vk.Format{vk.FormatR8Unorm, vk.FormatR8G8Unorm, vk.FormatR8G8B8A8Unorm} {
		for _, width := range []int{1, 107, 214, 320} {
			for height := 1; height <= 300; height++ {
				// The stand-in gets only the heights at which a layout is likeliest to go wrong.
				if Real() || height < 10 || height%64 < 2 || height == 300 {
					r.crossBothWays(interop.ImageDesc{Width: width, Height: height, Format: format})
				}
			}
		}
	}
}

func TestEveryFormatIsExact(t *testing.T) {
	r := newRig(t)
	for format := range interop.TexelBytes() {
		r.crossBothWays(interop.ImageDesc{Width: 87, Height: 45, Levels: 3, Format: format})
	}
	for _, usage := range []vk.ImageUsage{vk.ImageUsageStorage, vk.ImageUsageColorAttachment} {
		r.crossBothWays(interop.ImageDesc{Width: 257, Height: 129, Format: vk.FormatR8G8B8A8Unorm, Usage: usage})
	}
}

// Case M3.
func TestMipLevels(t *testing.T) {
	r := newRig(t)
	desc := rgba(300, 200)
	desc.Levels = vk.MipLevels(300, 200)
	r.crossBothWays(desc)
	img := r.image(desc)
	paint := func(level int) func(interop.CUDATurn) error {
		return func(turn interop.CUDATurn) error {
			width, height := img.Size(level)
			return turn.Launch(r.pattern, cu.Grid2D(300, 200), img.Surface(level), int32(width), int32(height), uint32(level+1), uint32(0))
		}
	}
	h := r.handover(img)
	for level := range 9 {
		OK(t, r.onCUDA(h, paint(level)))
	}
	for level := range 9 {
		if !IsPattern(Must(img.Read(r.ctx, level))(t), max(300>>level, 1), max(200>>level, 1), uint32(level+1)) {
			t.Errorf("level %d is wrong", level)
		}
	}
	Fails(t, r.onCUDA(h, paint(9)), interop.ErrInvalid, "no level 9")
	Fails(t, Err(img.Read(r.ctx, 9)), interop.ErrInvalid, "no level 9")
	Fails(t, Err(img.Array().Level(9)), interop.ErrInvalid, "level is 9")
	Fails(t, img.Write(r.ctx, 8, make([]byte, 5)), interop.ErrInvalid, "4 bytes", "5 were given")
}

// Case M5.
func TestBadImagesAreRefusedBeforeAllocating(t *testing.T) {
	spy := Spy(t)
	r := openRig(t)
	limit := r.Vulkan().Physical().MaxImageSize
	for words, change := range map[string]func(*interop.ImageDesc){
		"Format R8G8B8A8_UNORM":      func(d *interop.ImageDesc) { d.Format = vk.FormatR8G8B8Unorm },
		"Format R32G32B32A32_SFLOAT": func(d *interop.ImageDesc) { d.Format = vk.FormatR32G32B32Sfloat },
		"Format UNDEFINED":           func(d *interop.ImageDesc) { d.Format = 0 },
		"Samples multisampled":       func(d *interop.ImageDesc) { d.Samples = 4 },
		"Width 0":                    func(d *interop.ImageDesc) { d.Width = 0 },
		"Height -1":                  func(d *interop.ImageDesc) { d.Height = -1 },
		fmt.Sprint("Width ", limit):  func(d *interop.ImageDesc) { d.Width = limit + 1 },
		"Width 4294967297":           func(d *interop.ImageDesc) { d.Width = 1<<32 + 1 },
		"Width":                      func(d *interop.ImageDesc) { d.Width, d.Height = math.MaxInt, math.MaxInt },
		"Width bytes":                func(d *interop.ImageDesc) { d.Width, d.Height, d.Format = limit, limit, vk.FormatR32G32B32A32Sfloat },
		"Levels 5":                   func(d *interop.ImageDesc) { d.Levels = 5 },
		"Levels -1":                  func(d *interop.ImageDesc) { d.Levels = -1 },
		"Layout Usage":               func(d *interop.ImageDesc) { d.Layout = vk.LayoutColorAttachment },
		"Layout 99":                  func(d *interop.ImageDesc) { d.Layout = 99 },
	} {
		desc := rgba(8, 8)
		desc.Label = "sky"
		change(&desc)
		calls := spy.Calls(func() {
			Fails(t, Err(r.NewImage(r.ctx, desc)), nil, append(strings.Fields(words), `"sky"`)...)
			Fails(t, Err(r.NewRing(r.ctx, interop.RingDesc{Images: []interop.ImageDesc{rgba(1, 1), desc}})), nil, strings.Fields(words)...)
		})
		if slices.ContainsFunc(calls, func(call string) bool { return !strings.HasPrefix(call, "vkGetPhysicalDevice") }) {
			t.Errorf("%s: the driver got %v", words, calls)
		}
	}
}

func TestGoImagesCrossInTheGPUsByteOrder(t *testing.T) {
	r := newRig(t)
	straight := color.NRGBA{200, 100, 50, 3}
	for _, c := range []struct {
		format     vk.Format
		given, got color.Color
		texel      []byte
	}{
		{vk.FormatR8G8B8A8Unorm, straight, straight, []byte{200, 100, 50, 3}},
		{vk.FormatB8G8R8A8Unorm, color.NRGBA{255, 0, 0, 255}, color.NRGBA{255, 0, 0, 255}, []byte{0, 0, 255, 255}},
		{vk.FormatR8G8B8A8Srgb, color.RGBA{64, 0, 0, 128}, color.NRGBA{127, 0, 0, 128}, []byte{127, 0, 0, 128}},
		{vk.FormatR8G8B8A8Unorm, color.NRGBA64{0xc8ff, 0, 0, 0x100}, color.NRGBA{200, 0, 0, 1}, []byte{200, 0, 0, 1}},
		{vk.FormatR8Unorm, color.Gray{77}, color.Gray{77}, []byte{77}},
		{vk.FormatR8Unorm, color.NRGBA{200, 200, 200, 128}, color.Gray{200}, []byte{200}},
		{vk.FormatR16Unorm, color.Gray16{0x1234}, color.Gray16{0x1234}, []byte{0x34, 0x12}},
		{vk.FormatR16G16B16A16Unorm, color.NRGBA64{0x102, 0x304, 0x506, 7}, color.NRGBA64{0x102, 0x304, 0x506, 7}, []byte{2, 1, 4, 3, 6, 5, 7, 0}},
	} {
		// A picture whose corner is not at the origin, with one pixel of the colour.
		src := image.NewPaletted(image.Rect(10, 20, 13, 22), color.Palette{color.Black, c.given})
		src.SetColorIndex(12, 21, 1)
		img := r.image(interop.ImageDesc{Width: 3, Height: 2, Format: c.format})
		OK(t, img.Upload(r.ctx, src))
		rows := make([]byte, 6*len(c.texel))
		OK(t, r.onStream(r.handover(img), func(s *cu.Stream) error { return s.ReadArray(r.ctx, rows, Must(img.Array().Level(0))(t)) }))
		if !bytes.HasSuffix(rows, c.texel) {
			t.Errorf("%v: CUDA read %v, want %v last", c.format, rows, c.texel)
		}
		if got := Must(img.Download(r.ctx))(t).At(2, 1); !reflect.DeepEqual(got, c.got) {
			t.Errorf("%v: downloaded %#v, want %#v", c.format, got, c.got)
		}
	}
	Fails(t, r.image(rgba(3, 2)).Upload(r.ctx, image.NewGray(image.Rect(0, 0, 2, 3))), interop.ErrInvalid, "2x3", "3x2")
	Fails(t, Err(r.image(interop.ImageDesc{Width: 1, Height: 1, Format: vk.FormatR32Sfloat}).Download(r.ctx)), interop.ErrNotSupported, "R32_SFLOAT")
}

func TestTexturesSampleAsVulkanWould(t *testing.T) {
	Need(t)
	r := newRig(t)
	out, sample := r.buffer(16), Must(r.LoadKernel(PTX, "sample"))(t)
	h := r.handover(out)
	first := func(k *interop.Kernel, args ...any) uint32 {
		OK(t, r.onCUDA(h, func(turn interop.CUDATurn) error { return turn.Launch(k, cu.Grid1D(1), append([]any{out}, args...)...) }))
		return binary.LittleEndian.Uint32(Must(out.Read(r.ctx, 0, 4))(t))
	}
	// Level 0 has the red values 128 and 255, level 1 has 51.
	texture := func(format vk.Format, desc cu.TextureDesc) *interop.Texture {
		img := r.image(interop.ImageDesc{Width: 2, Height: 1, Levels: 2, Format: format})
		OK(t, img.Write(r.ctx, 0, []byte{128, 0, 0, 0, 255, 0, 0, 0}), img.Write(r.ctx, 1, []byte{51, 0, 0, 0}))
		return Must(img.NewTexture(desc))(t)
	}
	const plain, half = vk.FormatR8G8B8A8Unorm, 128.0 / 255
	for _, c := range []struct {
		format         vk.Format
		desc           cu.TextureDesc
		u, level, want float32
	}{
		{plain, cu.TextureDesc{}, 0.4, 0, half},
		{plain, cu.TextureDesc{}, 0.4, 1, 0.2},
		{plain, cu.TextureDesc{}, 1.25, 0, 1},
		{plain, cu.TextureDesc{AddressU: cu.AddressWrap}, 1.25, 0, half},
		{plain, cu.TextureDesc{AddressU: cu.AddressMirror}, 1.75, 0, half},
		{plain, cu.TextureDesc{AddressU: cu.AddressBorder}, 1.25, 0, 0},
		{plain, cu.TextureDesc{TexelCoordinates: true}, 0.9, 0, half},
		{plain, cu.TextureDesc{Filter: cu.FilterLinear}, 0.5, 0, (half + 1) / 2},
		{plain, cu.TextureDesc{MipFilter: cu.FilterLinear}, 0.75, 0.125, 0.9},
		{vk.FormatR8G8B8A8Srgb, cu.TextureDesc{}, 0.25, 0, 0.216},
		{vk.FormatR8G8B8A8Snorm, cu.TextureDesc{}, 0.25, 0, -1},
	} {
		got := math.Float32frombits(first(sample, texture(c.format, c.desc), c.u, float32(0.5), c.level))
		if math.Abs(float64(got-c.want)) > 0.003 {
			t.Errorf("%v %+v at %v, level %v: got %v, want %v", c.format, c.desc, c.u, c.level, got, c.want)
		}
	}
	integers := Must(r.LoadKernel(PTX, "sample_integers"))(t)
	if got := first(integers, texture(vk.FormatR8G8B8A8Uint, cu.TextureDesc{}), float32(0.25), float32(0.5)); got != 128 {
		t.Errorf("an integer format gave %#x, want 128", got)
	}
}
