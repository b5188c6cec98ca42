package overlay

import (
	"cmp"
	"image/color"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// Desc describes a painter. The zero value draws the classes' numbers, in the default style.
type Desc struct {
	// Labels has the names of up to 32,768 classes, from class 0 on. Each is text that [Painter.Text] would take. A
	// class whose name is missing or empty shows its number.
	Labels []string
	// Colors has the colours of up to 32,768 classes, and starts again for the classes beyond it. Alpha is ignored.
	// Without any, there are twelve, which start with red, green and blue.
	Colors []color.RGBA
	// TextHeight is the height of a label's plate in the image's pixels, from 8 to 128; 0 means 20.
	TextHeight int
	// LineWidth is the width of an outline in the image's pixels, up to 128; 0 means 2.
	LineWidth int
	// MinScore is the least score of a box that is drawn, up to 1; 0 means 0.25. A negative one lets a score of 0 pass.
	MinScore float32
	// MaskOpacity is the share of a class's colour in a masked pixel, up to 1; 0 means 0.5.
	MaskOpacity float32
	// Background is the class that stays clear in a mask of class numbers. With -1, every class is drawn.
	Background int
}

const (
	maxClasses                   = 1 << 15
	minTextHeight, maxTextHeight = 8, 128
	maxLineWidth                 = 128
)

var defaultColors = []color.RGBA{
	{R: 230, G: 40, B: 40}, {R: 40, G: 210, B: 70}, {R: 40, G: 100, B: 245}, {R: 250, G: 215, B: 30},
	{R: 215, G: 50, B: 205}, {R: 40, G: 215, B: 225}, {R: 255, G: 140, B: 20}, {R: 125, G: 70, B: 220},
	{R: 180, G: 240, B: 90}, {R: 255, G: 160, B: 190}, {R: 0, G: 130, B: 125}, {R: 150, G: 95, B: 45},
}

func (desc Desc) withDefaults() Desc {
	if len(desc.Colors) == 0 {
		desc.Colors = defaultColors
	}
	desc.TextHeight = cmp.Or(desc.TextHeight, 20)
	desc.LineWidth = cmp.Or(desc.LineWidth, 2)
	desc.MinScore = cmp.Or(desc.MinScore, 0.25)
	desc.MaskOpacity = cmp.Or(desc.MaskOpacity, 0.5)
	return desc
}

func (desc Desc) check() error {
	// These are written so that NaN fails them.
	scoreFits, opacityFits := desc.MinScore <= 1, desc.MaskOpacity > 0 && desc.MaskOpacity <= 1
	if !scoreFits {
		return errs.Invalid("overlay: Desc.MinScore is %v; it must be at most 1", desc.MinScore)
	}
	if !opacityFits {
		return errs.Invalid("overlay: Desc.MaskOpacity is %v; it must be from 0 to 1", desc.MaskOpacity)
	}
	return cmp.Or(
		errs.Range("overlay: the length of Desc.Labels", len(desc.Labels), 0, maxClasses),
		errs.Range("overlay: the length of Desc.Colors", len(desc.Colors), 0, maxClasses),
		errs.Range("overlay: Desc.TextHeight", desc.TextHeight, minTextHeight, maxTextHeight),
		errs.Range("overlay: Desc.LineWidth", desc.LineWidth, 0, maxLineWidth),
	)
}

func (desc Desc) labelLines() ([]rawLine, error) {
	lines := make([]rawLine, len(desc.Labels))
	for class, label := range desc.Labels {
		if err := lines[class].set(label); err != nil {
			return nil, errs.Invalid("overlay: Desc.Labels[%d] %w", class, err)
		}
	}
	return lines, nil
}
