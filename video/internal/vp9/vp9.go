// Package vp9 reads what a decoder needs to know of VP9 before NVIDIA's parser sees it: that parser
// misreads a frame that shows an earlier one again, and does not report colour.
package vp9

import "github.com/vkcuda/vkcuda/video/internal/bitread"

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

// ReadHeader reports false for what is no frame.
func ReadHeader(frame []byte) (h Header, ok bool) {
	const marker, syncCode = 2, 0x498342
	r := &bitread.Reader{Data: frame}
	if r.Bits(2) != marker {
		return h, false
	}
	profile := r.Bits(1) | r.Bits(1)<<1
	if profile == 3 {
		r.Flag()
	}
	if h.Repeats = r.Flag(); h.Repeats {
		h.Slot = int(r.Bits(3))
		return h, !r.Short
	}
	h.Key = !r.Flag()
	shown, resilient := r.Flag(), r.Flag()
	if h.Key {
		synced := r.Bits(24) == syncCode
		h.ColorSpace, h.FullRange = readColor(r, profile)
		h.Refreshed = 0xff
		return h, synced && !r.Short
	}
	intraOnly := !shown && r.Flag()
	if !resilient {
		r.Bits(2)
	}
	if intraOnly {
		if r.Bits(24); profile > 0 {
			readColor(r, profile)
		}
	}
	h.Refreshed = byte(r.Bits(Slots))
	return h, !r.Short
}

func readColor(r *bitread.Reader, profile uint32) (space int, fullRange bool) {
	const rgb = 7
	if profile >= 2 {
		r.Flag() // 10 or 12 bits
	}
	space = int(r.Bits(3))
	fullRange = space == rgb || r.Flag()
	if profile%2 == 1 {
		if r.Flag(); space != rgb {
			r.Bits(2)
		}
	}
	return space, fullRange
}
