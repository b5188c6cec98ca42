package outline

import (
	"slices"
	"testing"

	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
)

func TestFieldsOfH264CountAsOneFrame(t *testing.T) {
	apart, together := NewH264(nil), NewH264(nil)
	for i, fields := range testvideo.Fields() {
		for j, field := range fields {
			p := apart.Read(field)
			if p.Frames != 1-j || p.SecondField != (j == 1) || p.AwaitsField != (j+1 < len(fields)) || p.Unsure {
				t.Errorf("field %d of frame %d is %+v", j, i, p)
			}
		}
		frame := slices.Concat(fields...)
		p := together.Read(frame)
		if p.Frames != 1 || p.AwaitsField || p.FirstFrameBytes != len(frame) || p.Exact != (i == 0) {
			t.Errorf("frame %d is %+v", i, p)
		}
	}
	apart.Read(testvideo.Fields()[0][0])
	if p := apart.Read(testvideo.Fields()[1][0]); !p.Unsure {
		t.Errorf("after a field without its partner comes %+v", p)
	}
}

func TestPicturesOfMPEG2(t *testing.T) {
	const intra, predicted, bidirectional = 1, 2, 3
	const top, bottom, frame = 1, 2, 3
	sequence := []byte{0, 0, 1, 0xb3, 4, 0, 0x40, 0x13}
	matrices := []byte{0, 0, 1, 0xb5, 0x38, 0xff}
	picture := func(kind, structure byte, extension ...byte) []byte {
		header := []byte{0, 0, 1, 0, 0, kind << 3, 0xff, 0, 0, 1, 0xb5, 0x8f, 0xff, 0xf0 | structure}
		return slices.Concat(header, extension, []byte{0, 0, 1, 1, 0xff})
	}
	type facts struct {
		frames                       int
		key, second, leading, unsure bool
	}
	reader := NewMPEG2(nil)
	for i, c := range []struct {
		packet []byte
		want   facts
	}{
		{picture(intra, frame), facts{frames: 1}},
		{slices.Concat(sequence, picture(intra, top)), facts{frames: 1, key: true}},
		{picture(predicted, bottom), facts{second: true}},
		{slices.Concat(picture(bidirectional, top), picture(bidirectional, bottom)), facts{frames: 1, leading: true}},
		{picture(predicted, frame, matrices...), facts{frames: 1, unsure: true}},
		{picture(bidirectional, frame), facts{frames: 1}},
		{picture(intra, frame), facts{frames: 1}}, // It needs the matrices of an earlier picture.
		{slices.Concat(sequence, picture(intra, frame)), facts{frames: 1, key: true}},
	} {
		p := reader.Read(c.packet)
		if got := (facts{p.Frames, p.Key, p.SecondField, p.Leading, p.Unsure}); got != c.want {
			t.Errorf("packet %d is %+v, want %+v", i, got, c.want)
		}
	}
}
