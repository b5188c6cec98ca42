package overlay

import (
	"image"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/internal/texel"
)

// rawRect is struct Rect of overlay.cu.
type rawRect struct{ left, top, right, bottom int32 }

// Text draws one line, in white on a black plate whose top left corner is at a pixel of the image. The plate moves as
// far as it must to stay inside the image, so a point beyond a corner puts it in that corner.
//
// The text is UTF-8 of up to 128 characters, all of which the font Go Mono must have. It has the Latin, Greek and
// Cyrillic letters of most of Europe, and common signs. Empty text draws nothing.
func (p *Painter) Text(turn interop.CUDATurn, img *interop.Image, text string, at image.Point) error {
	target, err := texel.Describe("overlay", img)
	if err != nil {
		return err
	}
	var line rawLine
	if err := line.set(text); err != nil {
		return errs.Invalid("overlay: the text %w", err)
	}
	width, height := line.length*p.style.cellWidth, p.style.cellHeight
	if width > 0 {
		width += 2 * p.style.padding
	}
	left := int32(max(min(at.X, int(target.Width-width)), 0))
	top := int32(max(min(at.Y, int(target.Height-height)), 0))
	return turn.Launch(p.drawText, cu.Grid2D(int(width), int(height)),
		img.Surface(0), target, p.tables, p.style, rawRect{left, top, left + width, top + height}, line)
}
