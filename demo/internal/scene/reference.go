package scene

import (
	"image"
	"math"
	"runtime"
	"sync"
)

// eachCell calls thread for every cell of a grid, in parallel, as a kernel's launch would.
func eachCell(size image.Point, thread func(x, y int)) {
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		group.Go(func() {
			for y := first; y < size.Y; y += workers {
				for x := range size.X {
					thread(x, y)
				}
			}
		})
	}
	group.Wait()
}

type rgb [3]float32

func putColor(dst *image.RGBA, x, y int, color rgb) {
	texel := dst.Pix[dst.PixOffset(x, y):][:4]
	for i, value := range color {
		texel[i] = uint8(unit(value)*255 + 0.5)
	}
	texel[3] = 255
}

func unit(v float32) float32 { return min(max(v, 0), 1) }
func sqrt(v float32) float32 { return float32(math.Sqrt(float64(v))) }
func log2(v float32) float32 { return float32(math.Log2(float64(v))) }
func cos(v float32) float32  { return float32(math.Cos(float64(v))) }
