//go:build linux

package tensor_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"image"
	"math"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpixels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/vk"
)

const rgba8 = vk.FormatR8G8B8A8Unorm

func openConverter(tb testing.TB, validate bool) (*interop.Device, *tensor.Converter) {
	tb.Helper()
	dev := testpixels.Open(tb, validate, "from_image", "to_image")
	return dev, Must(tensor.NewConverter(dev))(tb)
}

// A form is one way for a tensor to hold a picture.
type form struct {
	elementType tensor.Type
	channels    int
	pixels      tensor.Pixels
	// gap is the number of unused elements after each pixel of a plane, or after each pixel's channels.
	gap int
}

var forms = []form{
	{tensor.Uint8, 4, tensor.Pixels{Layout: tensor.NHWC}, 0},
	{tensor.Uint8, 3, tensor.Pixels{BGR: true}, 2},
	{tensor.Uint8, 1, tensor.Pixels{}, 1},
	{tensor.Float16, 3, tensor.Pixels{Layout: tensor.NHWC, BGR: true}, 1},
	{tensor.Float16, 1, tensor.Pixels{Layout: tensor.NHWC, BGR: true, Mean: [3]float32{0.5, 9, 9}}, 0},
	{tensor.Float32, 3, tensor.Pixels{}, 0},
	{tensor.Float32, 4, tensor.Pixels{
		BGR: true, Mean: [3]float32{0.4, 0.5, 0.6}, Deviation: [3]float32{0.2, 0.3, 0.5},
	}, 3},
}

// unused is in the gaps, where nothing may write.
const unused = 77

// strides returns those of the channels, the rows and the columns.
func (f form) strides(size image.Point) (channel, row, column int) {
	if f.pixels.Layout == tensor.NHWC {
		return 1, size.X * (f.channels + f.gap), f.channels + f.gap
	}
	return size.Y * size.X * (1 + f.gap), size.X * (1 + f.gap), 1 + f.gap
}

// view gives each of the shapes that a picture may have to some form.
func (f form) view(store testpixels.Store, size image.Point) tensor.Tensor {
	channel, row, column := f.strides(size)
	batch := store.View([]int{1, f.channels, size.Y, size.X}, 0, channel, row, column)
	switch {
	case f.pixels.Layout == tensor.NHWC:
		return batch.Index(0).Permute(1, 2, 0)
	case f.channels == 1:
		return batch.Index(0).Index(0)
	}
	return batch
}

// kept returns what is left of a colour in the form's channels.
func (f form) kept(color testpixels.Color) testpixels.Color {
	switch f.channels {
	case 1:
		return testpixels.Grey(color.Luma())
	case 3:
		color[3] = 1
	}
	return color
}

// noise returns a picture of 255ths that fits the form's channels.
func (f form) noise(size image.Point, seed uint64) testpixels.Picture {
	return testpixels.Noise(size.X, size.Y, seed).Map(func(color testpixels.Color) testpixels.Color {
		if f.channels == 1 {
			color = testpixels.Grey(color[0])
		}
		return f.kept(color)
	})
}

// elements returns a store's contents for a picture, before they are rounded to the type.
func (f form) elements(picture testpixels.Picture) []float64 {
	channelStride, _, columnStride := f.strides(image.Pt(picture.Width, picture.Height))
	elements := slices.Repeat([]float64{unused}, len(picture.Colors)*f.channels*(1+f.gap))
	for i, color := range picture.Map(f.kept).Colors {
		if f.pixels.BGR {
			slices.Reverse(color[:3])
		}
		for channel, value := range color[:f.channels] {
			if f.elementType == tensor.Uint8 {
				value *= 255
			} else if channel < 3 {
				value = (value - float64(f.pixels.Mean[channel])) / float64(cmp.Or(f.pixels.Deviation[channel], 1))
			}
			elements[channel*channelStride+i*columnStride] = value
		}
	}
	return elements
}

func (f form) store(r testpixels.Rig, picture testpixels.Picture) (testpixels.Store, tensor.Tensor) {
	store := r.Store(f.elementType, f.elements(picture))
	return store, f.view(store, image.Pt(picture.Width, picture.Height))
}

// holds checks every element of a store, within a tolerance in the elements' own units.
func (f form) holds(store testpixels.Store, want testpixels.Picture, tolerance float64) error {
	wanted := f.elements(want)
	for i, got := range store.Elements() {
		if math.IsNaN(got) || math.Abs(got-wanted[i]) > tolerance {
			return fmt.Errorf("element %d is %v, want %v", i, got, wanted[i])
		}
	}
	return nil
}

// These are the errors that rounding may leave, with a little for a position in float32.
var (
	elementRounding = map[tensor.Type]float64{tensor.Uint8: 0.51, tensor.Float16: 3e-4, tensor.Float32: 5e-5}
	texelRounding   = map[vk.Format]float64{
		rgba8: 0.002, vk.FormatR8G8B8A8Srgb: 0.002, vk.FormatB8G8R8A8Unorm: 0.002, vk.FormatB8G8R8A8Srgb: 0.002,
		vk.FormatR8Unorm: 0.002, vk.FormatR16Unorm: 3e-5, vk.FormatR16G16B16A16Unorm: 3e-5,
		vk.FormatR16Sfloat: 3e-4, vk.FormatR16G16B16A16Sfloat: 3e-4,
		vk.FormatR32Sfloat: 2e-5, vk.FormatR32G32B32A32Sfloat: 2e-5,
	}
)

