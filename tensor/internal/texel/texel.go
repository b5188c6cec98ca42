// Package texel describes shared images to the kernels that include texel.cuh.
package texel

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// MaxSide limits the width and the height of a tensor that holds a picture. It is more than an image can have, and
// little enough for a float32 to place a point within a pixel.
const MaxSide = 1 << 16

// encodings has the values of enum Encoding in texel.cuh.
var encodings = map[cu.Format]int32{cu.FormatUint8: 0, cu.FormatUint16: 1, cu.FormatFloat16: 2, cu.FormatFloat32: 3}

// Image is struct Image of texel.cuh.
type Image struct {
	Width, Height   int32
	encoding        int32
	grey, blueFirst bool
}

// Describe returns level 0 of an image as the kernels take it. Its errors start with the name of the calling package.
func Describe(caller string, img *interop.Image) (Image, error) {
	if img == nil {
		return Image{}, errs.Invalid("%s: the image is nil", caller)
	}
	desc := img.Desc()
	texel := formats.Texels[desc.Format]
	encoding, known := encodings[texel.Channel]
	isColor := texel.Read == formats.ReadFloat || texel.Read == formats.ReadSRGB
	switch {
	case !known || !isColor || texel.Channels != 1 && texel.Channels != 4:
		return Image{}, errs.New(errs.ErrNotSupported, "%s: the image is %v; it must have 1 or 4 channels of "+
			"8-bit unorm or sRGB, 16-bit unorm, half or float", caller, desc.Format)
	case desc.Shape != vk.Shape2D || desc.Layers > 1:
		return Image{}, errs.New(errs.ErrNotSupported,
			"%s: the image is %v with %d layers; it must be 2D with one", caller, desc.Shape, desc.Layers)
	case desc.Linear:
		return Image{}, errs.New(errs.ErrNotSupported, "%s: the image is linear, so it has no surface", caller)
	}
	return Image{
		Width: int32(desc.Width), Height: int32(desc.Height),
		encoding: encoding, grey: texel.Channels == 1, blueFirst: formats.BlueFirst[desc.Format],
	}, nil
}

// Grid returns a thread for each texel.
func (img Image) Grid() cu.Grid { return cu.Grid2D(int(img.Width), int(img.Height)) }
