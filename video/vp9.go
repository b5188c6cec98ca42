package video

import (
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/video/internal/vp9"
)

// vp9State follows the reference pictures, so that the decoder can show one again by itself.
type vp9State struct {
	header vp9.Header // of the frame being parsed
	keyed  bool       // whether a keyframe has come
	slots  [vp9.Slots]*surface
}

func (d *Decoder) decodeVP9(packet []byte) error {
	var room [8][]byte
	for _, frame := range vp9.Split(room[:0], packet) {
		header, ok := vp9.ReadHeader(frame)
		if !ok || !header.Key && !d.vp9.keyed {
			continue
		}
		if d.vp9.header = header; header.Key {
			// The numbers of ITU-T H.273 for VP9's colour spaces.
			d.vp9.keyed, d.signal.matrix, d.signal.fullRange = true, [...]byte{2, 5, 1, 6, 7, 9, 2, 0}[header.ColorSpace], header.FullRange
		}
		var err error
		if header.Repeats {
			err = d.repeat(d.vp9.slots[header.Slot])
		} else {
			err = d.parse(frame)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (v *vp9State) refresh(with *surface) {
	for slot := range v.slots {
		if v.header.Refreshed>>slot&1 != 0 {
			v.slots[slot] = with
		}
	}
}

func (d *Decoder) repeat(s *surface) error {
	if s == nil {
		return nil
	}
	if s.view.coded != d.engine.coded {
		return errs.New(errs.ErrNotSupported, "video: the stream shows a picture again after it has changed its size")
	}
	return d.show(showing{surface: s, time: d.clock.time, progressive: 1})
}
