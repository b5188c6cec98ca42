//go:build linux

package overlay_test

import (
	"image"
	"slices"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpixels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/overlay"
)

func BenchmarkPainter(b *testing.B) {
	Need(b)
	dev, painter := openPainter(b, overlay.Desc{Labels: []string{"person", "bicycle", "car"}}, false)
	letterbox := tensor.Mapping{Input: image.Pt(640, 640), Placed: tensor.Box{Top: 140, Right: 640, Bottom: 500}}
	// rowsWith has boxes that all lie in the frame, of which the first few have a high enough score.
	rowsWith := func(count, drawn int) (rows [][]float64) {
		for i := range count {
			left, top := float64(i*97%520), float64(150+i*53%230)
			rows = append(rows, []float64{left, top, left + 80, top + 110, 0.1, float64(i % 3)})
		}
		for _, row := range rows[:drawn] {
			row[4] = 0.9
		}
		return rows
	}
	for routeName, route := range testpixels.Routes {
		r := testpixels.NewRig(b, dev, route)
		frame := r.Image(rgba8, 1920, 1080)
		ones := slices.Repeat([]float64{1}, 32*160*160)
		measure := func(name string, draw drawFunc, results tensor.Tensor) {
			b.Run(name+"/"+routeName, func(b *testing.B) {
				r.Measure(b, func(turn interop.CUDATurn) error { return draw(turn, frame, results, letterbox) })
			})
		}
		measure("20-of-300-boxes", painter.Boxes, tableOf(r, tensor.Float32, rowsWith(300, 20)))
		measure("4096-boxes", painter.Boxes, tableOf(r, tensor.Float32, rowsWith(4096, 4096)))
		measure("class-numbers", painter.Masks, r.Store(tensor.Int64, ones).View([]int{640, 640}))
		measure("32-planes", painter.Masks, r.Store(tensor.Float16, ones).View([]int{32, 160, 160}))
		// Filling the frame is the yardstick for the others.
		b.Run("fill/"+routeName, func(b *testing.B) {
			r.Measure(b, func(turn interop.CUDATurn) error { return turn.FillImage(frame.Surface(0), [4]byte{}) })
		})
		b.Run("text/"+routeName, func(b *testing.B) {
			r.Measure(b, func(turn interop.CUDATurn) error {
				return painter.Text(turn, frame, "Front door 12:00:59", image.Point{})
			})
		})
	}
}
