package tensor

import (
	_ "embed"
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/internal/texel"
)

//go:generate go run ../cmd/vkcuda ptx -I internal/texel converter.cu

//go:embed converter.ptx
var converterPTX []byte

// A Converter moves pictures between tensors and shared images, in one kernel each and on both routes. It is safe for
// concurrent use, and closing the device closes it.
//
// The tensor is one picture of uint8, float16 or float32, with any strides: [C, H, W] or [H, W, C] as Pixels.Layout
// says, either of those after a dimension of 1, or [H, W]. It has one channel of grey, three of colour, or those and
// alpha, and sides of 1 to 65,536. Mean and Deviation do not apply to alpha.
//
// The image is 2D, with 1 or 4 channels of 8-bit unorm or sRGB, 16-bit unorm, half or float. Its level 0 is used, with
// the values as they are stored, so sRGB is not decoded. Grey is repeated to make colour, colour becomes grey by the
// weights of BT.601, and a missing alpha is 1.
//
// If the sizes differ, the picture is stretched as by PyTorch's interpolate with mode="bilinear" and
// align_corners=False. At the same size, uint8 and 8-bit images convert exactly.
type Converter struct{ fromImage, toImage *interop.Kernel }

// NewConverter loads the kernels.
func NewConverter(dev *interop.Device) (*Converter, error) {
	if dev == nil {
		return nil, errs.Invalid("tensor: the device is nil")
	}
	fromImage, err := dev.LoadKernel(converterPTX, "from_image")
	if err != nil {
		return nil, err
	}
	toImage, err := dev.LoadKernel(converterPTX, "to_image")
	if err != nil {
		return nil, errors.Join(err, fromImage.Close())
	}
	return &Converter{fromImage: fromImage, toImage: toImage}, nil
}

// FromImage queues the conversion of an image into a tensor, whose elements must not overlap. It allocates nothing.
func (c *Converter) FromImage(turn interop.CUDATurn, dst Tensor, src *interop.Image, pixels Pixels) error {
	picture, err := dst.asPicture(pixels)
	if err != nil {
		return err
	}
	if dst.mayOverlap() {
		return errs.Invalid("tensor: %v cannot be written, as its elements may overlap with the strides %v",
			dst, dst.strideList())
	}
	image, err := texel.Describe("tensor", src)
	if err != nil {
		return err
	}
	grid := cu.Grid2D(int(picture.width), int(picture.height))
	return turn.Launch(c.fromImage, grid, dst.Pointer(), picture, src.Surface(0), image)
}

// ToImage queues the conversion of a tensor into an image. A unorm or sRGB image takes values beyond 0 to 1 as the
// nearer end, and NaN as 0. ToImage allocates nothing.
func (c *Converter) ToImage(turn interop.CUDATurn, dst *interop.Image, src Tensor, pixels Pixels) error {
	picture, err := src.asPicture(pixels)
	if err != nil {
		return err
	}
	image, err := texel.Describe("tensor", dst)
	if err != nil {
		return err
	}
	return turn.Launch(c.toImage, image.Grid(), dst.Surface(0), image, src.Pointer(), picture)
}

// Close waits for the conversions and unloads the kernels.
func (c *Converter) Close() error { return errors.Join(c.fromImage.Close(), c.toImage.Close()) }
