package demux

import (
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/video"
)

func TestParameterSetsLeadKeyframes(t *testing.T) {
	const sps, pps, newPPS, delimiter, idr, slice = "\x67s", "\x68p", "\x68q", "\x09d", "\x65i", "\x41p"
	f, err := newFramer(video.H264, []byte("\x01abc\xfc\xe1\x00\x02"+sps+"\x01\x00\x02"+pps))
	if err != nil {
		t.Fatal(err)
	}
	for i, step := range []struct {
		in, want []string
		key      bool
	}{
		{in: []string{slice}, want: []string{sps, pps, slice}},
		{in: []string{slice}, want: []string{slice}},
		{in: []string{slice}, want: []string{sps, pps, slice}, key: true},
		{in: []string{delimiter, idr}, want: []string{delimiter, sps, pps, idr}},
		{in: []string{newPPS, idr}, want: []string{sps, pps, newPPS, idr}},
		{in: []string{idr}, want: []string{idr}},
	} {
		got, err := f.frame([]byte("\x02"+strings.Join(step.in, "\x02")), step.key)
		if err != nil || string(got) != longStartCode+strings.Join(step.want, longStartCode) {
			t.Errorf("sample %d: %q, %v", i, got, err)
		}
	}
}

func TestMissingSequenceHeader(t *testing.T) {
	const header, frame = "\x0a\x01s", "\x32\x01f"
	f, err := newFramer(video.AV1, []byte("\x81abc"+header))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{temporalDelimiter + header + frame, temporalDelimiter + frame} {
		got, err := f.frame([]byte(frame), false)
		if err != nil || string(got) != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}
