package access

import (
	"iter"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/av1"
)

const obuSequence, obuFrameHeader, obuFrame = 1, 3, 6

// OBUs gives the type and the payload of each OBU that states its size.
func OBUs(packet []byte) iter.Seq2[byte, []byte] {
	const hasExtension, hasSize = 4, 2
	return func(yield func(byte, []byte) bool) {
		for len(packet) >= 2 && packet[0]&hasSize != 0 {
			rest := packet[1:]
			if packet[0]&hasExtension != 0 {
				rest = rest[1:]
			}
			var size av1.LEB128
			n, err := size.Unmarshal(rest)
			if err != nil || int64(size) > int64(len(rest)-n) || !yield(packet[0]>>3&15, rest[n:n+int(size)]) {
				return
			}
			packet = rest[n+int(size):]
		}
	}
}

// IsAV1Keyframe reports whether a temporal unit starts with a sequence header and a keyframe that is shown.
func IsAV1Keyframe(packet []byte) bool {
	const shownKeyframe = 0b0001 // It is not a repeat, its type is 0, and it is shown.
	hasSequence := false
	for kind, payload := range OBUs(packet) {
		hasSequence = hasSequence || kind == obuSequence
		if (kind == obuFrame || kind == obuFrameHeader) && len(payload) > 0 {
			return hasSequence && payload[0]>>4 == shownKeyframe
		}
	}
	return false
}
