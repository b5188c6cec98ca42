// Package vp9 reads what a decoder needs to know of VP9 before NVIDIA's parser sees it: that parser
// misreads a frame that shows an earlier one again, and does not report colour.
package vp9

import "github.com/bluenviron/mediacommon/v2/pkg/bits"

// Split appends the frames of a packet, which may be a superframe. It stops at one that overruns.
func Split(frames [][]byte, packet []byte) [][]byte {
	marker := packet[len(packet)-1]
	count, width := int(marker&7)+1, int(marker>>3&3)+1
	start := len(packet) - 2 - count*width
	if marker>>5 != 0b110 || start < 0 || packet[start] != marker {
		return append(frames, packet)
	}
	for sizes, rest := packet[start+1:], packet[:start]; count > 0; count-- {
		size := 0
		for i, b := range sizes[:width] {
			size |= int(b) << (8 * i)
		}
		if size > len(rest) {
			break
		}
		frames, sizes, rest = append(frames, rest[:size]), sizes[width:], rest[size:]
	}
	return frames
}

// Slots is how many pictures a stream keeps for reference.
const Slots = 8

// A Header is the start of a frame.
type Header struct {
	// Repeats says that the frame is only an order to show the picture in Slot.
	Repeats bool
	Slot    int
	Key     bool
	// Refreshed has a bit for each slot that takes the frame.
	Refreshed byte
	// ColorSpace and FullRange are a keyframe's.
	ColorSpace int
	FullRange  bool
}

type reader struct {
	data  []byte
	at    int
	short bool
}

func (r *reader) bits(count int) int {
	value, err := bits.ReadBits(r.data, &r.at, count)
	r.short = r.short || err != nil
	return int(value)
}

func (r *reader) flag() bool { return r.bits(1) != 0 }

// ReadHeader reports false for what is no frame.
func ReadHeader(frame []byte) (h Header, ok bool) {
	const marker, syncCode = 2, 0x498342
	r := &reader{data: frame}
	if r.bits(2) != marker {
		return h, false
	}
	profile := r.bits(1) | r.bits(1)<<1
	if profile == 3 {
		r.flag()
	}
	if h.Repeats = r.flag(); h.Repeats {
		h.Slot = r.bits(3)
		return h, !r.short
	}
	h.Key = !r.flag()
	shown, resilient := r.flag(), r.flag()
	if h.Key {
		synced := r.bits(24) == syncCode
		h.ColorSpace, h.FullRange = r.color(profile)
		h.Refreshed = 0xff
		return h, synced && !r.short
	}
	intraOnly := !shown && r.flag()
	if !resilient {
		r.bits(2)
	}
	if intraOnly {
		if r.bits(24); profile > 0 {
			r.color(profile)
		}
	}
	h.Refreshed = byte(r.bits(Slots))
	return h, !r.short
}

func (r *reader) color(profile int) (space int, fullRange bool) {
	const rgb = 7
	if profile >= 2 {
		r.flag() // 10 or 12 bits
	}
	space = r.bits(3)
	fullRange = space == rgb || r.flag()
	if profile%2 == 1 {
		if r.flag(); space != rgb {
			r.bits(2)
		}
	}
	return space, fullRange
}
