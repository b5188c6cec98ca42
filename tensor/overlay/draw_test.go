//go:build linux

package overlay_test

import (
	"cmp"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpixels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/vk"
)

// No side is a whole number of tiles. No mapping takes an edge or a centre to where rounding could go either way.
const width, height = 330, 190

var (
	ground = testpixels.Noise(width, height, 1)
	whole  = tensor.Mapping{Input: image.Pt(width, height), Placed: tensor.Box{Right: width, Bottom: height}}
	// mappings has the zero Mapping, a letterbox and a crop.
	mappings = []tensor.Mapping{
		{},
		{Input: image.Pt(128, 128), Placed: tensor.Box{Left: 9, Top: 26, Right: 119, Bottom: 102.25}},
		{Input: image.Pt(256, 256), Placed: tensor.Box{Left: -40, Top: -8, Right: 290, Bottom: 277}},
	}
)

// drawsAs checks that draw changes the ground as the reference does.
func drawsAs(
	t *testing.T, r testpixels.Rig, img *interop.Image, draw func(interop.CUDATurn) error, reference func(canvas),
) {
	t.Helper()
	r.Write(img, ground)
	want := newCanvas(t, r.Read(img))
	reference(want)
	OK(t, r.Turn(draw))
	if err := r.Read(img).Matches(want.Picture, rounding); err != nil {
		t.Errorf("%v: %v", img.Desc().Format, err)
	}
}

// randomRows has boxes in and around the input. Each value is exact in float16, and a share of the scores is high.
func randomRows(count int, share float64, input image.Point, seed uint64) (rows [][]float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		left, top := float64(random.IntN(input.X+20)-20), float64(random.IntN(input.Y+20)-20)
		score := float64(1+2*random.IntN(16)) / 64
		if random.Float64() < share {
			score += 0.5
		}
		rows = append(rows, []float64{
			left, top, left + float64(random.IntN(input.X/2)), top + float64(random.IntN(input.Y/2)),
			score, []float64{0, 1, 2, 4, 9, 10, 1234}[random.IntN(7)],
		})
	}
	return rows
}

func tableOf(r testpixels.Rig, elementType tensor.Type, rows [][]float64) tensor.Tensor {
	return r.Store(elementType, slices.Concat(rows...)).View([]int{len(rows), len(rows[0])})
}

func TestBoxesMatchTheReference(t *testing.T) {
	Need(t)
	dev, painter := openPainter(t, style, true)
	nan, inf := math.NaN(), math.Inf(1)
	wild := [][]float64{
		{nan, 5, 50, 50, 1, 0}, {5, 5, inf, 50, 1, 0}, {5, -inf, 50, 50, 1, 0}, {5, 5, 50, nan, 1, 0},
		{5, 5, 50, 50, nan, 0}, {5, 5, 50, 50, inf, 0}, {5, 5, 50, 50, 1, nan}, {5, 5, 50, 50, 1, -1},
		{5, 5, 50, 50, 1, 1 << 24}, {5, 5, 50, 50, 1, 3e38}, {50, 5, 5, 50, 1, 0}, {5, 50, 50, 50, 1, 0},
		{1e9, 1e9, 2e9, 2e9, 1, 0}, {-9, -9, 0, 0, 1, 0}, {40, 40, 90, 90, 0.499, 0},
		// The rest are drawn.
		{-3e38, -3e38, 3e38, 3e38, 3e38, 1<<24 - 1}, {100.1, 60.1, 100.2, 60.2, 0.5, 1.9},
		{329.8, 189.8, 400, 400, 0.75, 2}, {200, 100, 240, 130, 0.999, 3}, {320, 13, 328, 40, 0.6, 0},
	}
	testpixels.OnBothRoutes(t, dev, func(t *testing.T, r testpixels.Rig) {
		check := func(img *interop.Image, boxes tensor.Tensor, rows [][]float64, mapping tensor.Mapping) {
			t.Helper()
			drawsAs(t, r, img, func(turn interop.CUDATurn) error { return painter.Boxes(turn, img, boxes, mapping) },
				func(c canvas) { c.boxes(rows, cmp.Or(mapping, whole)) })
		}
		for i, format := range []vk.Format{rgba8, vk.FormatB8G8R8A8Srgb, vk.FormatR16G16B16A16Sfloat} {
			rows := randomRows(300, 0.1, cmp.Or(mappings[i], whole).Input, uint64(i))
			check(r.Image(format, width, height), tableOf(r, tensor.Float16, rows), rows, mappings[i])
		}
		img := r.Image(rgba8, width, height)
		check(img, tableOf(r, tensor.Float32, wild).Reshape(1, len(wild), 6), wild, tensor.Mapping{})
		check(img, tableOf(r, tensor.Float32, wild).Slice(0, 0, 0), nil, tensor.Mapping{})

		// Every row of a full table touches the same tiles, and the last one shows around the others.
		crowd := append(slices.Repeat([][]float64{{40, 40, 60, 60, 1, 0}}, 4095), []float64{35, 45, 70, 70, 1, 1})
		check(img, tableOf(r, tensor.Float32, crowd), [][]float64{crowd[0], crowd[4095]}, tensor.Mapping{})

		for columns := 4; columns <= 6; columns++ {
			rows := randomRows(20, 0.5, whole.Input, 7)
			transposed := make([][]float64, columns)
			for i, row := range rows {
				rows[i] = row[:columns]
				for column, value := range rows[i] {
					transposed[column] = append(transposed[column], value)
				}
			}
			check(img, tableOf(r, tensor.Float32, transposed).Permute(1, 0), rows, tensor.Mapping{})
		}
	})
}

// maskSize is odd, so that no texel's centre lies on the edge between two of a mask's pixels.
var maskSize = image.Pt(31, 17)

