//go:build linux

package gputest

import (
	"encoding/binary"
	"image"
	"math"

	"github.com/vkcuda/vkcuda/internal/testkit/standin"
)

// Upright returns the corrected picture at its own size.
func (c Corrected) Upright() *image.RGBA {
	width, height := len(c.Planes[0][0]), len(c.Planes[0])
	if c.Rotation%180 != 0 {
		width, height = height, width
	}
	return &image.RGBA{Pix: c.RGBA(width, height), Stride: 4 * width, Rect: image.Rect(0, 0, width, height)}
}

// A tap is a sample's share of a pixel, along one axis.
type tap struct {
	sample int
	share  float64
}

// tapsOf returns the taps of each pixel, for a side of samples that is scaled bilinearly to a side of pixels.
func tapsOf(pixels, samples int, antialias bool) [][]tap {
	ratio, radius := float64(samples)/float64(pixels), 1.0
	if antialias {
		radius = max(ratio, 1)
	}
	all := make([][]tap, pixels)
	for pixel := range all {
		total := 0.0
		for sample := range samples {
			if weight := 1 - math.Abs(float64(sample)+0.5-(float64(pixel)+0.5)*ratio)/radius; weight > 0 {
				all[pixel] = append(all[pixel], tap{sample, weight})
				total += weight
			}
		}
		for i := range all[pixel] {
			all[pixel][i].share /= total
		}
	}
	return all
}

// Resize scales a region of a picture to fill target. The result gives the red, green and blue, from 0 to 1, of a pixel
// in target.
func Resize(picture *image.RGBA, region, target image.Rectangle, antialias bool) func(image.Point) [3]float64 {
	columns, rows := tapsOf(target.Dx(), region.Dx(), antialias), tapsOf(target.Dy(), region.Dy(), antialias)
	return func(at image.Point) (rgb [3]float64) {
		for _, y := range rows[at.Y-target.Min.Y] {
			for _, x := range columns[at.X-target.Min.X] {
				texel := picture.Pix[picture.PixOffset(region.Min.X+x.sample, region.Min.Y+y.sample):]
				for channel, value := range texel[:3] {
					rgb[channel] += x.share * y.share * float64(value) / 255
				}
			}
		}
		return rgb
	}
}

// toRow is what the stand-in runs for the kernel to_row of package tensor/batch.
func toRow(args []standin.Arg) bool {
	const componentsBytes, colorBytes = 56, 24
	var (
		e struct {
			Width, Height, Element, PixelStride, ChannelStride, BGR, Antialias int32
			Scale, Bias, Padding                                               [3]float32
		}
		spans [2]struct{ FirstSample, Samples, FirstPixel, Pixels int32 }
	)
	source := args[2]
	c, err := correctedOf(source, source.Bytes[componentsBytes:], source.Bytes[componentsBytes+colorBytes:])
	for i, target := range map[int]any{1: &e, 3: &spans[0], 4: &spans[1]} {
		if _, decodeErr := binary.Decode(args[i].Bytes, binary.NativeEndian, target); decodeErr != nil || err != nil {
			return false
		}
	}
	rectangle := func(x, y, width, height int32) image.Rectangle {
		return image.Rect(int(x), int(y), int(x+width), int(y+height))
	}
	region := rectangle(spans[0].FirstSample, spans[1].FirstSample, spans[0].Samples, spans[1].Samples)
	target := rectangle(spans[0].FirstPixel, spans[1].FirstPixel, spans[0].Pixels, spans[1].Pixels)
	resized := Resize(c.Upright(), region, target, e.Antialias != 0)
	for pixel := range e.Width * e.Height {
		values := e.Padding
		if at := image.Pt(int(pixel%e.Width), int(pixel/e.Width)); at.In(target) {
			rgb := resized(at)
			values = [3]float32{float32(rgb[2*e.BGR]), float32(rgb[1]), float32(rgb[2-2*e.BGR])}
		}
		for i, value := range values {
			index := pixel*e.PixelStride + int32(i)*e.ChannelStride
			storeElement(args[0].Memory[index<<e.Element:], 1<<e.Element, value*e.Scale[i]+e.Bias[i])
		}
	}
	return true
}

// storeElement stores a uint8, float16 or float32, by its size.
func storeElement(memory []byte, size int, value float32) {
	switch size {
	case 1:
		memory[0] = byte(value + 0.5)
	case 2: // The factor moves the exponent to a float16's bias.
		bits := math.Float32bits(value * 0x1p-112)
		binary.NativeEndian.PutUint16(memory, uint16(bits>>16&0x8000|(bits&0x7fffffff+0x1000)>>13))
	default:
		binary.NativeEndian.PutUint32(memory, math.Float32bits(value))
	}
}
