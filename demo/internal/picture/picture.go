// Package picture loads the picture that the scene "image" shows.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/jpeg" // registers the decoder, as does the next
	_ "image/png"
	"io"
	"os"
	"slices"
)

// These are the limits of a picture. Every desktop GPU takes images of maxSide.
const (
	maxSide      = 16384
	maxPixels    = 128 << 20
	maxFileBytes = 1 << 30
)

// Load reads a PNG or JPEG file, turns it upright, and puts it on grey where it is transparent.
func Load(path string) (*image.RGBA, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	picture, err := decode(io.LimitReader(file, maxFileBytes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return picture, nil
}

// decode never seeks, so that it can read a pipe.
func decode(file io.Reader) (*image.RGBA, error) {
	var content bytes.Buffer
	header, _, err := image.DecodeConfig(io.TeeReader(file, &content))
	if errors.Is(err, image.ErrFormat) {
		return nil, errors.New("not a PNG or JPEG file")
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the picture's header: %w", err)
	}
	width, height := header.Width, header.Height
	if min(width, height) < 1 || max(width, height) > maxSide || width*height > maxPixels {
		return nil, fmt.Errorf("the picture is %dx%d; the limits are 1 to %d a side and %d pixels",
			width, height, maxSide, maxPixels)
	}
	if _, err := content.ReadFrom(file); err != nil {
		return nil, err
	}
	if content.Len() == maxFileBytes {
		return nil, errors.New("the file is over the limit of 1 GiB")
	}
	decoded, _, err := image.Decode(bytes.NewReader(content.Bytes()))
	if err != nil {
		return nil, fmt.Errorf("the picture is cut off, damaged or of a rare kind: %w", err)
	}
	flat := image.NewRGBA(image.Rectangle{Max: decoded.Bounds().Size()})
	draw.Draw(flat, flat.Rect, image.NewUniform(color.Gray{128}), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, decoded, decoded.Bounds().Min, draw.Over)
	return upright(flat, orientation(content.Bytes())), nil
}

// upright undoes an EXIF orientation.
func upright(stored *image.RGBA, orientation int) *image.RGBA {
	if orientation < 2 || orientation > 8 {
		return stored
	}
	transposed := orientation >= 5
	mirrorX := slices.Contains([]int{2, 3, 6, 7}, orientation)
	mirrorY := slices.Contains([]int{3, 4, 7, 8}, orientation)
	size := stored.Rect.Size()
	if transposed {
		size.X, size.Y = size.Y, size.X
	}
	shown := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			from := image.Pt(x, y)
			if mirrorX {
				from.X = size.X - 1 - x
			}
			if mirrorY {
				from.Y = size.Y - 1 - y
			}
			if transposed {
				from.X, from.Y = from.Y, from.X
			}
			shown.SetRGBA(x, y, stored.RGBAAt(from.X, from.Y))
		}
	}
	return shown
}
