// Package vp9 reads what a decoder needs to know of VP9 before NVIDIA's parser sees it: that parser
// misreads a frame that shows an earlier one again, and does not report colour.
package vp9

import "github.com/vkcuda/vkcuda/video/internal/bitread"

// Split appends the frames of a packet, which may be a superframe. It stops at a frame that overruns the packet.
func Split(frames [][]byte, packet []byte) [][]byte {
	// A superframe ends with an index: a marker byte, the size of each frame, and the marker again.
	marker := packet[len(packet)-1]
	count := int(marker&7) + 1
	width := int(marker>>3&3) + 1
	start := len(packet) - 2 - count*width
	if marker>>5 != 0b110 || start < 0 || packet[start] != marker {
		return append(frames, packet)
	}
	sizes := packet[start+1:]
	rest := packet[:start]
	for range count {
		size := 0
		for i, b := range sizes[:width] {
			size |= int(b) << (8 * i)
		}
		if size > len(rest) {
			break
		}
		frames = append(frames, rest[:size])
		sizes = sizes[width:]
		rest = rest[size:]
	}
	return frames
}

// Slots is how many pictures a stream keeps for reference.
const Slots = 8

// A Header is the start of a frame.
type Header struct {
	Profile int
	// Repeats says that the frame is only an order to show the picture in Slot.
	Repeats bool
	Slot    int
	Key     bool
	// Hidden says that the frame is decoded and not displayed.
	Hidden bool
	// Refreshed has a bit for each slot that takes the frame.
	Refreshed byte
	// ColorSpace and FullRange are set only for a keyframe.
	ColorSpace int
	FullRange  bool
}

// ReadHeader reads the start of a frame. It reports false if the bytes are not a VP9 frame.
func ReadHeader(frame []byte) (h Header, ok bool) {
	const marker, syncCode = 2, 0x498342
	r := &bitread.Reader{Data: frame}
	frameMarker := r.Bits(2)
	if frameMarker != marker {
		return h, false
	}
	profile := r.Bits(1) | r.Bits(1)<<1
	h.Profile = int(profile)
	if profile == 3 {
		r.Flag() // reserved
	}
	h.Repeats = r.Flag()
	if h.Repeats {
		h.Slot = int(r.Bits(3))
		return h, !r.Short
	}
	h.Key = !r.Flag()
	h.Hidden = !r.Flag()
	resilient := r.Flag()
	if h.Key {
		synced := r.Bits(24) == syncCode
		h.ColorSpace, h.FullRange = readColor(r, profile)
		h.Refreshed = 0xff
		return h, synced && !r.Short
	}
	intraOnly := h.Hidden && r.Flag()
	if !resilient {
		r.Bits(2) // reset_frame_context
	}
	if intraOnly {
		r.Bits(24) // the sync code
		if profile > 0 {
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
		// These profiles have two bits of subsampling, unless the stream is RGB, and a reserved bit.
		r.Flag()
		if space != rgb {
			r.Bits(2)
		}
	}
	return space, fullRange
}
