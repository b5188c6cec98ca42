package batch

import (
	"cmp"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/video"
)

// A Fit says what to do with a frame whose shape is not the tensor's.
type Fit int

// The ways to fit a frame. Letterbox and Crop keep its shape, and centre it.
const (
	// Stretch scales the width and the height apart.
	Stretch Fit = iota
	// Letterbox shows the whole frame, with [Desc.Padding] on two sides.
	Letterbox
	// Crop fills the tensor, and cuts off two sides of the frame.
	Crop
)

// MaxRows limits the rows of a batch.
const MaxRows = 1024

// Desc describes the batches.
type Desc struct {
	// Rows is the most frames that a batch has.
	Rows int
	// Width and Height are those of each row, in pixels. A row has three channels.
	Width, Height int
	// Type is tensor.Uint8, Float16 or Float32.
	Type   tensor.Type
	Pixels tensor.Pixels
	Fit    Fit
	// Padding is the colour of a letterbox's bars, from 0 to 255 and in the order of the tensor's channels. It is
	// normalised as the frame is.
	Padding [3]uint8
	// Antialias widens the bilinear filter when a frame shrinks, so that every sample counts. That is PyTorch's
	// antialias=True, which is what torchvision and Pillow do. Without it, scaling is as in OpenCV.
	Antialias bool
	// Deadline is the longest that a frame waits for its batch to fill. With 0, [Batcher.Next] takes whatever frames
	// there are.
	Deadline time.Duration
	// Depth is the number of batches that there is memory for, from 2 to 16; 0 means 3.
	Depth int
}

const channels = 3

func (desc Desc) check() error {
	if desc.Deadline < 0 {
		return errs.Invalid("batch: Desc.Deadline is %v; it must not be negative", desc.Deadline)
	}
	return cmp.Or(
		errs.Range("batch: Desc.Rows", desc.Rows, 1, MaxRows),
		errs.Range("batch: Desc.Width", desc.Width, 1, video.MaxSide),
		errs.Range("batch: Desc.Height", desc.Height, 1, video.MaxSide),
		errs.Range("batch: Desc.Fit", int(desc.Fit), int(Stretch), int(Crop)),
		errs.Range("batch: Desc.Depth", desc.Depth, 2, 16),
	)
}

// tensorDesc describes a whole batch.
func (desc Desc) tensorDesc() tensor.Desc {
	if desc.Pixels.Layout == tensor.NHWC {
		return tensor.Desc{Type: desc.Type, Shape: []int{desc.Rows, desc.Height, desc.Width, channels}}
	}
	return tensor.Desc{Type: desc.Type, Shape: []int{desc.Rows, channels, desc.Height, desc.Width}}
}

func (desc Desc) bytes() int {
	return desc.Rows * channels * desc.Height * desc.Width * desc.Type.Bytes()
}
