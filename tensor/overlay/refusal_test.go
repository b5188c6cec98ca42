//go:build linux

package overlay_test

import (
	"cmp"
	"context"
	"errors"
	"image"
	"image/color"
	"io"
	"math"
	"strings"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpixels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/overlay"
	"github.com/vkcuda/vkcuda/vk"
)

// A drawFunc is a painter's Boxes or Masks.
type drawFunc func(interop.CUDATurn, *interop.Image, tensor.Tensor, tensor.Mapping) error

var badTexts = map[string]string{
	"has more than 128 characters": strings.Repeat("ü", 129),
	"has the character U+732B '猫'": "a 猫",
	"has the character U+000A":     "two\nlines",
	"is not valid UTF-8":           "caf\xe9",
}

func TestNewNamesWhatItRefuses(t *testing.T) {
	dev := testpixels.Open(t, true)
	nan := float32(math.NaN())
	Fails(t, Err(overlay.New(t.Context(), nil, overlay.Desc{})), interop.ErrInvalid, "device is nil")
	for words, desc := range map[string]overlay.Desc{
		"Desc.Labels is 32769":     {Labels: make([]string, 32769)},
		"Desc.Colors is 32769":     {Colors: make([]color.RGBA, 32769)},
		"Desc.TextHeight is 7":     {TextHeight: 7},
		"Desc.TextHeight is 129":   {TextHeight: 129},
		"Desc.LineWidth is -1":     {LineWidth: -1},
		"Desc.LineWidth is 129":    {LineWidth: 129},
		"Desc.MinScore is 50":      {MinScore: 50},
		"Desc.MinScore is NaN":     {MinScore: nan},
		"Desc.MaskOpacity is -0.5": {MaskOpacity: -0.5},
		"Desc.MaskOpacity is 2":    {MaskOpacity: 2},
		"Desc.MaskOpacity is NaN":  {MaskOpacity: nan},
	} {
		Fails(t, Err(overlay.New(t.Context(), dev, desc)), interop.ErrInvalid, words)
	}
	for words, text := range badTexts {
		desc := overlay.Desc{Labels: []string{"fine", text}}
		Fails(t, Err(overlay.New(t.Context(), dev, desc)), interop.ErrInvalid, "Desc.Labels[1] "+words)
	}
	over, cancel := context.WithCancel(t.Context())
	cancel()
	Fails(t, Err(overlay.New(over, dev, overlay.Desc{})), context.Canceled)
	atTheLimits := overlay.Desc{Labels: make([]string, 32768), TextHeight: 128, LineWidth: 128, MinScore: -1}
	OK(t, Must(overlay.New(t.Context(), dev, atTheLimits))(t).Close())
}

