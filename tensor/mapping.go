package tensor

import "image"

// A Box is a rectangle in pixels. Its numbers are edges, so the first pixel alone is Box{0, 0, 1, 1}.
type Box struct{ Left, Top, Right, Bottom float32 }

// A Mapping says how a frame was cropped and scaled to become a model's input.
type Mapping struct {
	// Frame is the size of the frame as it is shown: upright, and with square pixels. Input is the width and height
	// of the model's input.
	Frame, Input image.Point
	// Placed is where the whole frame lies among the input's pixels. It lies inside a letterboxed input, and reaches
	// beyond a cropped one.
	Placed Box
}

// ToFrame takes a box from the input's pixels to the frame's, and cuts off what lies outside the frame.
func (m Mapping) ToFrame(box Box) Box {
	across := func(x float32) float32 { return along(x, m.Placed.Left, m.Placed.Right, m.Frame.X) }
	down := func(y float32) float32 { return along(y, m.Placed.Top, m.Placed.Bottom, m.Frame.Y) }
	return Box{Left: across(box.Left), Top: down(box.Top), Right: across(box.Right), Bottom: down(box.Bottom)}
}

// along returns how many of a side's pixels come before a position, if that side runs from start to end.
func along(position, start, end float32, pixels int) float32 {
	return min(max((position-start)/(end-start), 0), 1) * float32(pixels)
}
