package vp9

import (
	"reflect"
	"testing"
)

func TestHeaders(t *testing.T) {
	for frame, want := range map[string]Header{
		"\x82\x49\x83\x42\x40":     {Key: true, Refreshed: 0xff, ColorSpace: 2},
		"\x92\x49\x83\x42\x58":     {Profile: 2, Key: true, Refreshed: 0xff, ColorSpace: 5, FullRange: true},
		"\x86\x01\x40":             {Refreshed: 5},
		"\x84\x00\x80":             {Hidden: true, Refreshed: 4},
		"\x84\x89\x30\x68\x40\x60": {Hidden: true, Refreshed: 3}, // intra only
		"\x8d":                     {Repeats: true, Slot: 5},
	} {
		if got, ok := ReadHeader([]byte(frame)); !ok || got != want {
			t.Errorf("% x gave %+v, %v", frame, got, ok)
		}
	}
	for _, frame := range []string{"", "\x00", "\x82\x49\x83\x43\x40", "\x86"} {
		if _, ok := ReadHeader([]byte(frame)); ok {
			t.Errorf("% x was taken", frame)
		}
	}
}

func FuzzSplit(f *testing.F) {
	const superframe = "abcde\xc9\x02\x00\x03\x00\xc9"
	if got := Split(nil, []byte(superframe)); !reflect.DeepEqual(got, [][]byte{[]byte("ab"), []byte("cde")}) {
		f.Errorf("got %q", got)
	}
	f.Add([]byte(superframe))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if len(packet) == 0 {
			return
		}
		total := 0
		for _, frame := range Split(nil, packet) {
			h, _ := ReadHeader(frame)
			total += len(frame)
			if total > len(packet) || h.Slot >= Slots {
				t.Errorf("a frame is % x", frame)
			}
		}
	})
}
