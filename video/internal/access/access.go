// Package access reads from a packet's headers whether decoding can start at its picture, and keeps the parameter sets
// that such a start needs. NVIDIA's parser reports neither.
package access

import (
	"bytes"
	"encoding/binary"
)

// A Picture says how a picture depends on those before it. The zero value depends on them.
type Picture struct {
	// Entry says that the stream is whole again RecoverAfter pictures after this one, which is 0 for a keyframe.
	Entry        bool
	RecoverAfter int
	// Inexact says that the pictures from then on are only nearly right.
	Inexact bool
	// Uncounted says that this picture is not one of those that RecoverAfter counts.
	Uncounted bool
	// Open says that the pictures which follow this entry, but are shown before it, may depend on earlier ones.
	Open bool
	// Leading says that the picture depends on ones before the last entry.
	Leading bool
	// EntryIfIntra says that the picture is an entry if it turns out to be coded by itself.
	EntryIfIntra bool
}

var startCode = []byte{0, 0, 1}

// LengthPrefixed reports whether a packet is a run of NAL units that each follow their length, as MP4 stores them.
func LengthPrefixed(packet []byte) bool {
	if bytes.HasPrefix(packet, startCode) || bytes.HasPrefix(packet, []byte{0, 0, 0, 1}) {
		return false
	}
	for len(packet) > 4 {
		length := binary.BigEndian.Uint32(packet)
		if length == 0 || uint64(length) > uint64(len(packet)-4) {
			return false
		}
		packet = packet[4+length:]
	}
	return len(packet) == 0
}

// JPEGProcess names the coding process of a JPEG picture. It returns "" for the sequential one with 8 bits and Huffman
// codes, and for bytes that have no frame header.
func JPEGProcess(picture []byte) string {
	const startOfImage, startOfScan = 0xd8, 0xda
	for len(picture) > 4 && picture[0] == 0xff {
		switch marker := picture[1]; marker {
		case 0xff:
			picture = picture[1:]
		case startOfImage:
			picture = picture[2:]
		case startOfScan:
			return ""
		case 0xc0, 0xc1:
			if picture[4] != 8 {
				return "12-bit"
			}
			return ""
		case 0xc2, 0xc6, 0xca, 0xce:
			return "progressive"
		case 0xc3, 0xc7, 0xcb, 0xcf, 0xf7:
			return "lossless"
		case 0xc9, 0xcd:
			return "arithmetic"
		default:
			picture = picture[min(2+int(binary.BigEndian.Uint16(picture[2:])), len(picture)):]
		}
	}
	return ""
}
