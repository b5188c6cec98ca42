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

// YUVLayout is the rest of struct Picture in video.cu.
type YUVLayout struct {
	Pitch, Width, Height, Wide int32
	ChromaX, ChromaY           float32
}

// YUVColor is struct Color in video.cu.
type YUVColor struct{ Red, Blue, LumaZero, LumaRange, ChromaZero, ChromaRange float32 }

// BT709 is that matrix with 8 bits in the limited range.
var BT709 = YUVColor{Red: 0.2126, Blue: 0.0722, LumaZero: 16, LumaRange: 219, ChromaZero: 128, ChromaRange: 224}

// YUVOf returns a shot in BT.709.
func YUVOf(shot testvideo.Shot) YUV {
	data, layout := shot.NV12(), YUVLayout{Pitch: int32(shot.Width), Width: int32(shot.Width), Height: int32(shot.Height), ChromaY: 0.5}
	return YUV{Luma: data, Chroma: data[shot.Width*shot.Height:], Layout: layout, Color: BT709}
}

// between interpolates plane 0, 1 or 2.
func (p YUV) between(plane int, x, y float64) float64 {
	data, step := p.Luma, 1
	if plane > 0 {
		data, step = p.Chroma, 2
	}
	at := func(x, y float64) float64 {
		column, row := min(max(int(x), 0), (int(p.Layout.Width)-1)/step), min(max(int(y), 0), (int(p.Layout.Height)-1)/step)
		start, i := data[row*int(p.Layout.Pitch):], column*step+plane/2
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
	across, down, c := min(int(math.Ceil(scaleX/2)), 8), min(int(math.Ceil(scaleY/2)), 8), p.Color
	for texel := range width * height {
		var mean [3]float32
		for tap := range across * down {
			x := (float64(texel%width)+(float64(tap%across)+0.5)/float64(across))*scaleX - 0.5
			y := (float64(texel/width)+(float64(tap/across)+0.5)/float64(down))*scaleY - 0.5
			chromaX, chromaY := (x-float64(p.Layout.ChromaX))/2, (y-float64(p.Layout.ChromaY))/2
			for i, value := range [...]float64{p.between(0, x, y), p.between(1, chromaX, chromaY), p.between(2, chromaX, chromaY)} {
				mean[i] += float32(value) / float32(across*down)
			}
		}
		luma, cb, cr := (mean[0]-c.LumaZero)/c.LumaRange, (mean[1]-c.ChromaZero)/c.ChromaRange, (mean[2]-c.ChromaZero)/c.ChromaRange
		green := luma - 2*(c.Blue*(1-c.Blue)*cb+c.Red*(1-c.Red)*cr)/(1-c.Red-c.Blue)
		for _, value := range [...]float32{luma + 2*(1-c.Red)*cr, green, luma + 2*(1-c.Blue)*cb, 1} {
			rows = append(rows, byte(255*min(max(value, 0), 1)+0.5))
		}
	}
	return rows
}

// toRGBA is the twin of the kernel to_rgba, for RGBA8 alone.
func toRGBA(args []standin.Arg) bool {
	plane, width, height, picture := args[0].Levels[0], args[1].Int(), args[2].Int(), args[4]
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
