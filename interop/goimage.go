package interop

import (
	"context"
	"image"
	"image/color"
	"image/draw"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// Upload converts src, which must have the image's size, and writes it to level 0 through
// Vulkan. Alpha is not premultiplied. The format must be one that [Image.Download] lists.
func (img *Image) Upload(ctx context.Context, src image.Image) error {
	if src == nil {
		return errs.Invalid("interop: the picture to upload is nil")
	}
	if size := src.Bounds().Size(); size != image.Pt(img.desc.Width, img.desc.Height) {
		return errs.Invalid("interop: the picture is %dx%d, but %s is %dx%d",
			size.X, size.Y, img.name, img.desc.Width, img.desc.Height)
	}
	format, err := img.goFormat()
	if err != nil {
		return err
	}
	size, _ := img.levelBytes(0)
	pixels := make([]byte, size)
	convert(format.wrap(pixels, img.desc.Width, img.desc.Height), src)
	format.reorder(pixels)
	return img.Write(ctx, 0, pixels)
}

// Download reads level 0 through Vulkan. The result is an *[image.NRGBA] for 8-bit RGBA and BGRA,
// an *[image.NRGBA64] for 16-bit normalised RGBA, and an *[image.Gray] or *[image.Gray16] for one
// normalised channel. For other formats and levels use [Image.Read].
func (img *Image) Download(ctx context.Context) (image.Image, error) {
	format, err := img.goFormat()
	if err != nil {
		return nil, err
	}
	pixels, err := img.Read(ctx, 0)
	if err != nil {
		return nil, err
	}
	format.reorder(pixels)
	return format.wrap(pixels, img.desc.Width, img.desc.Height), nil
}

// convert copies src into dst. Package draw goes through premultiplied colour, which would lose
// the colour of translucent pixels, so sources with straight alpha bypass it.
func convert(dst draw.Image, src image.Image) {
	origin := src.Bounds().Min
	if opaque, ok := src.(interface{ Opaque() bool }); ok && opaque.Opaque() {
		if straight, ok := dst.(*image.NRGBA); ok {
			// Opaque pixels have the same bytes in both types, and package draw is fastest for RGBA.
			dst = (*image.RGBA)(straight)
		}
		draw.Draw(dst, dst.Bounds(), src, origin, draw.Src)
		return
	}
	for y := range dst.Bounds().Dy() {
		for x := range dst.Bounds().Dx() {
			setStraight(dst, x, y, src.At(origin.X+x, origin.Y+y))
		}
	}
}

// setStraight sets a pixel without premultiplying its colour by its alpha.
func setStraight(dst draw.Image, x, y int, c color.Color) {
	const widen = 0x101
	wide := color.NRGBA64Model.Convert(c).(color.NRGBA64)
	if narrow, ok := c.(color.NRGBA); ok {
		wide = color.NRGBA64{
			uint16(narrow.R) * widen,
			uint16(narrow.G) * widen,
			uint16(narrow.B) * widen,
			uint16(narrow.A) * widen,
		}
	}
	switch dst := dst.(type) {
	case *image.NRGBA64:
		dst.SetNRGBA64(x, y, wide)
	case *image.NRGBA:
		dst.SetNRGBA(x, y, color.NRGBA{uint8(wide.R >> 8), uint8(wide.G >> 8), uint8(wide.B >> 8), uint8(wide.A >> 8)})
	default: // A grey image has no alpha.
		wide.A = 0xffff
		dst.Set(x, y, wide)
	}
}

// A goFormat is the Go image type whose pixels are a format's bytes.
type goFormat struct {
	wrap func(pixels []byte, width, height int) draw.Image
	// If swap is not 0, the two byte orders differ: in every run of group bytes, the bytes at the indices
	// 0 and swap change places.
	group, swap int
}

// reorder converts pixels from Go's byte order to the GPU's, or back.
func (f goFormat) reorder(pixels []byte) {
	if f.swap == 0 {
		return
	}
	for i := 0; i < len(pixels); i += f.group {
		pixels[i], pixels[i+f.swap] = pixels[i+f.swap], pixels[i]
	}
}

// goFormats lists the formats that have a Go image type. Go keeps 16-bit channels big-endian.
var goFormats = map[vk.Format]goFormat{
	vk.FormatR8Unorm:           {wrap: asGray},
	vk.FormatR16Unorm:          {wrap: asGray16, group: 2, swap: 1},
	vk.FormatR8G8B8A8Unorm:     {wrap: asNRGBA},
	vk.FormatR8G8B8A8Srgb:      {wrap: asNRGBA},
	vk.FormatB8G8R8A8Unorm:     {wrap: asNRGBA, group: 4, swap: 2},
	vk.FormatB8G8R8A8Srgb:      {wrap: asNRGBA, group: 4, swap: 2},
	vk.FormatR16G16B16A16Unorm: {wrap: asNRGBA64, group: 2, swap: 1},
}

func (img *Image) goFormat() (goFormat, error) {
	format, ok := goFormats[img.desc.Format]
	if img.Slices(0) > 1 {
		return format, errs.New(ErrNotSupported,
			"interop: %s has %d slices or layers, and a Go image has one; use Read and Write", img.name, img.Slices(0))
	}
	if !ok {
		return format, errs.New(ErrNotSupported,
			"interop: %s is %v, which no Go image type holds; use Read and Write", img.name, img.desc.Format)
	}
	return format, nil
}

func asGray(pixels []byte, width, height int) draw.Image {
	return &image.Gray{Pix: pixels, Stride: width, Rect: image.Rect(0, 0, width, height)}
}

func asGray16(pixels []byte, width, height int) draw.Image {
	return &image.Gray16{Pix: pixels, Stride: 2 * width, Rect: image.Rect(0, 0, width, height)}
}

func asNRGBA(pixels []byte, width, height int) draw.Image {
	return &image.NRGBA{Pix: pixels, Stride: 4 * width, Rect: image.Rect(0, 0, width, height)}
}

func asNRGBA64(pixels []byte, width, height int) draw.Image {
	return &image.NRGBA64{Pix: pixels, Stride: 8 * width, Rect: image.Rect(0, 0, width, height)}
}
