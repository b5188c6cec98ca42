// Package outline reads from the headers of a stream's packets how many frames each gives, and where decoding can
// start. It decodes nothing.
package outline

import (
	"bytes"
	"iter"

	"github.com/vkcuda/vkcuda/video/internal/access"
)

// A Reader takes a stream's packets in decoding order. None may be empty.
type Reader interface{ Read(packet []byte) Packet }

// A Packet is the outline of one packet. Where it has several pictures, the flags describe the first.
type Packet struct {
	// Access is what a decoder reads of the picture.
	Access access.Picture
	// Sets has the parameter sets that were in force before the packet. It is shared, and never changes.
	Sets []byte

	HasPicture bool
	// Frames counts the frames that the packet starts and shows.
	Frames int
	// FirstFrameBytes is the length of the packet without the frames after its first.
	FirstFrameBytes int
	// SecondField says that the packet completes the frame of the packet before, and AwaitsField that the next packet
	// should complete this one's.
	SecondField, AwaitsField bool
	// Unsure says that a decoder may give other frames here than Frames counts, or drop some that it holds.
	Unsure bool

	// Intra says that the picture is coded by itself, and Key that the stream marks it as a place to start.
	Intra, Key bool
	// Exact says that a decoder which starts at this key gets it right, and all the pictures that are shown after it,
	// and that none of those came before it.
	Exact bool
	// Closed says that no picture after this key depends on one before it.
	Closed bool
	// Leading says that the picture is shown before the last key.
	Leading bool
	// Needed says that a decoder must see the packet even if it is Leading and cannot be decoded.
	Needed bool
}

// addPicture counts a frame or a field that starts at an offset. It reports whether that is the packet's first.
func (p *Packet) addPicture(offset int, field, second bool) (first bool) {
	first = !p.HasPicture
	p.HasPicture = true
	p.Unsure = p.Unsure || p.AwaitsField && !second
	p.AwaitsField = field && !second
	if second {
		p.SecondField = p.SecondField || first
		return first
	}
	if !first {
		p.FirstFrameBytes = min(p.FirstFrameBytes, offset)
	}
	p.Frames++
	return first
}

var startCode = []byte{0, 0, 1}

// units gives the offset of each start code, and the unit that follows it, which is not empty.
func units(packet []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		before, rest, found := bytes.Cut(packet, startCode)
		for offset := len(before); found; {
			var unit []byte
			unit, rest, found = bytes.Cut(rest, startCode)
			if len(unit) > 0 && !yield(offset, unit) {
				return
			}
			offset += len(startCode) + len(unit)
		}
	}
}

// parameterSets keeps the parameter sets of H.264 or HEVC.
type parameterSets struct {
	stream access.NAL
	// packed has the sets as a packet. It is nil if they have changed since.
	packed []byte
	// incomplete says that a set was too large to keep.
	incomplete bool
}

// begin starts the outline of a packet. It reports false if the packet is of the other codec.
func (s *parameterSets) begin(packet []byte) (p Packet, ok bool) {
	if s.packed == nil {
		s.packed = s.stream.Headers()
	}
	ok = !s.stream.Read(packet).OtherCodec
	return Packet{Sets: s.packed, FirstFrameBytes: len(packet), Unsure: !ok}, ok
}

// keep takes a parameter set with its start code.
func (s *parameterSets) keep(unit []byte) {
	s.stream.Read(unit)
	s.packed = nil
	s.incomplete = s.incomplete || len(unit) > access.MaxHeaderBytes
}

// withStartCode returns one of the results of units together with its start code.
func withStartCode(packet []byte, offset int, unit []byte) []byte {
	return packet[offset:][:len(startCode)+len(unit)]
}
