package avc

import "github.com/vkcuda/vkcuda/video/internal/bitread"

// A Picture is what the slices so far say of a frame or a field.
type Picture struct {
	// Parsed says that the first slice's header could be read, which takes its parameter sets.
	Parsed         bool
	IDR, Reference bool
	// Field says that the picture is one field, and Second that it completes a frame.
	Field, Second           bool
	Interlaced, BottomFirst bool
	// Intra says that all the slices are coded by themselves.
	Intra bool
	// Resets says that an intra picture starts the order again although it is no IDR, or that an IDR tells a decoder to
	// drop the frames that are not yet shown.
	Resets bool
	// InOrder says that the sequence shows its pictures in decoding order. Otherwise, unless OrderPeriod is 0, Order is
	// the picture's place in display order, modulo OrderPeriod.
	InOrder            bool
	Order, OrderPeriod int
}

// Current returns the picture of the last slice that Starts has taken.
func (h *Pictures) Current() Picture {
	id := h.first.picture
	p := Picture{
		Parsed: h.first.parsed, IDR: id.idr, Reference: id.reference, Field: id.field, Second: h.second,
		Intra: h.intra, Resets: h.resets,
	}
	if !p.Parsed || h.sps[h.pps[id.pps].sps] == nil {
		return p
	}
	sps := h.sps[h.pps[id.pps].sps]
	// This is a signed code for how much later the bottom field is. Even codes are negative.
	lag := id.order[1]
	p.Interlaced = !sps.FrameMbsOnlyFlag && (id.field || sps.MbAdaptiveFrameFieldFlag || lag != 0)
	p.BottomFirst = id.bottom || lag != 0 && lag%2 == 0
	const stated, inOrder, mostExtraBits = 0, 2, 12
	p.InOrder = sps.PicOrderCntType == inOrder
	if sps.PicOrderCntType == stated && sps.Log2MaxPicOrderCntLsbMinus4 <= mostExtraBits {
		p.Order, p.OrderPeriod = int(id.order[0]), 16<<sps.Log2MaxPicOrderCntLsbMinus4
	}
	return p
}

// readsAsReset reads dec_ref_pic_marking, which comes next in an intra slice. What it cannot read counts as a reset.
func readsAsReset(r *bitread.Reader, idr bool) bool {
	const end, toLongTerm, reset = 0, 3, 5
	if flag := r.Flag(); idr || !flag { // The flag drops frames in an IDR, and announces operations elsewhere.
		return flag
	}
	for {
		operation := r.Golomb()
		switch {
		case r.Short, operation == reset:
			return true
		case operation == end:
			return false
		case operation == toLongTerm:
			r.Golomb()
		}
		r.Golomb()
	}
}
