package video

import (
	"cmp"
	"fmt"
	"time"
)

// A Codec is a way of compressing video.
type Codec int

// The codecs.
const (
	H264 Codec = iota + 1
	HEVC
	VP9
	AV1
)

// String returns the codec's usual name.
func (c Codec) String() string {
	return cmp.Or(map[Codec]string{H264: "H.264", HEVC: "HEVC", VP9: "VP9", AV1: "AV1"}[c], fmt.Sprintf("Codec(%d)", int(c)))
}

// reorders reports whether pictures can come in another order than they are shown in.
func (c Codec) reorders() bool { return c == H264 || c == HEVC }

// MaxPacketBytes limits a packet.
const MaxPacketBytes = 64 << 20

// A Packet is one compressed picture, in decoding order.
type Packet struct {
	// Data is an access unit with start codes for H.264 and HEVC, whose parameter sets come in the
	// stream; a frame or superframe for VP9; and a temporal unit for AV1. A frame's two fields can come
	// together or apart.
	Data []byte
	// Time is when the picture is shown, counted from any origin.
	Time time.Duration
}
