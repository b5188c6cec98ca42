package testvideo

import (
	"encoding/json"
	"math/bits"
)

// These are the values of slice_type.
const sliceP, sliceB, sliceI = 5, 6, 7

// noDeblocking is a value of disable_deblocking_filter_idc.
const noDeblocking = 1

// rawMacroblock is the type of an uncompressed macroblock, in each type of slice.
var rawMacroblock = map[int]int{sliceI: 25, sliceP: 30, sliceB: 48}

// Packet returns the shot as an access unit of uncompressed macroblocks. A keyframe has its parameter sets
// and every macroblock. Any other picture has the first macroblock, and skips the rest.
func (s Shot) Packet() []byte {
	var w writer
	if s.Number == s.Key {
		s.writeSequence(&w)
		writePictureParameters(&w)
	}
	text, _ := json.Marshal(s) // Marshalling numbers cannot fail.
	const userData = 5
	w.put(8, 0x06, userData, len(tag)+len(text))
	for _, b := range append([]byte(tag), text...) {
		w.put(8, int(b))
	}
	w.endUnit()
	s.writeSlice(&w)
	return w.stream
}

func (s Shot) writeSequence(w *writer) {
	width, height := s.Coded()
	w.put(8, 0x67, 66, 0xc0, 51) // baseline profile, level 5.1
	w.golomb(0, 4, 2, 1)         // 8 bits of frame number, shown in decoding order, one reference
	w.put(1, 0)
	w.golomb(width/macroblock-1, height/macroblock-1)
	w.put(1, 1, 1, 1) // frames only, cropped
	w.golomb(s.Left/2, (width-s.Left-s.Width)/2, s.Top/2, (height-s.Top-s.Height)/2)
	w.put(1, 1, 0, 0, 1) // the video signal is described
	w.put(3, 5)
	w.flag(s.FullRange)
	w.put(1, 1) // the colour is described
	w.put(8, 2, 2, s.Matrix)
	w.put(1, 1)
	w.golomb(s.ChromaLocation, s.ChromaLocation)
	w.put(1, 0, 0, 0, 0, 1, 1)   // no timing, but restrictions:
	w.golomb(0, 0, 10, 10, 0, 1) // no reordering
	w.endUnit()
}

func writePictureParameters(w *writer) {
	w.put(8, 0x68)
	w.golomb(0, 0)
	w.put(2, 0)
	w.golomb(0, 0, 0)
	w.put(3, 0)
	w.golomb(0, 0, 0)
	w.put(1, 1, 0, 0) // slices say whether to deblock
	w.endUnit()
}

func (s Shot) writeSlice(w *writer) {
	width, height := s.Coded()
	across := width / macroblock
	count := across * height / macroblock
	if s.Number == s.Key {
		w.put(8, 0x65)
		w.golomb(0, sliceI, 0)
		w.put(8, 0)
		w.golomb(s.Number % 0x10000)
		w.put(2, 0)
		w.golomb(0, noDeblocking)
		for i := range count {
			w.golomb(rawMacroblock[sliceI])
			s.writeMacroblock(w, i%across, i/across)
		}
	} else {
		w.put(8, 0x41)
		w.golomb(0, sliceP, 0)
		w.put(8, (s.Number-s.Key)%256)
		w.put(3, 0)
		w.golomb(0, noDeblocking, 0, rawMacroblock[sliceP])
		s.writeMacroblock(w, 0, 0)
		w.golomb(count - 1)
	}
	w.endUnit()
}

func (s Shot) writeMacroblock(w *writer, column, row int) {
	w.free = 0
	for plane, side := range []int{macroblock, macroblock / 2, macroblock / 2} {
		for i := range side * side {
			w.unit = append(w.unit, s.Sample(plane, column*side+i%side, row*side+i/side))
		}
	}
}

// A writer builds a stream of NAL units from bit fields.
type writer struct {
	stream, unit []byte
	free         int // the unused bits in the unit's last byte
}

// put writes each value in width bits.
func (w *writer) put(width int, values ...int) {
	for _, value := range values {
		for bit := width - 1; bit >= 0; bit-- {
			if w.free == 0 {
				w.unit = append(w.unit, 0)
				w.free = 8
			}
			w.free--
			w.unit[len(w.unit)-1] |= byte(value >> bit & 1 << w.free)
		}
	}
}

func (w *writer) flag(set bool) {
	if set {
		w.put(1, 1)
	} else {
		w.put(1, 0)
	}
}

// golomb writes each value as an Exp-Golomb code.
func (w *writer) golomb(values ...int) {
	for _, value := range values {
		w.put(2*bits.Len(uint(value+1))-1, value+1)
	}
}

// endUnit adds the unit to the stream, with nothing in it that looks like a start code.
func (w *writer) endUnit() {
	w.put(1, 1)
	w.stream = append(w.stream, 0, 0, 0, 1)
	for _, b := range w.unit {
		if n := len(w.stream); b <= 3 && w.stream[n-1] == 0 && w.stream[n-2] == 0 {
			w.stream = append(w.stream, 3)
		}
		w.stream = append(w.stream, b)
	}
	w.unit = w.unit[:0]
	w.free = 0
}
