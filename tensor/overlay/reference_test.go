//go:build linux

package overlay_test

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpixels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/overlay"
	"github.com/vkcuda/vkcuda/vk"
)

const (
	rgba8 = vk.FormatR8G8B8A8Unorm
	// rounding is what storing a colour in 8 bits may change it by.
	rounding = 0.51 / 255
)

// style sets every field, so that the reference needs no defaults.
var style = overlay.Desc{
	Labels:     []string{"cat", "", "Größe ёж λ", strings.Repeat("long ", 25)},
	Colors:     []color.RGBA{{R: 200}, {G: 255, B: 90}, {R: 20, G: 40, B: 250}, {R: 255, G: 250}, {R: 90, B: 90}},
	TextHeight: 14, LineWidth: 3, MinScore: 0.5, MaskOpacity: 0.3, Background: 2,
}

func openPainter(tb testing.TB, desc overlay.Desc, validate bool) (*interop.Device, *overlay.Painter) {
	tb.Helper()
	dev := testpixels.Open(tb, validate, "draw_boxes", "draw_masks", "draw_text")
	return dev, Must(overlay.New(tb.Context(), dev, desc))(tb)
}

// A canvas is the reference. It paints one shape over another, where the kernels choose a shape for each texel.
type canvas struct {
	testpixels.Picture
	face font.Face
}

func newCanvas(tb testing.TB, ground testpixels.Picture) canvas {
	const unitsPerEm, unitsPerLine = 2048, 2367
	options := opentype.FaceOptions{Size: float64(style.TextHeight) * unitsPerEm / unitsPerLine, DPI: 72}
	ground.Colors = slices.Clone(ground.Colors)
	return canvas{ground, Must(opentype.NewFace(Must(opentype.Parse(gomono.TTF))(tb), &options))(tb)}
}

func colorOf(class int) testpixels.Color {
	c := style.Colors[class%len(style.Colors)]
	return testpixels.Color{float64(c.R) / 255, float64(c.G) / 255, float64(c.B) / 255, 1}
}

func (c canvas) fill(area image.Rectangle, colorAt func(x, y int) testpixels.Color) {
	area = area.Intersect(image.Rect(0, 0, c.Width, c.Height))
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			c.Colors[y*c.Width+x] = colorAt(x, y)
		}
	}
}

func (c canvas) plate(text string, at image.Point, ground testpixels.Color) {
	if text == "" {
		return
	}
	advance, _ := c.face.GlyphAdvance('x')
	characters, cell := []rune(text), image.Pt(advance.Ceil(), style.TextHeight)
	size := image.Pt(len(characters)*cell.X+cell.X/3*2, cell.Y)
	at = image.Pt(max(0, min(at.X, c.Width-size.X)), max(0, min(at.Y, c.Height-size.Y)))
	c.fill(image.Rectangle{Max: size}.Add(at), func(_, _ int) testpixels.Color { return ground })
	ink := testpixels.Grey(1)
	if ground.Luma() > 0.55 {
		ink = testpixels.Grey(0)
	}
	for i, character := range characters {
		glyph := image.NewAlpha(image.Rectangle{Max: cell}.Add(at).Add(image.Pt(cell.X/3+i*cell.X, 0)))
		dot := fixed.P(glyph.Rect.Min.X, at.Y+c.face.Metrics().Ascent.Round())
		(&font.Drawer{Dst: glyph, Src: image.White, Face: c.face, Dot: dot}).DrawString(string(character))
		c.fill(glyph.Rect, func(x, y int) testpixels.Color {
			return ground.Towards(ink, float64(glyph.AlphaAt(x, y).A)/255)
		})
	}
}

// A mark is a row that is drawn.
type mark struct {
	box   image.Rectangle
	class int
	text  string
}

func (c canvas) markOf(row []float64, mapping tensor.Mapping) (m mark, drawn bool) {
	if slices.ContainsFunc(row, func(value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) }) ||
		len(row) > 4 && row[4] < float64(style.MinScore) || len(row) > 5 && (row[5] < 0 || row[5] >= 1<<24) {
		return m, false
	}
	mapping.Frame = image.Pt(c.Width, c.Height)
	box := mapping.ToFrame(tensor.Box{
		Left: float32(row[0]), Top: float32(row[1]), Right: float32(row[2]), Bottom: float32(row[3]),
	})
	nearest := func(edge float32) int { return int(math.Round(float64(edge))) }
	m.box.Min = image.Pt(min(nearest(box.Left), c.Width-1), min(nearest(box.Top), c.Height-1))
	m.box.Max = image.Pt(max(nearest(box.Right), m.box.Min.X+1), max(nearest(box.Bottom), m.box.Min.Y+1))
	if len(row) > 5 {
		m.class = int(row[5])
	}
	m.text = fmt.Sprint(m.class)
	if m.class < len(style.Labels) && style.Labels[m.class] != "" {
		m.text = style.Labels[m.class]
	}
	if len(row) > 4 {
		m.text += fmt.Sprintf(" %.2f", min(row[4], 1))
	}
	return m, box.Left < box.Right && box.Top < box.Bottom
}

func (c canvas) boxes(rows [][]float64, mapping tensor.Mapping) {
	var marks []mark
	for _, row := range slices.Backward(rows) {
		if m, drawn := c.markOf(row, mapping); drawn {
			marks = append(marks, m)
		}
	}
	for _, m := range marks {
		c.fill(m.box, func(x, y int) testpixels.Color {
			if min(x-m.box.Min.X, y-m.box.Min.Y, m.box.Max.X-1-x, m.box.Max.Y-1-y) < style.LineWidth {
				return colorOf(m.class)
			}
			return c.At(x, y)
		})
	}
	for _, m := range marks {
		at := m.box.Min
		if at.Y >= style.TextHeight {
			at.Y -= style.TextHeight
		}
		c.plate(m.text, at, colorOf(m.class))
	}
}

// masks takes the size of the masks, and the class at a place in them, which is negative for none.
func (c canvas) masks(size image.Point, mapping tensor.Mapping, classAt func(x, y float64) int) {
	along := func(pixel, pixels int, start, end float32, input int) float64 {
		return (float64(start) + float64(end-start)*(float64(pixel)+0.5)/float64(pixels)) / float64(input)
	}
	c.fill(image.Rect(0, 0, c.Width, c.Height), func(x, y int) testpixels.Color {
		across := along(x, c.Width, mapping.Placed.Left, mapping.Placed.Right, mapping.Input.X)
		down := along(y, c.Height, mapping.Placed.Top, mapping.Placed.Bottom, mapping.Input.Y)
		if min(across, down) >= 0 && max(across, down) < 1 {
			if class := classAt(across*float64(size.X), down*float64(size.Y)); class >= 0 {
				return c.At(x, y).Towards(colorOf(class), float64(style.MaskOpacity))
			}
		}
		return c.At(x, y)
	})
}
