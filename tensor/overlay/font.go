package overlay

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomono"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// A typeface is a font and the characters that it has, in order. A character's index is the number of its cell.
type typeface struct {
	font       *sfnt.Font
	characters []rune
}

// goMono is monospaced, so a kernel finds the character under a texel by one division.
var goMono = sync.OnceValues(func() (face typeface, err error) {
	face.font, err = opentype.Parse(gomono.TTF)
	if err != nil {
		return typeface{}, err
	}
	const lastOfBasicPlane = 0xffff // The font has nothing beyond it.
	var scratch sfnt.Buffer
	for character := ' '; character <= lastOfBasicPlane; character++ {
		glyph, err := face.font.GlyphIndex(&scratch, character)
		if err != nil {
			return typeface{}, err
		}
		if glyph != 0 && unicode.IsGraphic(character) {
			face.characters = append(face.characters, character)
		}
	}
	return face, nil
})

// rasterise returns a cell of the given height for each character, one below another.
func rasterise(height int) (*image.Alpha, error) {
	mono, err := goMono()
	if err != nil {
		return nil, err
	}
	em := fixed.I(int(mono.font.UnitsPerEm()))
	metrics, err := mono.font.Metrics(nil, em, font.HintingNone)
	if err != nil {
		return nil, err
	}
	// At 72 dots an inch, a point is a pixel.
	size := float64(height) * float64(em) / float64(metrics.Ascent+metrics.Descent)
	face, err := opentype.NewFace(mono.font, &opentype.FaceOptions{Size: size, DPI: 72})
	if err != nil {
		return nil, err
	}
	advance, _ := face.GlyphAdvance('0')
	width, baseline := advance.Ceil(), face.Metrics().Ascent.Round()
	cells := image.NewAlpha(image.Rect(0, 0, width, height*len(mono.characters)))
	for i, character := range mono.characters {
		// Drawing into the cell alone keeps a tall accent out of the cell above.
		cell := cells.SubImage(image.Rect(0, i*height, width, (i+1)*height)).(*image.Alpha)
		drawer := font.Drawer{Dst: cell, Src: image.Opaque, Face: face, Dot: fixed.P(0, i*height+baseline)}
		drawer.DrawString(string(character))
	}
	return cells, face.Close()
}

// maxCharacters is MAX_CHARACTERS of overlay.cu.
const maxCharacters = 128

// rawLine is struct Line of overlay.cu.
type rawLine struct {
	length int32
	cells  [maxCharacters]uint16
}

// set fills an empty line with text. Its error is the end of a sentence about that text.
func (line *rawLine) set(text string) error {
	mono, err := goMono()
	if err != nil {
		return fmt.Errorf("has no font: %w", err)
	}
	for _, character := range text {
		if line.length == maxCharacters {
			return fmt.Errorf("has more than %d characters", maxCharacters)
		}
		cell, found := slices.BinarySearch(mono.characters, character)
		if !found {
			return fmt.Errorf("has the character %#U, which the font Go Mono lacks", character)
		}
		line.cells[line.length] = uint16(cell)
		line.length++
	}
	if !utf8.ValidString(text) {
		return errors.New("is not valid UTF-8")
	}
	return nil
}
