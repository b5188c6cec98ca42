// Package avc reads the slice headers of H.264, to tell its pictures apart and put them in order.
package avc

import (
	"math/bits"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"

	"github.com/vkcuda/vkcuda/video/internal/bitread"
)

// Pictures finds where pictures start. Slices may come in any order, so the one at
// macroblock 0 need not be first, and only a comparison of slice headers tells.
type Pictures struct {
	sps   [32]*h264.SPS
	pps   [256]*pictureSet
	first slice // the first slice of the current picture
	// second says that the current picture is the second field of a frame.
	second bool
	// intra and resets are those of the current [Picture].
	intra, resets bool
}

type pictureSet struct {
	sps                    uint32
	bottomOrder, redundant bool
}

type slice struct {
	picture           identity
	macroblock, plane uint32
	parsed, redundant bool
}

// identity holds the fields in which all slices of a picture agree (H.264, 7.4.1.2.4).
type identity struct {
	pps, frame, idrID             uint32
	order                         [2]uint32
	reference, idr, field, bottom bool
}

// Learn keeps a parameter set. It ignores a damaged one, which the decoder will report.
func (h *Pictures) Learn(nal []byte) {
	if h264.NALUType(nal[0]&31) == h264.NALUTypeSPS {
		sps := new(h264.SPS)
		if err := sps.Unmarshal(nal); err == nil && sps.ID < uint32(len(h.sps)) {
			h.sps[sps.ID] = sps
		}
		return
	}
	r := payloadOf(nal)
	id := r.Golomb()
	pps := &pictureSet{sps: r.Golomb()}
	r.Flag() // entropy coding mode
	pps.bottomOrder = r.Flag()
	skipSliceGroups(r)
	r.SkipGolombs(2) // reference counts
	r.Bits(3)        // weighted prediction
	r.SkipGolombs(3) // quantizers
	r.Bits(2)        // deblocking, constrained intra prediction
	pps.redundant = r.Flag()
	if !r.Short && id < uint32(len(h.pps)) && pps.sps < uint32(len(h.sps)) {
		h.pps[id] = pps
	}
}

func skipSliceGroups(r *bitread.Reader) {
	lastGroup := r.Golomb()
	if lastGroup == 0 {
		return
	}
	mapType := r.Golomb()
	switch mapType {
	case 0:
		r.SkipGolombs(lastGroup + 1)
	case 2:
		r.SkipGolombs(2 * lastGroup)
	case 3, 4, 5:
		r.Flag()
		r.Golomb()
	case 6:
		for units := r.Golomb() + 1; units > 0 && !r.Short; units-- {
			r.Bits(uint32(bits.Len32(lastGroup)))
		}
	}
}

// Starts reports whether a slice is the first of its picture.
func (h *Pictures) Starts(nal []byte) bool {
	r := payloadOf(nal)
	s, intra := h.parseSlice(nal[0], r)
	first := h.first
	if s.redundant {
		return false
	}
	starts := s.macroblock == 0
	if s.parsed && first.parsed {
		// Streams joined end to end can repeat a header, but no picture has a macroblock twice.
		starts = s.picture != first.picture || s == first
	}
	if starts {
		a, b := first.picture, s.picture
		h.second = !h.second && a.field && b.field && a.frame == b.frame && a.bottom != b.bottom
		h.intra = true
		h.resets = s.parsed && intra && b.reference && readsAsReset(r, b.idr)
	}
	h.intra = h.intra && intra
	if starts || !first.parsed {
		h.first = s
	}
	return starts
}

func (h *Pictures) parseSlice(header byte, r *bitread.Reader) (s slice, intra bool) {
	const intraSlice = 2
	p := &s.picture
	s.macroblock = r.Golomb()
	intra = r.Golomb()%5 == intraSlice
	p.pps = r.Golomb()
	if p.pps >= uint32(len(h.pps)) || h.pps[p.pps] == nil || h.sps[h.pps[p.pps].sps] == nil {
		return s, intra
	}
	pps := h.pps[p.pps]
	sps := h.sps[pps.sps]
	p.reference = header&0x60 != 0
	p.idr = h264.NALUType(header&31) == h264.NALUTypeIDR
	if sps.SeparateColourPlaneFlag {
		s.plane = r.Bits(2)
	}
	p.frame = r.Bits(sps.Log2MaxFrameNumMinus4 + 4)
	p.field = !sps.FrameMbsOnlyFlag && r.Flag()
	p.bottom = p.field && r.Flag()
	if p.idr {
		p.idrID = r.Golomb()
	}
	deltas := sps.PicOrderCntType == 1 && !sps.DeltaPicOrderAlwaysZeroFlag
	if deltas {
		p.order[0] = r.Golomb()
	} else if sps.PicOrderCntType == 0 {
		p.order[0] = r.Bits(sps.Log2MaxPicOrderCntLsbMinus4 + 4)
	}
	if (deltas || sps.PicOrderCntType == 0) && pps.bottomOrder && !p.field {
		p.order[1] = r.Golomb()
	}
	s.redundant = pps.redundant && r.Golomb() > 0
	s.parsed = !r.Short
	return s, intra
}

func payloadOf(nal []byte) *bitread.Reader {
	return &bitread.Reader{Data: h264.EmulationPreventionRemove(nal[1:])}
}
