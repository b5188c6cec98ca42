//go:build linux

package gputest

import (
	"encoding/binary"
	"math"

	"github.com/vkcuda/vkcuda/internal/testkit/standin"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
)

// A YUV is a 4:2:0 picture in host memory, for checking the kernels of package video against.
type YUV struct {
	Luma, Chroma []byte
	Layout       YUVLayout
	Color        YUVColor
}

// YUVLayout is the part of struct Picture in video.cu that follows the two pointers.
type YUVLayout struct {
	Pitch, Width, Height, Wide int32
	ChromaX, ChromaY           float32
}

// YUVColor is struct Color in picture.cuh.
type YUVColor struct{ Red, Blue, LumaZero, LumaRange, ChromaZero, ChromaRange float32 }

// BT709 is the BT.709 matrix, for 8 bits in the limited range.
var BT709 = YUVColor{Red: 0.2126, Blue: 0.0722, LumaZero: 16, LumaRange: 219, ChromaZero: 128, ChromaRange: 224}

// YUVOf returns a shot in BT.709.
func YUVOf(shot testvideo.Shot) YUV {
	data := shot.NV12()
	layout := YUVLayout{Pitch: int32(shot.Width), Width: int32(shot.Width), Height: int32(shot.Height), ChromaY: 0.5}
	return YUV{Luma: data, Chroma: data[shot.Width*shot.Height:], Layout: layout, Color: BT709}
}

// interpolate returns the value of plane 0, 1 or 2 at a position between its samples.
func (p YUV) interpolate(plane int, x, y float64) float64 {
	data := p.Luma
	step := 1
	if plane > 0 {
		data = p.Chroma
		step = 2
	}
	at := func(x, y float64) float64 {
		column := min(max(int(x), 0), (int(p.Layout.Width)-1)/step)
		row := min(max(int(y), 0), (int(p.Layout.Height)-1)/step)
		start := data[row*int(p.Layout.Pitch):]
		i := column*step + plane/2
		if p.Layout.Wide != 0 {
			return float64(binary.LittleEndian.Uint16(start[2*i:]))
		}
		return float64(start[i])
	}
	left, top := math.Floor(x), math.Floor(y)
	along := func(row float64) float64 { return at(left, row)*(1+left-x) + at(left+1, row)*(x-left) }
	return along(top)*(1+top-y) + along(top+1)*(y-top)
}

// RGBA returns the rows of the picture converted and scaled.
func (p YUV) RGBA(width, height int) (rows []byte) {
	scaleX, scaleY := float64(p.Layout.Width)/float64(width), float64(p.Layout.Height)/float64(height)
	across, down := min(int(math.Ceil(scaleX/2)), 8), min(int(math.Ceil(scaleY/2)), 8)
	taps := float32(across * down)
	c := p.Color
	for texel := range width * height {
		var mean [3]float32
		for tap := range across * down {
			x := (float64(texel%width)+(float64(tap%across)+0.5)/float64(across))*scaleX - 0.5
			y := (float64(texel/width)+(float64(tap/across)+0.5)/float64(down))*scaleY - 0.5
			chromaX, chromaY := (x-float64(p.Layout.ChromaX))/2, (y-float64(p.Layout.ChromaY))/2
			mean[0] += float32(p.interpolate(0, x, y)) / taps
			mean[1] += float32(p.interpolate(1, chromaX, chromaY)) / taps
			mean[2] += float32(p.interpolate(2, chromaX, chromaY)) / taps
		}
		luma := (mean[0] - c.LumaZero) / c.LumaRange
		cb := (mean[1] - c.ChromaZero) / c.ChromaRange
		cr := (mean[2] - c.ChromaZero) / c.ChromaRange
		green := luma - 2*(c.Blue*(1-c.Blue)*cb+c.Red*(1-c.Red)*cr)/(1-c.Red-c.Blue)
		for _, value := range [...]float32{luma + 2*(1-c.Red)*cr, green, luma + 2*(1-c.Blue)*cb, 1} {
			rows = append(rows, byte(255*min(max(value, 0), 1)+0.5))
		}
	}
	return rows
}

// toRGBA is what the stand-in runs for the kernel to_rgba. It writes only RGBA8.
func toRGBA(args []standin.Arg) bool {
	plane := args[0].Levels[0]
	width, height := args[1].Int(), args[2].Int()
	picture := args[4]
	p := YUV{Luma: picture.Fields[0], Chroma: picture.Fields[1]}
	_, layoutErr := binary.Decode(picture.Bytes[16:], binary.NativeEndian, &p.Layout)
	_, colorErr := binary.Decode(args[5].Bytes, binary.NativeEndian, &p.Color)
	rows := p.RGBA(width, height)
	for y := range height {
		copy(plane.Bytes[y*plane.Pitch:], rows[4*width*y:][:4*width])
	}
	return layoutErr == nil && colorErr == nil && args[3].Int() == 0
}

// Near reports whether no byte differs by more than 1.
func Near(got, want []byte) bool {
	for i := range min(len(got), len(want)) {
		if max(got[i], want[i])-min(got[i], want[i]) > 1 {
			return false
		}
	}
	return len(got) == len(want)
}
