package video_test

import (
	"bytes"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
	"github.com/vkcuda/vkcuda/video/internal/seekclips"
)

// A listSource gives packets, and then its error or io.EOF. Like a reader of a file, it reuses their memory.
type listSource struct {
	track   video.Track
	packets []video.Packet
	err     error
	at      int
	room    []byte
}

func sourceOf(codec video.Codec, packets []video.Packet) *listSource {
	return &listSource{track: video.Track{Codec: codec}, packets: packets}
}

func (s *listSource) Track() video.Track { return s.track }

func (s *listSource) Next() (video.Packet, error) {
	clear(s.room)
	switch {
	case s.at < len(s.packets):
		packet := s.packets[s.at]
		s.at++
		s.room = append(s.room[:0], packet.Data...)
		packet.Data = s.room
		return packet, nil
	case s.err != nil:
		return video.Packet{}, s.err
	}
	return video.Packet{}, io.EOF
}

func openClip(t *testing.T, path string) *demux.Reader {
	t.Helper()
	return Must(demux.NewReader(bytes.NewReader(Must(os.ReadFile(path))(t))))(t)
}

const plenty = 1 << 20

func countsOf(parts []video.RecordedPart) (counts []int) {
	for _, part := range parts {
		counts = append(counts, part.Frames)
	}
	return counts
}

// The last part has no count, and nor has one that a decoder may drop pictures of.
func TestWhereAStreamIsSplit(t *testing.T) {
	for _, c := range []struct {
		path           string
		from, shortest int
		want           []int
	}{
		{"testdata/scan/pyramid.h264", 0, 1, []int{12, 12, 12, 12, -1}},
		{"testdata/scan/pyramid.mkv", 0, 1, []int{12, 12, 12, 12, -1}},
		{"testdata/scan/pyramid.mkv", 0, 20, []int{24, 24, -1}},
		{"testdata/scan/pyramid.h264", 3, 1, []int{-1, 12, 12, -1}},
		{"testdata/scan/interlaced.mkv", 0, 1, []int{12, 12, 12, 12, -1}},
		{"testdata/scan/rasl.hevc", 0, 1, []int{12, 12, 12, 12, -1}},
		{"testdata/scan/radl.mp4", 0, 1, []int{10, 12, 12, 12, -1}},
		{"testdata/scan/closed-mpeg2.mkv", 0, 1, []int{10, 10, 10, 10, 10, -1}},
		{"testdata/scan/hidden-vp8.ivf", 0, 1, []int{20, 20, -1}},
		{"testdata/scan/hidden-vp9.ivf", 0, 1, []int{20, 20, -1}},
		{"testdata/refresh.mp4", 0, 1, []int{-1}},
		{"testdata/inexact-mpeg4.mp4", 0, 1, []int{-1}},
		{"demux/testdata/av1.ivf", 0, 1, []int{5, -1}},
		{"demux/testdata/codec-mjpeg.mov", 0, 4, []int{4, 4, -1}},
	} {
		codec, packets := readClip(t, c.path)
		parts := Must(video.Split(sourceOf(codec, packets[c.from:]), c.shortest, plenty))(t)
		if got := countsOf(parts); !slices.Equal(got, c.want) {
			t.Errorf("%s from packet %d has parts of %v frames, want %v", c.path, c.from, got, c.want)
		}
	}
}

// A part must show the frames that FFmpeg has at its indexes, whichever way their packets are ordered and hidden.
func TestPartsShowEachFrameOnce(t *testing.T) {
	for _, clip := range seekclips.Load(t, "demux/testdata/seek") {
		reader := Must(demux.NewReader(bytes.NewReader(clip.Data)))(t)
		var times []time.Duration
		for _, part := range Must(video.Split(reader, 1, plenty))(t) {
			first := len(times)
			for _, packet := range part.Packets {
				if !packet.Hidden {
					times = append(times, packet.Time)
				}
			}
			slices.Sort(times[first:])
			if part.Frames >= 0 && part.Frames != len(times)-first {
				t.Errorf("%s: a part counts %d frames, and shows %d", clip.Name, part.Frames, len(times)-first)
			}
		}
		if !slices.EqualFunc(times, clip.Frames, seekclips.IsAt) {
			t.Errorf("%s: the parts show %v", clip.Name, times)
		}
	}
}