// drawnAs checks an image that was made from a tensor of this form, which held the picture as well as its type can.
func (f form) drawnAs(drawn testpixels.Picture, format vk.Format, picture testpixels.Picture) error {
	want, tolerance := picture.Stretched(drawn.Width, drawn.Height), texelRounding[format]
	if formats.Texels[format].Channels == 1 {
		want = want.Map(form{channels: 1}.kept)
	}
	if f.elementType == tensor.Float16 {
		tolerance += elementRounding[tensor.Float16]
	}
	return drawn.Matches(want, tolerance)
}

// At the images' own size, the tolerances leave uint8 and 8-bit images no room to differ.
func TestConversionsMatchTheReference(t *testing.T) {
	Need(t)
	dev, converter := openConverter(t, true)
	const width, height = 37, 21
	testpixels.OnBothRoutes(t, dev, func(t *testing.T, r testpixels.Rig) {
		images := map[vk.Format]*interop.Image{}
		for format := range texelRounding {
			images[format] = r.Image(format, width, height)
		}
		for _, size := range []image.Point{{width, height}, {50, 9}, {1, 43}} {
			for _, f := range forms {
				picture := f.noise(size, 1)
				_, source := f.store(r, picture)
				store, destination := f.store(r, f.noise(size, 2))
				for format, img := range images {
					OK(t, r.Turn(func(turn interop.CUDATurn) error {
						return cmp.Or(converter.ToImage(turn, img, source, f.pixels),
							converter.FromImage(turn, destination, img, f.pixels))
					}))
					// Vulkan reads the image, so two mistakes that undo each other cannot hide.
					drawn := r.Read(img)
					toImage := f.drawnAs(drawn, format, picture)
					fromImage := f.holds(store, drawn.Stretched(size.X, size.Y), elementRounding[f.elementType])
					if toImage != nil || fromImage != nil {
						t.Errorf("%v as %+v, and %v: ToImage: %v; FromImage: %v", source, f, format, toImage, fromImage)
					}
				}
			}
		}
	})
}

func TestOnlyFloatImagesKeepWildValues(t *testing.T) {
	Need(t)
	dev, converter := openConverter(t, true)
	testpixels.OnBothRoutes(t, dev, func(t *testing.T, r testpixels.Rig) {
		wild := []float64{0.25, math.NaN(), -3, math.Inf(1), 1, math.Inf(-1), 1000}
		source := r.Store(tensor.Float32, wild).View([]int{1, len(wild)})
		for format, want := range map[vk.Format][]float64{
			vk.FormatR32Sfloat: wild, rgba8: {64.0 / 255, 0, 0, 1, 1, 0, 1},
		} {
			img := r.Image(format, len(wild), 1)
			OK(t, r.Turn(func(turn interop.CUDATurn) error {
				return converter.ToImage(turn, img, source, tensor.Pixels{})
			}))
			for x, got := range r.Read(img).Colors {
				if cmp.Compare(got[0], want[x]) != 0 {
					t.Errorf("in %v, %v became %v, want %v", format, wild[x], got[0], want[x])
				}
			}
		}
	})
}

func TestStretchingAgreesWithPyTorch(t *testing.T) {
	Need(t)
	SkipIfShort(t, "TestConversionsMatchTheReference")
	picture := testpixels.Noise(97, 61, 2)
	python := exec.CommandContext(t.Context(), "python3", "testdata/interpolate.py", "97x61", "40x23", "211x150")
	python.Stdin = bytes.NewReader(Must(binary.Append(nil, binary.NativeEndian, picture.Colors))(t))
	python.Stderr = os.Stderr
	output := bytes.NewReader(Must(python.Output())(t))
	wanted := []testpixels.Picture{testpixels.Noise(40, 23, 0), testpixels.Noise(211, 150, 0)}
	for _, want := range wanted {
		OK(t, binary.Read(output, binary.NativeEndian, want.Colors))
	}
	dev, converter := openConverter(t, true)
	testpixels.OnBothRoutes(t, dev, func(t *testing.T, r testpixels.Rig) {
		f := form{elementType: tensor.Float16, channels: 4}
		_, source := f.store(r, picture)
		original := r.Image(rgba8, picture.Width, picture.Height)
		r.Write(original, picture)
		for _, want := range wanted {
			store, destination := f.store(r, testpixels.Noise(want.Width, want.Height, 3))
			stretched := r.Image(rgba8, want.Width, want.Height)
			OK(t, r.Turn(func(turn interop.CUDATurn) error {
				return cmp.Or(converter.FromImage(turn, destination, original, f.pixels),
					converter.ToImage(turn, stretched, source, f.pixels))
			}))
			OK(t, f.holds(store, want, 2.0/255), r.Read(stretched).Matches(want, 2.0/255))
		}
	})
}

func BenchmarkConverter(b *testing.B) {
	Need(b)
	dev, converter := openConverter(b, false)
	for name, route := range testpixels.Routes {
		r := testpixels.NewRig(b, dev, route)
		frame := r.Image(rgba8, 1920, 1080)
		_, input := form{elementType: tensor.Float16, channels: 3}.store(r, testpixels.Noise(640, 640, 1))
		b.Run("ToImage/"+name, func(b *testing.B) {
			r.Measure(b, func(turn interop.CUDATurn) error {
				return converter.ToImage(turn, frame, input, tensor.Pixels{})
			})
		})
		b.Run("FromImage/"+name, func(b *testing.B) {
			r.Measure(b, func(turn interop.CUDATurn) error {
				return converter.FromImage(turn, input, frame, tensor.Pixels{})
			})
		})
	}
}
