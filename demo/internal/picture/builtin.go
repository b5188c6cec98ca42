package picture

import (
	"image"
	"image/color"
	"math"
	"math/rand/v2"
)

// Builtin returns the picture for when the user gives none: tiles of fine arcs that join up, so
// that both the lens and the blur show.
func Builtin() *image.RGBA {
	const tile, across, down = 120, 16, 9
	picture := image.NewRGBA(image.Rect(0, 0, across*tile, down*tile))
	var arcs [tile][tile]float64
	for y := range tile {
		for x := range tile {
			fx, fy := (float64(x)+0.5)/tile, (float64(y)+0.5)/tile
			offCentre := min(math.Abs(math.Hypot(fx, fy)-0.5), math.Abs(math.Hypot(1-fx, 1-fy)-0.5))
			arcs[y][x] = min(max((0.17-offCentre)*tile, 0), 1) * min(0.85+0.6*math.Cos(offCentre*92), 1)
		}
	}
	var hues [(across + down) * tile][3]float64
	for i := range hues {
		for channel := range hues[i] {
			hues[i][channel] = 150 + 105*math.Cos(float64(i)/420+1.4*float64(channel))
		}
	}
	random := rand.New(rand.NewPCG(7, 11))
	for index := range across * down {
		flip := random.IntN(2) == 1
		for y := range tile {
			for x := range tile {
				at := image.Pt(index%across*tile+x, index/across*tile+y)
				light := arcs[y][x]
				if flip {
					light = arcs[y][tile-1-x]
				}
				light = 0.1 + 0.9*light
				hue := hues[at.X+at.Y]
				lit := color.RGBA{uint8(hue[0] * light), uint8(hue[1] * light), uint8(hue[2] * light), 255}
				picture.SetRGBA(at.X, at.Y, lit)
			}
		}
	}
	return picture
}
