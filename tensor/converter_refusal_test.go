//go:build linux

package tensor_test

import (
	"cmp"
	"io"
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpixels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/vk"
)

func TestTheConverterNamesWhatItRefuses(t *testing.T) {
	dev, converter := openConverter(t, true)
	Fails(t, Err(tensor.NewConverter(nil)), interop.ErrInvalid, "device is nil")
	r := testpixels.NewRig(t, dev, interop.RouteQueue)
	refuses := func(view tensor.Tensor, img *interop.Image, pixels tensor.Pixels, kind error, words string) {
		t.Helper()
		OK(t, r.Turn(func(turn interop.CUDATurn) error {
			Fails(t, converter.FromImage(turn, view, img, pixels), kind, words)
			Fails(t, converter.ToImage(turn, img, view, pixels), kind, words)
			return nil
		}))
	}
	var plain tensor.Pixels
	img, picture := r.Image(rgba8, 4, 4), r.Store(tensor.Float32, make([]float64, 3*5*6)).View([]int{3, 5, 6})
	for words, view := range map[string]tensor.Tensor{
		"zero Tensor":                  {},
		"has no index 3":               picture.Index(3),
		"not int32":                    r.Repeated(tensor.Int32, 3, 4, 4),
		"float32[6] is not one":        picture.Index(0).Index(0),
		"[2 3 4 4] is not one picture": r.Repeated(tensor.Uint8, 2, 3, 4, 4),
		"has 2 channels":               picture.Slice(0, 0, 2),
		"a picture of 6x0":             picture.Slice(1, 0, 0),
		"a picture of 65537x1":         r.Repeated(tensor.Uint8, 1, 65537),
	} {
		refuses(view, img, plain, interop.ErrInvalid, words)
	}
	for words, pixels := range map[string]tensor.Pixels{
		"has 6 channels":     {Layout: tensor.NHWC},
		"Pixels.Layout is 2": {Layout: 2},
		"no finite value":    {Mean: [3]float32{float32(math.NaN())}},
	} {
		refuses(picture, img, pixels, interop.ErrInvalid, words)
	}
	refuses(r.Repeated(tensor.Uint8, 1, 1), img, tensor.Pixels{Mean: [3]float32{1}}, interop.ErrInvalid, "not uint8")
	refuses(picture, nil, plain, interop.ErrInvalid, "image is nil")
	for _, format := range []vk.Format{vk.FormatR8G8Unorm, vk.FormatR8G8B8A8Uint, vk.FormatR8G8B8A8Snorm} {
		refuses(picture, r.Image(format, 4, 4), plain, interop.ErrNotSupported, format.String())
	}
	for words, desc := range map[string]interop.ImageDesc{
		"with 2 layers": {Layers: 2}, "must be 2D": {Shape: vk.Shape3D, Depth: 2}, "linear": {Linear: true},
		"needs vk.ImageUsageStorage": {},
	} {
		desc.Format, desc.Width, desc.Height = rgba8, 4, 4
		refuses(picture, Must(dev.NewImage(t.Context(), desc))(t), plain, interop.ErrNotSupported, words)
	}

	desc := tensor.Desc{Type: tensor.Uint8, Shape: []int{2, 2}}
	own := Must(tensor.OverMemory(Must(dev.CUDA().NewMemory(4))(t), desc))(t)
	refuses(own, img, plain, interop.ErrNotSupported, "CUDA's own memory is out of reach")
	held := Must(dev.NewBuffer(t.Context(), interop.BufferDesc{Size: 4, Usage: vk.BufferUsageAddress}))(t)
	Must(dev.NewHandover(t.Context(), held))(t)
	refuses(Must(tensor.OverBuffer(held, desc))(t), img, plain, interop.ErrInvalid, "this turn does not hold it")
	OK(t, converter.Close(), converter.Close())
	refuses(picture, img, plain, interop.ErrClosed, "kernel")
}

func TestOverlappingElementsAreReadButNeverWritten(t *testing.T) {
	dev, converter := openConverter(t, true)
	r := testpixels.NewRig(t, dev, interop.RouteStream)
	img, store := r.Image(rgba8, 4, 4), r.Store(tensor.Uint8, make([]float64, 200))
	random := rand.New(rand.NewPCG(3, 4))
	written, refused := 0, 0
	OK(t, r.Turn(func(turn interop.CUDATurn) error {
		for range 300 {
			shape := []int{3, 1 + random.IntN(3), 1 + random.IntN(3)}
			strides := []int{random.IntN(12), random.IntN(12), random.IntN(12)}
			view, places := store.View(shape, strides...), map[int]bool{}
			for i := range view.Len() {
				places[i%3*strides[0]+i/3%shape[1]*strides[1]+i/3/shape[1]*strides[2]] = true
			}
			OK(t, converter.ToImage(turn, img, view, tensor.Pixels{}))
			if err := converter.FromImage(turn, view, img, tensor.Pixels{}); len(places) < view.Len() {
				Fails(t, err, interop.ErrInvalid, "may overlap")
				refused++
			} else if err == nil {
				written++
			}
		}
		return nil
	}))
	if written < 50 || refused < 50 {
		t.Errorf("%d views were written, and %d refused", written, refused)
	}
}

func TestAConverterThatFailsToLoadLeaksNothing(t *testing.T) {
	spy := Spy(t)
	dev := Must(interop.Open(interop.Options{}))(t)
	defer dev.Close()
	FailEachCall(t, spy, func() (io.Closer, error) { return tensor.NewConverter(dev) })
}

func TestConvertingAllocatesNothing(t *testing.T) {
	dev, converter := openConverter(t, false)
	testpixels.OnBothRoutes(t, dev, func(_ *testing.T, r testpixels.Rig) {
		img, f := r.Image(rgba8, 8, 8), forms[len(forms)-1]
		_, view := f.store(r, testpixels.Noise(5, 5, 1))
		r.AllocatesNothing(func(turn interop.CUDATurn) error {
			return cmp.Or(converter.ToImage(turn, img, view, f.pixels), converter.FromImage(turn, view, img, f.pixels))
		})
	})
}
