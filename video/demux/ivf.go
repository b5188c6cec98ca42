package demux

import (
	"encoding/binary"

	"github.com/vkcuda/vkcuda/video"
)

const (
	ivfHeaderBytes      = 32
	ivfFrameHeaderBytes = 12
)

type ivf struct {
	in       *input
	framer   *framer
	num, den uint32 // A tick lasts num/den seconds.
	buf      []byte
}

func openIVF(in *input) (format, video.Codec, error) {
	const what = "the IVF header"
	h, err := in.read(nil, ivfHeaderBytes, ivfHeaderBytes, what)
	if err != nil {
		return nil, 0, err
	}
	var codec video.Codec
	switch name := string(h[8:12]); name {
	case "VP90":
		codec = video.VP9
	case "AV01":
		codec = video.AV1
	default:
		return nil, 0, otherCodec(name)
	}
	le := binary.LittleEndian
	f := &ivf{in: in, framer: &framer{codec: codec}, den: le.Uint32(h[16:]), num: le.Uint32(h[20:])}
	if f.num == 0 || f.den == 0 {
		return nil, 0, invalid("the IVF time base is %d/%d", f.num, f.den)
	}
	return f, codec, in.moveTo(max(int64(le.Uint16(h[6:])), ivfHeaderBytes), what)
}

// next ignores the header's frame count, which writers fill with a count, a duration or nothing.
func (f *ivf) next() (p video.Packet, err error) {
	if err = f.in.more(); err != nil {
		return p, err
	}
	if f.buf, err = f.in.read(f.buf, ivfFrameHeaderBytes, ivfFrameHeaderBytes, "an IVF frame header"); err != nil {
		return p, err
	}
	size := int64(binary.LittleEndian.Uint32(f.buf))
	p.Time = duration(int64(binary.LittleEndian.Uint64(f.buf[4:])), f.num, f.den)
	if f.buf, err = f.in.read(f.buf, size, video.MaxPacketBytes, "an IVF frame"); err != nil {
		return p, err
	}
	p.Data, err = f.framer.frame(f.buf, false)
	return p, err
}
