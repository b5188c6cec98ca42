//go:build linux

package gputest

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/vkcuda/vkcuda/internal/testkit/standin"
)

// A Plane is the samples of Y, Cb or Cr, by row and then column.
type Plane [][]float64

// A Corrected is the reference for the kernel to_corrected_rgba. It works on whole planes, one step after another,
// where the kernel follows each texel back to its samples.
type Corrected struct {
	Planes [3]Plane
	// ChromaStep is 2 for 4:2:0 and 1 for 4:4:4. ChromaX and ChromaY place the first chroma sample among those of luma.
	ChromaStep       int
	ChromaX, ChromaY float64
	Color            YUVColor
	// Fields and Transfer are numbered as in package video.
	Fields, Transfer int
	// ToBT709 is nil if the colours stay as they are.
	ToBT709  *[3][3]float64
	Mirrored bool
	Rotation int
}

func (p Plane) at(x, y int) float64 { return p[min(max(y, 0), len(p)-1)][min(max(x, 0), len(p[0])-1)] }

func (p Plane) between(x, y float64) float64 {
	left, top := math.Floor(x), math.Floor(y)
	along := func(row int) float64 { return p.at(int(left), row)*(1+left-x) + p.at(int(left)+1, row)*(x-left) }
	return along(int(top))*(1+top-y) + along(int(top)+1)*(y-top)
}

// deinterlaced replaces every second row, from the given one, by a median.
func (p Plane) deinterlaced(first int) Plane {
	result := slices.Clone(p)
	for y := first; y < len(p) && len(p) > 1; y += 2 {
		above, below := y-1, y+1
		if above < 0 {
			above = below
		} else if below == len(p) {
			below = above
		}
		result[y] = nil
		for x, own := range p[y] {
			three := []float64{p[above][x], own, p[below][x]}
			slices.Sort(three)
			result[y] = append(result[y], three[1])
		}
	}
	return result
}

// RGBA returns the rows of an image of the given size.
func (c Corrected) RGBA(width, height int) (rows []byte) {
	if c.Fields != 0 {
		for i, plane := range c.Planes {
			c.Planes[i] = plane.deinterlaced(c.Fields % 2)
		}
	}
	if c.Rotation%180 != 0 {
		width, height = height, width
	}
	texels := make([][][3]float64, height)
	for y := range texels {
		for x := range width {
			texels[y] = append(texels[y], c.standardRange(c.mean(x, y, width, height)))
		}
		if c.Mirrored {
			slices.Reverse(texels[y])
		}
	}
	for range c.Rotation / 90 {
		turned := make([][][3]float64, len(texels[0]))
		for _, row := range slices.Backward(texels) {
			for x, texel := range row {
				turned[x] = append(turned[x], texel)
			}
		}
		texels = turned
	}
	for _, texel := range slices.Concat(texels...) {
		for _, value := range texel {
			rows = append(rows, byte(255*saturate(value)+0.5))
		}
		rows = append(rows, 255)
	}
	return rows
}

func saturate(value float64) float64 { return min(max(value, 0), 1) }

// mean returns the red, green and blue of one texel of the picture, scaled to a size.
func (c Corrected) mean(column, row, width, height int) [3]float64 {
	scaleX, scaleY := float64(len(c.Planes[0][0]))/float64(width), float64(len(c.Planes[0]))/float64(height)
	across, down := min(math.Ceil(scaleX/2), 8), min(math.Ceil(scaleY/2), 8)
	var luma, cb, cr float64
	for j := 0.5; j < down; j++ {
		for i := 0.5; i < across; i++ {
			x, y := (float64(column)+i/across)*scaleX-0.5, (float64(row)+j/down)*scaleY-0.5
			luma += c.Planes[0].between(x, y) / (across * down)
			x, y = (x-c.ChromaX)/float64(c.ChromaStep), (y-c.ChromaY)/float64(c.ChromaStep)
			cb += c.Planes[1].between(x, y) / (across * down)
			cr += c.Planes[2].between(x, y) / (across * down)
		}
	}
	luma = (luma - float64(c.Color.LumaZero)) / float64(c.Color.LumaRange)
	cb = (cb - float64(c.Color.ChromaZero)) / float64(c.Color.ChromaRange)
	cr = (cr - float64(c.Color.ChromaZero)) / float64(c.Color.ChromaRange)
	red, blue := float64(c.Color.Red), float64(c.Color.Blue)
	green := luma - 2*(blue*(1-blue)*cb+red*(1-red)*cr)/(1-red-blue)
	return [3]float64{luma + 2*(1-red)*cr, green, luma + 2*(1-blue)*cb}
}

// These are the constants of PQ, as BT.2100 prints them.
const pqM1, pqM2, pqC1, pqC2, pqC3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875

func pqLight(signal float64) float64 {
	root := math.Pow(signal, 1/pqM2)
	return 10000 * math.Pow(max(root-pqC1, 0)/(pqC2-pqC3*root), 1/pqM1)
}

func pqSignal(light float64) float64 {
	power := math.Pow(light/10000, pqM1)
	return math.Pow((pqC1+pqC2*power)/(1+pqC3*power), pqM2)
}

func hlgSceneLight(signal float64) float64 {
	const a = 0.17883277
	if signal <= 0.5 {
		return signal * signal / 3
	}
	return (math.Exp((signal-0.5+a*math.Log(4*a))/a) + 1 - 4*a) / 12
}

