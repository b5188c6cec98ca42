//go:build linux

package testpixels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

// A Color is red, green, blue and alpha, which usually run from 0 to 1.
type Color [4]float64

// Grey returns an opaque grey.
func Grey(value float64) Color { return Color{value, value, value, 1} }

// Luma returns the colour's grey by BT.601.
func (c Color) Luma() float64 { return 0.299*c[0] + 0.587*c[1] + 0.114*c[2] }

// Towards returns the colour with a share of another.
func (c Color) Towards(other Color, share float64) Color {
	for i := range c {
		c[i] += share * (other[i] - c[i])
	}
	return c
}

// A Picture is rows of colours.
type Picture struct {
	Width, Height int
	Colors        []Color
}

// NewPicture calls colorAt for each pixel, row by row.
func NewPicture(width, height int, colorAt func(x, y int) Color) Picture {
	p := Picture{width, height, make([]Color, width*height)}
	for i := range p.Colors {
		p.Colors[i] = colorAt(i%width, i/width)
	}
	return p
}

// Noise returns a picture whose values are all 255ths.
func Noise(width, height int, seed uint64) Picture {
	random := rand.New(rand.NewPCG(seed, 0))
	return NewPicture(width, height, func(_, _ int) (color Color) {
		for i := range color {
			color[i] = float64(random.IntN(256)) / 255
		}
		return color
	})
}

// At returns a pixel, or the nearest one to a place outside the picture.
func (p Picture) At(x, y int) Color {
	return p.Colors[min(max(y, 0), p.Height-1)*p.Width+min(max(x, 0), p.Width-1)]
}

// Sample interpolates between four pixels. The centre of the first pixel is at 0.5.
func (p Picture) Sample(x, y float64) Color {
	left, top := math.Floor(x-0.5), math.Floor(y-0.5)
	row := func(y int) Color { return p.At(int(left), y).Towards(p.At(int(left)+1, y), x-0.5-left) }
	return row(int(top)).Towards(row(int(top)+1), y-0.5-top)
}

// Stretched samples the picture at the centres of another size's pixels.
func (p Picture) Stretched(width, height int) Picture {
	across, down := float64(p.Width)/float64(width), float64(p.Height)/float64(height)
	return NewPicture(width, height, func(x, y int) Color {
		return p.Sample((float64(x)+0.5)*across, (float64(y)+0.5)*down)
	})
}

// Map returns the picture with each colour changed.
func (p Picture) Map(change func(Color) Color) Picture {
	return NewPicture(p.Width, p.Height, func(x, y int) Color { return change(p.At(x, y)) })
}

// Matches returns an error unless every pixel is within a tolerance of the wanted one.
func (p Picture) Matches(want Picture, tolerance float64) error {
	near := func(got, wanted float64) bool { return math.Abs(got-wanted) <= tolerance }
	var wrong []int
	for i, wanted := range want.Colors {
		if !slices.EqualFunc(p.Colors[i][:], wanted[:], near) {
			wrong = append(wrong, i)
		}
	}
	if len(wrong) == 0 {
		return nil
	}
	x, y := wrong[0]%p.Width, wrong[0]/p.Width
	return fmt.Errorf("%d pixels are wrong; %d, %d is %.4f, want %.4f", len(wrong), x, y, p.At(x, y), want.At(x, y))
}
