// Package overlay draws a model's results on a shared image: boxes with labels, masks, and lines of text.
//
// The results stay in the GPU's memory. Each call queues one kernel in a turn, on either route, and allocates nothing.
// It draws on level 0 of any image that a [tensor.Converter] takes.
//
// Errors match those of package interop, whose rules for closing and for turns hold here too.
package overlay

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"io"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

//go:generate go run ../../cmd/vkcuda ptx -I ../internal/texel overlay.cu

//go:embed overlay.ptx
var overlayPTX []byte

// A Painter draws in one style. Its kernels write nothing but the image, so the turns of any rings may use it at once,
// on both routes and from any goroutines. Closing the device closes it.
type Painter struct {
	drawBoxes, drawMasks, drawText *interop.Kernel
	// tables has the colours, the labels and the font. It is in no hand-over, and is never written again.
	tables *interop.Buffer
	style  rawStyle
	// parts lists what has been made of the above, for Close.
	parts []io.Closer

	lineWidth             int32
	minScore, maskOpacity float32
	background            int64
}

// rawStyle is struct Style of overlay.cu.
type rawStyle struct {
	colors, labels, cells          int32
	cellWidth, cellHeight, padding int32
}

// New loads the kernels, rasterises the font, and waits until that has been copied to the GPU.
func New(ctx context.Context, dev *interop.Device, desc Desc) (*Painter, error) {
	if dev == nil {
		return nil, errs.Invalid("overlay: the device is nil")
	}
	desc = desc.withDefaults()
	if err := desc.check(); err != nil {
		return nil, err
	}
	tables, style, err := makeTables(desc)
	if err != nil {
		return nil, err
	}
	p := &Painter{
		style: style, lineWidth: int32(desc.LineWidth),
		minScore: desc.MinScore, maskOpacity: desc.MaskOpacity, background: int64(desc.Background),
	}
	if err := p.load(ctx, dev, tables); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// makeTables returns the bytes that struct Tables of overlay.cu reads.
func makeTables(desc Desc) ([]byte, rawStyle, error) {
	labels, err := desc.labelLines()
	if err != nil {
		return nil, rawStyle{}, err
	}
	cells, err := rasterise(desc.TextHeight)
	if err != nil {
		return nil, rawStyle{}, err
	}
	var tables []byte
	for _, table := range []any{desc.Colors, labels, cells.Pix} {
		tables, err = binary.Append(tables, binary.NativeEndian, table)
		if err != nil {
			return nil, rawStyle{}, err
		}
	}
	size := cells.Rect.Size()
	return tables, rawStyle{
		colors: int32(len(desc.Colors)), labels: int32(len(labels)), cells: int32(size.Y / desc.TextHeight),
		cellWidth: int32(size.X), cellHeight: int32(desc.TextHeight), padding: int32(size.X / 3),
	}, nil
}

func (p *Painter) load(ctx context.Context, dev *interop.Device, tables []byte) (err error) {
	for name, kernel := range map[string]**interop.Kernel{
		"draw_boxes": &p.drawBoxes, "draw_masks": &p.drawMasks, "draw_text": &p.drawText,
	} {
		*kernel, err = dev.LoadKernel(overlayPTX, name)
		if err != nil {
			return err
		}
		p.parts = append(p.parts, *kernel)
	}
	desc := interop.BufferDesc{Label: "overlay's font", Size: len(tables), Usage: vk.BufferUsageAddress}
	if errors.Is(dev.CheckBuffer(desc), interop.ErrNotSupported) {
		// Only the queue route needs the address, and a device without addresses has no such route.
		desc.Usage = 0
	}
	p.tables, err = dev.NewBuffer(ctx, desc)
	if err != nil {
		return err
	}
	p.parts = append(p.parts, p.tables)
	return p.tables.Write(ctx, 0, tables)
}

// Close waits for the drawing, and frees the kernels and the font.
func (p *Painter) Close() (err error) {
	for _, part := range p.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
