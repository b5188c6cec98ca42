package demux

import (
	"bytes"
	"errors"
	"io"
	"time"

	"github.com/bluenviron/mediacommon/v2/pkg/codecs/h264"

	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/internal/sps"
)

// defaultFrameTime is for a stream whose parameter sets state no rate.
const defaultFrameTime = 40 * time.Millisecond

// annexB reads bare H.264 or HEVC, which has no timestamps.
type annexB struct {
	units     splitter
	time      time.Duration // of the next packet
	frameTime time.Duration
}

// isAnnexB accepts zeros alone too, as any number of them may lead the first start code.
func isAnnexB(head []byte) bool {
	rest := bytes.TrimLeft(head, "\x00")
	return len(head)-len(rest) >= 2 && (len(rest) == 0 || rest[0] == 1)
}

func openAnnexB(in *input) (format, video.Codec, error) {
	f := &annexB{frameTime: defaultFrameTime}
	s := &f.units
	s.source = func() ([]byte, error) {
		if err := in.more(); err != nil {
			return nil, err
		}
		return in.take(bufferBytes), nil
	}
	for at := 0; s.codec == 0; {
		at = s.find(at, maxProbeBytes)
		if at < 0 {
			if s.err != nil && !errors.Is(s.err, io.EOF) {
				return nil, 0, s.err
			}
			return nil, 0, unsupported(
				"unknown format, or Annex B that is cut off or has no parameter set near its start")
		}
		at += len(startCode)
		nal := s.head(at, parameterHeadBytes)
		if len(nal) > 0 && nal[0]&0x80 != 0 { // MPEG-1, 2 and 4 use the bit that NAL units forbid.
			return nil, 0, errUnknownFormat
		}
		s.codec = codecOf(nal)
	}
	return f, s.codec, nil
}

// codecOf recognizes an H.264 sequence parameter set or an HEVC video parameter set.
func codecOf(nal []byte) video.Codec {
	if len(nal) < 6 {
		return 0
	}
	if string(nal[:2]) == "\x40\x01" && string(nal[4:6]) == "\xff\xff" {
		return video.HEVC
	}
	isReference := nal[0]&0x60 != 0
	reservedBitsAreZero := nal[2]&3 == 0
	if h264.NALUType(nal[0]&31) == h264.NALUTypeSPS && isReference && reservedBitsAreZero {
		return video.H264
	}
	return 0
}

func (f *annexB) next() (video.Packet, error) {
	unit, _, err := f.units.next()
	p := video.Packet{Data: unit, Time: f.time}
	if rate := statedRate(f.units.codec, unit); rate >= 0.01 && rate <= 1000 {
		f.frameTime = time.Duration(float64(time.Second) / rate)
	}
	if f.units.field {
		f.time += f.frameTime / 2
	} else {
		f.time += f.frameTime
	}
	return p, err
}

// statedRate returns the frames a second in an access unit's sequence parameter set, or 0.
func statedRate(codec video.Codec, unit []byte) float64 {
	avc, hevc := sps.Find(codec == video.HEVC, unit)
	switch {
	case avc != nil:
		return avc.FPS()
	case hevc != nil:
		return hevc.FPS()
	}
	return 0
}
