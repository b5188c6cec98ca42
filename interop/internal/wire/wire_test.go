package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

func framed(body string) []byte {
	return append(binary.LittleEndian.AppendUint32([]byte("VKCU\x01\x00\x00\x00"), uint32(len(body))), body...)
}

// documented returns the manual's example, which every later version must go on reading.
func documented(tb testing.TB) string {
	page, err := os.ReadFile("../../../docs/processes.md")
	if err != nil {
		tb.Fatal(err)
	}
	return string(regexp.MustCompile("(?s)```json\n(.*?)```").FindSubmatch(page)[1])
}

func TestDocumentedDescription(t *testing.T) {
	want := Description{
		GPU:    UUID{0: 0x0f, 1: 0x1e, 15: 0xf0},
		Blocks: []Block{{ByVulkan, 4194304, false, 2}, {ByVulkan, 1228800, true, 2}},
		Resources: []Resource{
			{Label: "tensor", Offset: 1048576, Buffer: &Buffer{65536, 32}},
			{
				Label: "frame",
				Block: 1,
				Image: &Image{"2D", 640, 480, 1, 1, 1, 37, 4, 1, true, false, []Plane{{0, 2560}}},
			},
		},
	}
	rest := bytes.NewReader(append(framed(documented(t)), Pass))
	got, err := Read(iotest.OneByteReader(rest))
	if err != nil || !reflect.DeepEqual(got, want) || rest.Len() != 1 {
		t.Errorf("read %+v and left %d bytes: %v", got, rest.Len(), err)
	}
}

func TestBadMessages(t *testing.T) {
	good := documented(t)
	changed := func(old, replacement string) []byte { return framed(strings.Replace(good, old, replacement, 1)) }
	for word, message := range map[string][]byte{
		"no hand-over":        []byte("GET / HTTP/1.1"),
		"version 2":           []byte("VKCU\x02\x00\x00\x00\x00\x00\x00\x00"),
		"limit is 65536":      []byte("VKCU\x01\x00\x00\x00\xff\xff\xff\xff"),
		"malformed":           framed(good + "}"),
		"number of blocks":    framed("null"),
		"has 34 digits":       changed("0f1e", "0f1e00"),
		"block 0: size is 0":  changed("4194304", "0"),
		"allocator":           changed(`"vulkan"`, `"metal"`),
		"block is 2":          changed(`"block": 0`, `"block": 2`),
		"offset is -1":        changed("1048576", "-1"),
		"size is 3145729":     changed("65536", "3145729"),
		"either":              changed(`"buffer"`, `"blob"`),
		"shape":               changed(`"2D"`, `"4D"`),
		"number of resources": changed(`"resources"`, `"things"`),
	} {
		_, err := Read(bytes.NewReader(message))
		refused := errors.Is(err, errs.ErrInvalid) || errors.Is(err, errs.ErrNotSupported)
		if !refused || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
	for length := range len(framed(good)) {
		_, err := Read(bytes.NewReader(framed(good)[:length]))
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("the first %d bytes gave %v", length, err)
		}
	}
}

// Whatever is accepted must be safe to index with, and must survive being sent on.
func FuzzRead(f *testing.F) {
	f.Add([]byte(documented(f)), true)
	f.Add(framed(documented(f)), false)
	f.Fuzz(func(t *testing.T, message []byte, frame bool) {
		if frame {
			message = framed(string(message))
		}
		d, err := Read(bytes.NewReader(message))
		if err != nil {
			return
		}
		for _, r := range d.Resources {
			room := d.Blocks[r.Block].Size - r.Offset
			if r.Offset < 0 || room <= 0 || r.Buffer != nil && r.Buffer.Size > room {
				t.Errorf("%+v lies outside its block", r)
			}
		}
		again, err := Encode(d)
		if err != nil { // Writing out the fields that were left out can exceed the length limit.
			return
		}
		if twin, err := Read(bytes.NewReader(again)); err != nil || !reflect.DeepEqual(twin, d) {
			t.Errorf("%+v came back as %+v: %v", d, twin, err)
		}
	})
}