// eetf is BT.2390's curve from 1,000 cd/m² to 203. With its knee where that report puts it, the Hermite spline comes
// down to this one cube.
func eetf(light float64) float64 {
	peak, top := pqSignal(1000), pqSignal(203)
	knee := 1.5*top - 0.5*peak
	signal := min(pqSignal(light), peak)
	if signal <= knee {
		return light
	}
	rest := (peak - signal) / (peak - knee)
	return pqLight(top - (top-knee)*rest*rest*rest)
}

func (c Corrected) standardRange(color [3]float64) (result [3]float64) {
	const sdr, pq, hlg = 0, 1, 2
	if c.ToBT709 == nil {
		return color
	}
	curves := [...]func(float64) float64{
		sdr: func(signal float64) float64 { return 203 * math.Pow(signal, 2.4) }, pq: pqLight, hlg: hlgSceneLight,
	}
	for i, signal := range color {
		color[i] = curves[c.Transfer](saturate(signal))
	}
	gain := 1.0
	if c.Transfer == hlg {
		gain = 1000 * math.Pow(0.2627*color[0]+0.6780*color[1]+0.0593*color[2], 1.2-1)
	}
	for i, row := range c.ToBT709 {
		result[i] = max(gain*(row[0]*color[0]+row[1]*color[1]+row[2]*color[2]), 0)
	}
	largest := slices.Max(result[:])
	for i, light := range result {
		if c.Transfer != sdr && largest > 0 {
			light *= eetf(largest) / largest
		}
		result[i] = math.Pow(saturate(light/203), 1/2.4)
	}
	return result
}

// componentsOf reads struct Components of picture.cuh.
func componentsOf(arg standin.Arg) (c Corrected, wide bool, err error) {
	var p struct {
		First                                      [3]uint64
		Pitch, Width, Height, Wide, Step, Channels int32
		ChromaX, ChromaY                           float32
	}
	if _, err := binary.Decode(arg.Bytes, binary.NativeEndian, &p); err != nil {
		return c, false, err
	}
	c = Corrected{ChromaStep: int(p.Step), ChromaX: float64(p.ChromaX), ChromaY: float64(p.ChromaY)}
	step, channels := int32(1), int32(1)
	for i := range c.Planes {
		c.Planes[i] = make(Plane, (p.Height+step-1)/step)
		for y := range c.Planes[i] {
			row := arg.Fields[i][y*int(p.Pitch):]
			for x := range (p.Width + step - 1) / step {
				var sample float64
				if p.Wide != 0 {
					sample = float64(binary.LittleEndian.Uint16(row[2*x*channels:]))
				} else {
					sample = float64(row[x*channels])
				}
				c.Planes[i][y] = append(c.Planes[i][y], sample)
			}
		}
		step, channels = p.Step, p.Channels
	}
	return c, p.Wide != 0, nil
}

// correctedOf reads the structs Components, Color and Correction of picture.cuh.
func correctedOf(components standin.Arg, color, correction []byte) (Corrected, error) {
	var fix struct {
		Transpose, FlipX, FlipY, Fields, MapsColor, Transfer int32
		ToBT709                                              [3][3]float32
	}
	c, _, pictureErr := componentsOf(components)
	_, colorErr := binary.Decode(color, binary.NativeEndian, &c.Color)
	_, fixErr := binary.Decode(correction, binary.NativeEndian, &fix)
	c.Fields, c.Transfer = int(fix.Fields), int(fix.Transfer)
	// Transposing and each flip are reflections, and an even number of those is a rotation.
	c.Mirrored = (fix.Transpose+fix.FlipX+fix.FlipY)%2 == 1
	c.Rotation = [2][2]int{{0, 180}, {270, 90}}[fix.Transpose][fix.FlipY]
	if fix.MapsColor != 0 {
		c.ToBT709 = new([3][3]float64)
		for i := range 9 {
			c.ToBT709[i/3][i%3] = float64(fix.ToBT709[i/3][i%3])
		}
	}
	return c, errors.Join(pictureErr, colorErr, fixErr)
}

// toCorrectedRGBA is what the stand-in runs for the kernel to_corrected_rgba. It writes only RGBA8.
func toCorrectedRGBA(args []standin.Arg) bool {
	c, err := correctedOf(args[4], args[5].Bytes, args[6].Bytes)
	if err != nil || args[3].Int() != 0 {
		return false
	}
	plane, width, height := args[0].Levels[0], args[1].Int(), args[2].Int()
	rows := c.RGBA(width, height)
	for y := range height {
		copy(plane.Bytes[y*plane.Pitch:], rows[4*width*y:][:4*width])
	}
	return true
}

// toTexels is what the stand-in runs for the kernel to_texels.
func toTexels(args []standin.Arg) bool {
	c, wide, err := componentsOf(args[1])
	plane := args[0].Levels[0]
	for y, lumas := range c.Planes[0] {
		var row []byte
		for x, luma := range lumas {
			for _, sample := range [...]float64{luma, c.Planes[1][y][x], c.Planes[2][y][x], 65535} {
				if wide {
					row = binary.LittleEndian.AppendUint16(row, uint16(sample))
				} else {
					row = append(row, byte(int(sample)))
				}
			}
		}
		copy(plane.Bytes[y*plane.Pitch:], row)
	}
	return err == nil
}