func TestDrawingNamesWhatItRefuses(t *testing.T) {
	dev, painter := openPainter(t, overlay.Desc{}, true)
	r := testpixels.NewRig(t, dev, interop.RouteStream)
	img, results := r.Image(rgba8, 8, 8), r.Repeated(tensor.Float32, 3, 6)
	try := func(draw drawFunc, img *interop.Image, results tensor.Tensor, mapping tensor.Mapping) error {
		return r.Turn(func(turn interop.CUDATurn) error { return draw(turn, img, results, mapping) })
	}
	text := func(text string) drawFunc {
		return func(turn interop.CUDATurn, img *interop.Image, _ tensor.Tensor, _ tensor.Mapping) error {
			return painter.Text(turn, img, text, image.Point{})
		}
	}
	for words, boxes := range map[string]tensor.Tensor{
		"zero Tensor":                {},
		"[6]; they must be [K 6]":    results.Index(0),
		"[3 3]; they must be [K 6]":  results.Slice(1, 0, 3),
		"[3 7]; they must be [K 6]":  r.Repeated(tensor.Float32, 3, 7),
		"Index takes from a batch":   r.Repeated(tensor.Float32, 2, 4, 6),
		"must be float32 or float16": r.Repeated(tensor.Int32, 3, 6),
		"the limit is 4096 rows":     r.Repeated(tensor.Float16, 4097, 6),
	} {
		Fails(t, try(painter.Boxes, img, boxes, whole), interop.ErrInvalid, words)
	}
	for words, masks := range map[string]tensor.Tensor{
		"has no index 3":             results.Index(3),
		"[6]; they must be [H W]":    results.Index(0),
		"Index takes from a batch":   r.Repeated(tensor.Bool, 2, 3, 4, 4),
		"they must be integers":      r.Repeated(tensor.Float64, 4, 4),
		"integers are class numbers": r.Repeated(tensor.Uint8, 2, 4, 4),
		"the limit is 1024 planes":   r.Repeated(tensor.Bool, 1025, 4, 4),
		"[3 0]; each side":           results.Slice(1, 0, 0),
		"[65537 1]; each side":       r.Repeated(tensor.Int8, 65537, 1),
	} {
		Fails(t, try(painter.Masks, img, masks, whole), interop.ErrInvalid, words)
	}
	for words, bad := range badTexts {
		Fails(t, try(text(bad), img, results, whole), interop.ErrInvalid, "the text "+words)
	}
	noInput := tensor.Mapping{Placed: whole.Placed}
	Fails(t, try(painter.Masks, img, results, noInput), interop.ErrInvalid, "Mapping.Input")

	held := Must(dev.NewBuffer(t.Context(), interop.BufferDesc{Size: 24}))(t)
	Must(dev.NewHandover(t.Context(), held))(t)
	elsewhere := Must(tensor.OverBuffer(held, tensor.Desc{Type: tensor.Float32, Shape: []int{1, 6}}))(t)
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, draw := range []drawFunc{painter.Boxes, painter.Masks} {
		Fails(t, try(draw, img, elsewhere, whole), interop.ErrInvalid, "this turn does not hold it")
		for _, placed := range []tensor.Box{
			{}, {Left: 9, Right: 1, Bottom: 9}, {Right: 9, Bottom: nan}, {Right: inf, Bottom: 9},
		} {
			mapping := tensor.Mapping{Input: whole.Input, Placed: placed}
			Fails(t, try(draw, img, results, mapping), interop.ErrInvalid, "Mapping.Placed")
		}
	}
	all := []drawFunc{painter.Boxes, painter.Masks, text("x")}
	for _, draw := range all {
		OK(t, try(draw, img, results, whole))
		Fails(t, try(draw, nil, results, whole), interop.ErrInvalid, "overlay: the image is nil")
		Fails(t, try(draw, r.Image(vk.FormatR32Uint, 8, 8), results, whole), interop.ErrNotSupported, "R32_UINT")
	}
	OK(t, painter.Close(), painter.Close())
	for _, draw := range all {
		Fails(t, try(draw, img, results, whole), interop.ErrClosed)
	}
}

func TestAPainterThatFailsToLoadLeaksNothing(t *testing.T) {
	spy := Spy(t)
	dev := Must(interop.Open(interop.Options{}))(t)
	defer func() { OK(t, dev.Close()) }()
	construct := func() (io.Closer, error) { return overlay.New(t.Context(), dev, overlay.Desc{TextHeight: 8}) }
	FailEachCall(t, spy, func() (io.Closer, error) {
		painter, err := construct()
		// The copy of the font ends by asking whether CUDA is alive. If that call fails, so does the whole device.
		if errors.Is(err, interop.ErrKernelFault) {
			OK(t, dev.Close())
			dev = Must(interop.Open(interop.Options{}))(t)
			OK(t, Must(construct())(t).Close())
		}
		return painter, err
	})
}

func TestAPainterNeedsNoBufferAddressesAndClosesWithItsDevice(t *testing.T) {
	host := testpixels.Open(t, true, "draw_text").Vulkan().Host()
	host.BufferAddresses = false
	dev := Must(interop.Adopt(interop.Host{Vulkan: host}))(t)
	painter := Must(overlay.New(t.Context(), dev, overlay.Desc{}))(t)
	r := testpixels.NewRig(t, dev, interop.RouteStream)
	img := r.Image(rgba8, 8, 8)
	OK(t, r.Turn(func(turn interop.CUDATurn) error { return painter.Text(turn, img, "x", image.Point{}) }))
	OK(t, dev.Close(), painter.Close())
}

func TestDrawingAllocatesNothing(t *testing.T) {
	dev, painter := openPainter(t, style, false)
	testpixels.OnBothRoutes(t, dev, func(_ *testing.T, r testpixels.Rig) {
		img, results := r.Image(rgba8, 8, 8), r.Repeated(tensor.Float32, 1, 3, 6)
		r.AllocatesNothing(func(turn interop.CUDATurn) error {
			return cmp.Or(painter.Masks(turn, img, results, whole), painter.Boxes(turn, img, results, tensor.Mapping{}),
				painter.Text(turn, img, "Tür 3", image.Point{}))
		})
	})
}