func TestWhatPreventsASplit(t *testing.T) {
	codec, packets := readClip(t, "testdata/scan/pyramid.h264")
	if parts := Must(video.Split(sourceOf(codec, packets), 1, 1))(t); len(parts) != 1 {
		t.Errorf("with no room to look past an open key, there are %d parts", len(parts))
	}
	for i := range packets {
		packets[i].AfterLoss = i == 14
	}
	if got := countsOf(Must(video.Split(sourceOf(codec, packets), 1, plenty))(t)); got[0] != -1 || len(got) != 4 {
		t.Errorf("with a loss near a key, the parts have %v frames", got)
	}
	codec, packets = readClip(t, "testdata/scan/rasl.hevc")
	endOfSequence := []byte{0, 0, 1, 36 << 1, 1}
	for i := range packets[1:] {
		if bytes.Contains(packets[i+1].Data, []byte{0, 0, 1, 21 << 1, 1}) {
			packets[i].Data = append(packets[i].Data, endOfSequence...)
		}
	}
	if parts := Must(video.Split(sourceOf(codec, packets), 1, plenty))(t); len(parts) != 1 {
		t.Errorf("with a splice before each key, there are %d parts", len(parts))
	}
}

func TestPickedPartsHaveTheFramesOnScreenAndLittleElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, clip := range seekclips.Load(t, "demux/testdata/seek") {
		reader := Must(demux.NewReader(bytes.NewReader(clip.Data)))(t)
		for round := range 40 {
			targets := clip.Targets(random, 1+round*round/10)
			room := []int{plenty, 1}[round%2]
			parts := Must(video.PickParts(reader, targets, room))(t)
			wanted := wantedIn(t, clip.Name, parts)
			for i, target := range targets {
				if at, ok := wanted[i]; !ok || !seekclips.IsAt(at, clip.From(target)[0]) {
					t.Fatalf("%s: %v gets the frame at %v, want %v", clip.Name, target, at, clip.From(target)[0])
				}
			}
			isWasteful := func(part video.RecordedPart) bool { return len(part.Wanted) == 0 || len(part.Packets) > 24 }
			if room == plenty && slices.ContainsFunc(parts, isWasteful) {
				t.Fatalf("%s: for %v, a part has no wanted frame, or more than a group", clip.Name, targets)
			}
		}
	}
}

// wantedIn returns the time of the frame for each index. It checks that the parts have those frames, and that they
// share no picture but keyframes and hidden ones.
func wantedIn(t *testing.T, name string, parts []video.RecordedPart) map[int]time.Duration {
	t.Helper()
	wanted, decoded := map[int]time.Duration{}, map[time.Duration]bool{}
	for _, part := range parts {
		maps.Copy(wanted, part.Wanted)
		shown := map[time.Duration]bool{}
		for _, packet := range part.Packets {
			if packet.Hidden {
				continue
			}
			if decoded[packet.Time] && !packet.Keyframe {
				t.Fatalf("%s: the packet at %v is decoded twice", name, packet.Time)
			}
			shown[packet.Time], decoded[packet.Time] = true, true
		}
		for _, at := range part.Wanted {
			if !shown[at] {
				t.Fatalf("%s: a part lacks its frame at %v", name, at)
			}
		}
	}
	return wanted
}

func FuzzSplit(f *testing.F) {
	for codec, path := range map[video.Codec]string{
		video.H264: "testdata/scan/pyramid.h264", video.HEVC: "testdata/scan/rasl.hevc",
		video.MPEG2: "testdata/scan/closed-mpeg2.mkv", video.MPEG4: "testdata/inexact-mpeg4.mp4",
		video.VP9: "testdata/scan/hidden-vp9.ivf", video.AV1: "demux/testdata/av1.ivf",
	} {
		f.Add(uint8(codec), uint8(90), Must(os.ReadFile(path))(f))
	}
	f.Fuzz(func(t *testing.T, codec, size uint8, data []byte) {
		var packets []video.Packet
		for piece := range slices.Chunk(data, 1+int(size)) {
			packets = append(packets, video.Packet{Data: piece, Time: time.Duration(piece[0])})
		}
		parts := Must(video.Split(sourceOf(video.Codec(codec), packets), 1, plenty))(t)
		if len(packets) > 0 && (len(parts) == 0 || parts[len(parts)-1].Frames != -1) {
			t.Errorf("%d packets made parts of %v frames", len(packets), countsOf(parts))
		}
	})
}
