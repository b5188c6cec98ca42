// Package header reads what the headers of a packet say of its stream and its picture, without decoding it.
package header

import (
	"bytes"
	"cmp"
	"iter"

	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/internal/access"
)

// A Sequence is what a stream or its container says of the pictures. A field is zero if that is not stated.
type Sequence struct {
	Width, Height, Bits int
	Sampling            video.Sampling
	Fields              video.FieldOrder
	Chroma              video.ChromaPosition
	Aspect, Rate        float64
	// Primaries, Transfer and Matrix are numbered as in ITU-T H.273.
	Primaries, Transfer, Matrix int
	Range                       Range
}

// A Range says which values the samples take. The numbers are Matroska's.
type Range int

// The ranges.
const (
	Limited Range = iota + 1
	Full
)

// RangeOf converts the flag that most headers have.
func RangeOf(full bool) Range {
	if full {
		return Full
	}
	return Limited
}

// These are numbers of ITU-T H.273.
const (
	unspecified = 2
	matrixBT601 = 6
)

// Read reports false if the packet has no sequence header that it can read.
func Read(codec video.Codec, packet []byte) (s Sequence, ok bool) {
	if len(packet) == 0 {
		return s, false
	}
	switch codec {
	case video.H264, video.HEVC:
		s = readSPS(codec, packet)
	case video.VP8:
		s = readVP8(packet)
	case video.VP9:
		s = readVP9(packet)
	case video.AV1:
		s = readAV1(packet)
	case video.MJPEG:
		s = readJPEG(packet)
	case video.MPEG1, video.MPEG2:
		s = readMPEG2(packet)
	case video.MPEG4:
		s = readMPEG4(packet)
	}
	if s.Width <= 0 || s.Height <= 0 {
		return Sequence{}, false
	}
	return s, true
}

// Or fills in from other what s does not state.
func (s Sequence) Or(other Sequence) Sequence {
	code := func(a, b int) int {
		if a == 0 || a == unspecified {
			return b
		}
		return a
	}
	return Sequence{
		Width: cmp.Or(s.Width, other.Width), Height: cmp.Or(s.Height, other.Height), Bits: cmp.Or(s.Bits, other.Bits),
		Sampling: cmp.Or(s.Sampling, other.Sampling), Fields: cmp.Or(s.Fields, other.Fields),
		Chroma: cmp.Or(s.Chroma, other.Chroma), Range: cmp.Or(s.Range, other.Range),
		Aspect: cmp.Or(s.Aspect, other.Aspect), Rate: cmp.Or(s.Rate, other.Rate),
		Primaries: code(s.Primaries, other.Primaries), Transfer: code(s.Transfer, other.Transfer),
		Matrix: code(s.Matrix, other.Matrix),
	}
}

var (
	matrices = map[int]video.Matrix{
		1: video.BT709, 5: video.BT601, 6: video.BT601, 9: video.BT2020,
	}
	transfers = map[int]video.Transfer{16: video.PQ, 18: video.HLG}
	primaries = map[int]video.Primaries{9: video.PrimariesBT2020, 11: video.PrimariesP3, 12: video.PrimariesP3}
)

// Color guesses a matrix from the size if none is named, as players do. It reports whether anything is stated, for
// which the usual limited range does not count.
func (s Sequence) Color() (color video.Color, stated bool) {
	const tallestSD, narrowestHD = 576, 1280
	matrix, named := matrices[s.Matrix]
	if !named && s.Height <= tallestSD && s.Width < narrowestHD {
		matrix = video.BT601
	}
	color = video.Color{
		Matrix: matrix, FullRange: s.Range == Full, Chroma: s.Chroma,
		Transfer: transfers[s.Transfer], Primaries: primaries[s.Primaries],
	}
	return color, named || color.FullRange || color.Transfer != video.SDR || color.Primaries != video.PrimariesBT709
}

// Ratio divides two numbers of a header, and returns 0 unless both are positive.
func Ratio[T int | int64 | uint16 | uint32](a, b T) float64 {
	if a <= 0 || b <= 0 {
		return 0
	}
	return float64(a) / float64(b)
}

// A Picture is what seeking needs to know of a packet.
type Picture struct {
	// Key says that decoding can start here. The pictures are whole after Recovery more packets, which is 0
	// except in a stream that refreshes its picture a strip at a time.
	Key      bool
	Recovery int
	// Unseen says that the packet gives no frame of its own.
	Unseen bool
	// NeededIfLeading says that a decoder must see the packet even if it is shown before the keyframe that it follows.
	NeededIfLeading bool
}

// ReadPicture reads the start of a packet. marked says that the container calls it a keyframe.
func ReadPicture(codec video.Codec, packet []byte, marked bool) Picture {
	if len(packet) == 0 {
		return Picture{}
	}
	switch codec {
	case video.H264:
		return h264Picture(packet, marked)
	case video.HEVC:
		return hevcPicture(packet)
	case video.VP8:
		const inter, shown = 0x01, 0x10
		return Picture{Key: packet[0]&inter == 0, Unseen: packet[0]&shown == 0}
	case video.VP9:
		return vp9Picture(packet)
	case video.AV1:
		return Picture{Key: marked || access.IsAV1Keyframe(packet)}
	case video.MJPEG:
		return Picture{Key: true}
	}
	return mpegPicture(codec, packet)
}

const startCode = "\x00\x00\x01"

// units gives what follows each start code, up to the end of the packet. So a caller that stops at the first slice
// does not pay for a search of the packet's bulk.
func units(packet []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for {
			_, packet, _ = bytes.Cut(packet, []byte(startCode))
			if len(packet) == 0 || !yield(packet) {
				return
			}
		}
	}
}

// alone cuts one of the results of units at the next start code.
func alone(unit []byte) []byte {
	unit, _, _ = bytes.Cut(unit, []byte(startCode))
	return unit
}

// Sets returns a copy of the units ahead of a packet's picture that later pictures need too.
func Sets(codec video.Codec, packet []byte) (sets []byte) {
	for unit := range units(packet) {
		var isPicture, isSet bool
		switch b := unit[0]; codec {
		case video.H264:
			isPicture, isSet = b&31 <= h264IDR, b&31 == h264SPS || b&31 == h264PPS
		case video.HEVC:
			isPicture, isSet = b>>1 < hevcVPS, b>>1 <= hevcPPS
		case video.MPEG1, video.MPEG2:
			isPicture, isSet = b == mpeg2Picture, b == mpeg2Sequence || b == mpeg2Extension
		case video.MPEG4:
			isPicture, isSet = b == mpeg4Picture, b != mpeg4Group
		default:
			return nil
		}
		if isPicture {
			break
		}
		if isSet {
			sets = append(append(sets, startCode...), alone(unit)...)
		}
	}
	return sets
}
