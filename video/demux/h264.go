package demux

import (
	mathbits "math/bits"

	"github.com/bluenviron/mediacommon/v2/pkg/bits"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
)

// h264Pictures finds where pictures start. Slices may come in any order, so the one at
// macroblock 0 need not be first, and only a comparison of slice headers tells.
type h264Pictures struct {
	sps   [32]*h264.SPS
	pps   [256]*h264PPS
	first h264Slice // of the current picture
}

type h264PPS struct {
	sps                    uint32
	bottomOrder, redundant bool
}

type h264Slice struct {
	picture           h264Picture
	macroblock, plane uint32
	parsed, redundant bool
}

// h264Picture holds the fields in which all slices of a picture agree (H.264, 7.4.1.2.4).
type h264Picture struct {
	pps, frame, idrID             uint32
	order                         [2]uint32
	reference, idr, field, bottom bool
}

// learn keeps a parameter set. A damaged one is the decoder's to report.
func (h *h264Pictures) learn(nal []byte) {
	if h264.NALUType(nal[0]&31) == h264.NALUTypeSPS {
		if sps := new(h264.SPS); sps.Unmarshal(nal) == nil && sps.ID < uint32(len(h.sps)) {
			h.sps[sps.ID] = sps
		}
		return
	}
	r := newBitReader(nal)
	id := r.golomb()
	pps := &h264PPS{sps: r.golomb()}
	r.flag()
	pps.bottomOrder = r.flag()
	skipSliceGroups(r)
	r.skipGolombs(2) // reference counts
	r.bits(3)        // weighted prediction
	r.skipGolombs(3) // quantizers
	r.bits(2)        // deblocking, constrained intra prediction
	pps.redundant = r.flag()
	if !r.short && id < uint32(len(h.pps)) && pps.sps < uint32(len(h.sps)) {
		h.pps[id] = pps
	}
}

func skipSliceGroups(r *bitReader) {
	lastGroup := r.golomb()
	if lastGroup == 0 {
		return
	}
	switch r.golomb() {
	case 0:
		r.skipGolombs(lastGroup + 1)
	case 2:
		r.skipGolombs(2 * lastGroup)
	case 3, 4, 5:
		r.flag()
		r.golomb()
	case 6:
		for units := r.golomb() + 1; units > 0 && !r.short; units-- {
			r.bits(uint32(mathbits.Len32(lastGroup)))
		}
	}
}

// starts reports whether a slice is the first of its picture.
func (h *h264Pictures) starts(nal []byte) bool {
	s, first := h.parseSlice(nal), h.first
	if s.redundant {
		return false
	}
	starts := s.macroblock == 0
	if s.parsed && first.parsed {
		// Streams joined end to end can repeat a header, but no picture has a macroblock twice.
		starts = s.picture != first.picture || s == first
	}
	if starts || !first.parsed {
		h.first = s
	}
	return starts
}

func (h *h264Pictures) parseSlice(nal []byte) (s h264Slice) {
	r, p := newBitReader(nal), &s.picture
	s.macroblock = r.golomb()
	r.golomb() // slice type
	p.pps = r.golomb()
	if p.pps >= uint32(len(h.pps)) || h.pps[p.pps] == nil || h.sps[h.pps[p.pps].sps] == nil {
		return s
	}
	pps := h.pps[p.pps]
	sps := h.sps[pps.sps]
	p.reference, p.idr = nal[0]&0x60 != 0, h264.NALUType(nal[0]&31) == h264.NALUTypeIDR
	if sps.SeparateColourPlaneFlag {
		s.plane = r.bits(2)
	}
	p.frame = r.bits(sps.Log2MaxFrameNumMinus4 + 4)
	p.field = !sps.FrameMbsOnlyFlag && r.flag()
	p.bottom = p.field && r.flag()
	if p.idr {
		p.idrID = r.golomb()
	}
	deltas := sps.PicOrderCntType == 1 && !sps.DeltaPicOrderAlwaysZeroFlag
	if deltas {
		p.order[0] = r.golomb()
	} else if sps.PicOrderCntType == 0 {
		p.order[0] = r.bits(sps.Log2MaxPicOrderCntLsbMinus4 + 4)
	}
	if (deltas || sps.PicOrderCntType == 0) && pps.bottomOrder && !p.field {
		p.order[1] = r.golomb()
	}
	s.redundant = pps.redundant && r.golomb() > 0
	s.parsed = !r.short
	return s
}

// A bitReader reads the payload of an H.264 NAL unit, and sets short on any failure.
type bitReader struct {
	payload []byte
	pos     int
	short   bool
}

func newBitReader(nal []byte) *bitReader {
	return &bitReader{payload: h264.EmulationPreventionRemove(nal[1:])}
}

func (r *bitReader) bits(n uint32) uint32 {
	if n == 0 || n > 32 {
		r.short = true
		return 0
	}
	v, err := bits.ReadBits(r.payload, &r.pos, int(n))
	r.short = r.short || err != nil
	return uint32(v)
}

func (r *bitReader) flag() bool { return r.bits(1) == 1 }

// golomb also serves for signed fields, which are only compared or skipped.
func (r *bitReader) golomb() uint32 {
	v, err := bits.ReadGolombUnsigned(r.payload, &r.pos)
	r.short = r.short || err != nil
	return v
}

func (r *bitReader) skipGolombs(n uint32) {
	for ; n > 0 && !r.short; n-- {
		r.golomb()
	}
}