func TestMasksOfNumbersMatchTheReference(t *testing.T) {
	Need(t)
	dev, painter := openPainter(t, style, true)
	testpixels.OnBothRoutes(t, dev, func(t *testing.T, r testpixels.Rig) {
		img, random := r.Image(vk.FormatB8G8R8A8Unorm, width, height), rand.New(rand.NewPCG(1, 0))
		for i, elementType := range []tensor.Type{tensor.Uint8, tensor.Int8, tensor.Int16, tensor.Int32, tensor.Int64} {
			classes := []float64{0, 1, 2, 3, 7, 203}
			if elementType != tensor.Uint8 {
				classes[5] = math.Ldexp(1, 7*elementType.Bytes()-1)
				classes = append(classes, -1, -classes[5])
			}
			numbers := make([]float64, maskSize.X*maskSize.Y)
			for i := range numbers {
				numbers[i] = classes[random.IntN(len(classes))]
			}
			masks := r.Store(elementType, numbers).View([]int{1, maskSize.X, maskSize.Y}).Permute(0, 2, 1)
			mapping := mappings[i%len(mappings)]
			classAt := func(x, y float64) int {
				if class := int(numbers[int(x)*maskSize.Y+int(y)]); class != style.Background {
					return class
				}
				return -1
			}
			drawsAs(t, r, img, func(turn interop.CUDATurn) error { return painter.Masks(turn, img, masks, mapping) },
				func(c canvas) { c.masks(maskSize, cmp.Or(mapping, whole), classAt) })
		}
	})
}

func TestMasksOfPlanesMatchTheReference(t *testing.T) {
	Need(t)
	dev, painter := openPainter(t, style, true)
	testpixels.OnBothRoutes(t, dev, func(t *testing.T, r testpixels.Rig) {
		img := r.Image(vk.FormatR16G16B16A16Sfloat, width, height)
		for i, elementType := range []tensor.Type{tensor.Float32, tensor.Float16, tensor.BFloat16, tensor.Bool} {
			// The planes are a picture's channels. The last repeats the first, and so never wins.
			steps := 128.0 // Each type of float holds these exactly.
			if elementType == tensor.Bool {
				steps = 1
			}
			planes := testpixels.Noise(maskSize.X, maskSize.Y, 2).Map(func(c testpixels.Color) testpixels.Color {
				for plane, value := range c[:3] {
					c[plane] = math.Round(value*value*steps) / steps
				}
				c[3] = c[0]
				return c
			})
			var elements []float64
			for _, values := range planes.Colors {
				elements = append(elements, values[:]...)
			}
			masks := r.Store(elementType, elements).View([]int{maskSize.Y, maskSize.X, 4}).Permute(2, 0, 1)
			mapping, count := mappings[i%len(mappings)], 4
			if elementType == tensor.Bool {
				masks, count = masks.Index(0), 1
			}
			classAt := func(x, y float64) int {
				values := planes.Sample(x, y)
				if greatest := slices.Max(values[:count]); greatest > 0.5 {
					return slices.Index(values[:], greatest)
				}
				return -1
			}
			drawsAs(t, r, img, func(turn interop.CUDATurn) error { return painter.Masks(turn, img, masks, mapping) },
				func(c canvas) { c.masks(maskSize, cmp.Or(mapping, whole), classAt) })
		}

		wild := r.Store(tensor.Float32, []float64{math.NaN(), math.Inf(-1), math.Inf(1)}).View([]int{3, 1, 1})
		drawsAs(t, r, img, func(turn interop.CUDATurn) error { return painter.Masks(turn, img, wild, whole) },
			func(c canvas) { c.masks(image.Pt(1, 1), whole, func(_, _ float64) int { return 2 }) })
	})
}

func TestTextMatchesTheReference(t *testing.T) {
	Need(t)
	dev, painter := openPainter(t, style, true)
	testpixels.OnBothRoutes(t, dev, func(t *testing.T, r testpixels.Rig) {
		img := r.Image(rgba8, width, height)
		for text, at := range map[string]image.Point{
			"Tür 3 – 12:00:59": {10, 20}, "corner": {math.MaxInt, math.MaxInt}, "другой": {math.MinInt, -1},
			strings.Repeat("é", 128): {50, 50}, "": {5, 5},
		} {
			drawsAs(t, r, img, func(turn interop.CUDATurn) error { return painter.Text(turn, img, text, at) },
				func(c canvas) { c.plate(text, at, testpixels.Grey(0)) })
		}
	})
}

func TestOnePainterServesManyRingsAtOnce(t *testing.T) {
	dev, painter := openPainter(t, style, true)
	var waits []func(time.Duration) error
	var checks []func()
	for i := range 4 {
		r := testpixels.NewRig(t, dev, interop.Route(i%2))
		rows, img := randomRows(300, 0.1, whole.Input, uint64(i)), r.Image(rgba8, width, height)
		boxes, want := tableOf(r, tensor.Float32, rows), newCanvas(t, ground)
		r.Write(img, ground)
		want.boxes(rows, whole)
		checks = append(checks, func() { OK(t, r.Read(img).Matches(want.Picture, rounding)) })
		waits = append(waits, Start(t, func() (err error) {
			for frame := 0; frame < Pick(200, 20) && err == nil; frame++ {
				err = r.Turn(func(turn interop.CUDATurn) error { return painter.Boxes(turn, img, boxes, whole) })
			}
			return err
		}))
	}
	for _, wait := range waits {
		OK(t, wait(time.Minute))
	}
	OK(t, painter.Close()) // The last turns may still be in flight.
	if Real() {
		for _, check := range checks {
			check()
		}
	}
}
