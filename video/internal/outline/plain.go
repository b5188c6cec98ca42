package outline

import (
	"github.com/vkcuda/vkcuda/video/internal/access"
	"github.com/vkcuda/vkcuda/video/internal/vp9"
)

// These codecs need no parameter sets, show their packets in order, and forget everything at a keyframe.
type (
	// VP8 is a Reader of that codec.
	VP8 struct{}
	// VP9 is a Reader of that codec.
	VP9 struct{}
	// AV1 is a Reader of that codec.
	AV1 struct{}
	// JPEG is a Reader of MJPEG.
	JPEG struct{}
)

func plainPacket(packet []byte, key bool) Packet {
	return Packet{
		Access: access.Picture{Entry: key}, HasPicture: true, Frames: 1, FirstFrameBytes: len(packet),
		Intra: key, Key: key, Exact: key, Closed: key,
	}
}

func (VP8) Read(packet []byte) Packet {
	const inter, shown = 0x01, 0x10
	p := plainPacket(packet, packet[0]&inter == 0)
	if packet[0]&shown == 0 {
		p.Frames = 0
	}
	return p
}

func (VP9) Read(packet []byte) (p Packet) {
	var room [8][]byte
	for i, frame := range vp9.Split(room[:0], packet) {
		header, ok := vp9.ReadHeader(frame)
		if i == 0 && ok {
			p = plainPacket(frame, header.Key)
			p.Frames = 0
		}
		if ok && !header.Hidden {
			p.Frames++
		}
		p.Unsure = p.Unsure || !ok
	}
	return p
}

func (AV1) Read(packet []byte) Packet { return plainPacket(packet, access.IsAV1Keyframe(packet)) }

func (JPEG) Read(packet []byte) Packet { return plainPacket(packet, true) }
