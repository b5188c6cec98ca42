package video

import (
	"fmt"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A Codec is a way of compressing video.
type Codec int

// The codecs.
const (
	H264 Codec = iota + 1
	HEVC
	VP9
	AV1
	VP8
	MJPEG
	MPEG1
	MPEG2
	// MPEG4 is part 2 of that standard, as DivX and Xvid write it.
	MPEG4
)

// String returns the codec's usual name.
func (c Codec) String() string {
	switch c {
	case H264:
		return "H.264"
	case HEVC:
		return "HEVC"
	case VP9:
		return "VP9"
	case AV1:
		return "AV1"
	case VP8:
		return "VP8"
	case MJPEG:
		return "MJPEG"
	case MPEG1:
		return "MPEG-1"
	case MPEG2:
		return "MPEG-2"
	case MPEG4:
		return "MPEG-4"
	}
	return fmt.Sprintf("Codec(%d)", int(c))
}

// MaxPacketBytes is the most data that a packet may have.
const MaxPacketBytes = 64 << 20

// A Packet is one compressed picture, in decoding order.
type Packet struct {
	// Data is an access unit with start codes for H.264 and HEVC, whose parameter sets come in the
	// stream or the [Track]; a frame or superframe for VP9; a temporal unit for AV1; and one picture with its
	// headers for the other codecs. A frame's two fields can come together or apart.
	Data []byte
	// Time is when the picture is shown, counted from any origin.
	Time time.Duration
	// Keyframe says that decoding can start at this packet. A decoder does not need it.
	Keyframe bool
	// Hidden says that the picture is decoded, as others may depend on it, and is not shown. An edit list hides the
	// pictures that it cuts, and a seek those before its target.
	Hidden bool
	// AfterLoss says that data has been lost since the packet before.
	AfterLoss bool
}

func (p Packet) check() error {
	return errs.Range("video: the length of Packet.Data", len(p.Data), 1, MaxPacketBytes)
}
