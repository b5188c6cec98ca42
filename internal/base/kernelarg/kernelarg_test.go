package kernelarg

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	entries := Entries([]byte(`.version 8.0
.file 1 "a//b/*.cu"
// .entry commented(.param .u32 x)
/* .entry also(.param .u32 x) */
.visible .entry none()
{ ret; }
.visible .entry bare
{ ret; }
.visible .entry all(
	.param .u8 a, // a comment, with a comma)
	.param .u64 .ptr .global .align 4 b,
	.param .f32 c,
	.param .align 16 .b8 d[32],
	.param .b16 e
) { ret; }`))
	want := map[string][]Param{
		"none": nil, "bare": nil,
		"all": {{0, 1, Integer}, {8, 8, Integer}, {16, 4, Float}, {32, 32, Bytes}, {64, 2, Bytes}},
	}
	if len(entries) != len(want) {
		t.Errorf("found the entries %q", entries)
	}
	for name, list := range entries {
		if got, err := Parse(list); err != nil || !slices.Equal(got, want[name]) {
			t.Errorf("%s: got %v, %v; want %v", name, got, err, want[name])
		}
	}
	if _, err := Parse(".param .texref t"); err == nil {
		t.Error("a texture reference was accepted")
	}
}

func TestValue(t *testing.T) {
	type (
		level  uint16
		nested struct{ Inner [2]struct{ P *int } }
	)
	for _, c := range []struct {
		param   Param
		arg     any
		want    []byte
		refusal string
	}{
		{param: Param{0, 2, Integer}, arg: level(0x102), want: []byte{2, 1}},
		{param: Param{0, 1, Integer}, arg: true, want: []byte{1}},
		{param: Param{0, 4, Float}, arg: float32(1), want: []byte{0, 0, 0x80, 0x3f}},
		{param: Param{0, 3, Bytes}, arg: struct{ A, B, C byte }{1, 2, 3}, want: []byte{1, 2, 3}},
		{
			param:   Param{0, 4, Integer},
			arg:     1,
			refusal: "int (8 bytes) was given, but the kernel takes a 32-bit integer",
		},
		{param: Param{0, 4, Float}, arg: int32(1), refusal: "takes a float32"},
		{param: Param{0, 8, Integer}, arg: 1.5, refusal: "takes a 64-bit integer"},
		{param: Param{0, 16, Bytes}, arg: nested{}, refusal: "Go pointer"},
		{param: Param{0, 24, Bytes}, arg: []byte{}, refusal: "Go pointer"},
		{param: Param{0, 8, Integer}, arg: uintptr(1), refusal: "Go pointer"},
		{param: Param{0, 8, Integer}, arg: nil, refusal: "nil"},
	} {
		packer := Start([]Param{c.param}, nil)
		err := packer.Value(c.param, c.arg)
		if c.refusal == "" && (err != nil || !bytes.Equal(packer.Bytes, c.want)) {
			t.Errorf("%#v: packed %v, %v; want %v", c.arg, packer.Bytes, err, c.want)
		}
		if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%#v: got %v, want %q", c.arg, err, c.refusal)
		}
		packer.Done()
	}
}
