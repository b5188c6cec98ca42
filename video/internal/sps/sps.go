// Package sps finds the sequence parameter set in an H.264 or HEVC access unit.
package sps

import (
	"bytes"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h265"
)

var startCode = []byte{0, 0, 1}

// Find returns the first one that it can read, or two nils. It stops at the first slice, so it does
// not search the bulk of a packet.
func Find(isHEVC bool, packet []byte) (*h264.SPS, *h265.SPS) {
	for _, rest, _ := bytes.Cut(packet, startCode); len(rest) > 0; {
		avc, hevc := h264.NALUType(rest[0]&31), h265.NALUType(rest[0]>>1&63)
		if !isHEVC && avc <= h264.NALUTypeIDR || isHEVC && hevc < h265.NALUType_VPS_NUT {
			break
		}
		var unit []byte
		if unit, rest, _ = bytes.Cut(rest, startCode); isHEVC && hevc == h265.NALUType_SPS_NUT {
			if set := new(h265.SPS); set.Unmarshal(unit) == nil {
				return nil, set
			}
		} else if !isHEVC && avc == h264.NALUTypeSPS {
			if set := new(h264.SPS); set.Unmarshal(unit) == nil {
				return set, nil
			}
		}
	}
	return nil, nil
}
