package overlay

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/internal/texel"
)

const (
	// maxBoxes bounds the kernel's time, as each tile reads every row.
	maxBoxes = 4096
	// These are TILE and TILE_THREADS_DOWN of overlay.cu.
	tile, tileThreadsDown = 32, 8
)

// rawBoxes is struct Boxes of overlay.cu.
type rawBoxes struct {
	rowStride, columnStride    int64
	elementType, rows, columns int32
	across, down               rawSpan
	minScore                   float32
	lineWidth                  int32
}

// Boxes draws an outline and a label for each box whose score is high enough.
//
// boxes is [K, 6] of float32 or float16, with up to 4,096 rows of left, top, right, bottom, score and class. A
// dimension of 1 may come first. With 5 columns every box is of class 0, and with 4 every box is drawn as well.
//
// The edges are in the pixels of the model's input, and the image shows the whole frame, at any size. With the zero
// Mapping, the edges are in the image's own pixels.
//
// Labels lie over outlines, and earlier rows over later ones. A box is cut to the image. A row is left out if its box
// is empty or inverted, if it has a value that is not finite, or if its class is not from 0 to 16,777,215.
func (p *Painter) Boxes(turn interop.CUDATurn, img *interop.Image, boxes tensor.Tensor, mapping tensor.Mapping) error {
	raw, err := describeBoxes(boxes)
	if err != nil {
		return err
	}
	target, err := texel.Describe("overlay", img)
	if err != nil {
		return err
	}
	raw.minScore, raw.lineWidth = p.minScore, p.lineWidth
	raw.across, raw.down, err = frameInInput(orWhole(mapping, target))
	if err != nil {
		return err
	}
	grid := cu.Grid{
		Blocks:  cu.Dim{X: int(target.Width+tile-1) / tile, Y: int(target.Height+tile-1) / tile},
		Threads: cu.Dim{X: tile, Y: tileThreadsDown},
	}
	return turn.Launch(p.drawBoxes, grid, img.Surface(0), target, p.tables, p.style, boxes.Pointer(), raw)
}

func describeBoxes(boxes tensor.Tensor) (rawBoxes, error) {
	if err := boxes.Err(); err != nil {
		return rawBoxes{}, err
	}
	table := withoutBatch(boxes, 2)
	rows, columns := table.Size(0), table.Size(1)
	switch {
	case table.Dims() != 2 || columns < 4 || columns > 6:
		return rawBoxes{}, errs.Invalid(
			"overlay: the boxes are %v; they must be [K 6], [K 5] or [K 4], which Index takes from a batch", boxes)
	case boxes.Type() != tensor.Float32 && boxes.Type() != tensor.Float16:
		return rawBoxes{}, errs.Invalid("overlay: the boxes are %v; they must be float32 or float16", boxes)
	case rows > maxBoxes:
		return rawBoxes{}, errs.Invalid("overlay: the boxes are %v; the limit is %d rows", boxes, maxBoxes)
	}
	return rawBoxes{
		rowStride: int64(table.Stride(0)), columnStride: int64(table.Stride(1)),
		elementType: int32(table.Type()), rows: int32(rows), columns: int32(columns),
	}, nil
}

// withoutBatch drops a first dimension of 1 from a tensor that has one more than the given number.
func withoutBatch(t tensor.Tensor, dims int) tensor.Tensor {
	if t.Dims() == dims+1 && t.Size(0) == 1 {
		return t.Index(0)
	}
	return t
}
