package demux

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/video"
)

func TestSplitterBounds(t *testing.T) {
	for _, source := range []string{"h264", "hevc"} {
		codec := clipCodecs[source]
		packets := mustRead(t, bytes.NewReader(load(t, source+".annexb")))
		head := essence(codec, packets[0].Data)
		sets := head[:len(head)-2] // a picture has two slices
		pps := sets[len(sets)-1]
		for name, arrange := range map[string]func(a, b string) []string{
			"plain":               func(a, b string) []string { return []string{a, b} },
			"sets between frames": func(a, b string) []string { return slices.Concat(sets, []string{a, b}) },
			"set between slices":  func(a, b string) []string { return []string{a, pps, b} },
			"slices out of order": func(a, b string) []string { return []string{b, a} },
		} {
			if name == "slices out of order" && codec == video.HEVC { // only H.264 allows that
				continue
			}
			for _, code := range []string{startCode, longStartCode} {
				var want []string
				for _, p := range packets {
					nals := essence(codec, p.Data)
					want = append(want, code+strings.Join(arrange(nals[len(nals)-2], nals[len(nals)-1]), code))
				}
				want[0] = string(make([]byte, 5000)) + code + strings.Join(sets, code) + want[0]
				want[9] += "\x00\x00\x00"
				got := mustRead(t, iotest.OneByteReader(strings.NewReader(strings.Join(want, ""))))
				isUnit := func(p video.Packet, unit string) bool { return string(p.Data) == unit }
				if !slices.EqualFunc(got, want, isUnit) {
					t.Errorf("%s, %s, %d-byte start codes: wrong bounds in %d packets",
						source, name, len(code), len(got))
				}
			}
		}
	}
}

func TestAFieldLastsHalfAFrame(t *testing.T) {
	const frame = 40 * time.Millisecond
	for _, lead := range []string{"", longStartCode + "\x09\xf0"} { // with delimiters too
		var want []video.Packet
		for i, units := range testvideo.Fields() {
			for field, unit := range units {
				at := time.Duration(2*i+field) * frame / 2
				want = append(want, video.Packet{Data: append([]byte(lead), unit...), Time: at})
			}
		}
		if got := mustRead(t, bytes.NewReader(joined(want))); !slices.EqualFunc(got, want, samePacket) {
			t.Errorf("led by %q: %d packets of %d, the last at %v", lead, len(got), len(want), got[len(got)-1].Time)
		}
	}
}

func TestPublicStreams(t *testing.T) {
	dir := os.Getenv("VKCUDA_TEST_VIDEO")
	if dir == "" {
		t.Skip("VKCUDA_TEST_VIDEO is unset")
	}
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Fields(row)
		data, err := os.ReadFile(filepath.Join(dir, fields[0]))
		if err != nil {
			t.Fatal(err)
		}
		codec, packets, err := readAll(bytes.NewReader(data))
		if err != nil || codec != clipCodecs[fields[1]] || strconv.Itoa(len(packets)) != fields[4] {
			t.Errorf("%s: %v, %d packets, %v", row, codec, len(packets), err)
		}
		if isAnnexB(data) && !bytes.Equal(joined(packets), data) {
			t.Errorf("%s: the packets do not add up to the stream", fields[0])
		}
	}
}
