package video_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
)

// onScreenAt returns the frame for each time.
func onScreenAt(frames []digest, times []time.Duration) (shown []digest) {
	for _, at := range times {
		i := 0
		for i+1 < len(frames) && frames[i+1].time <= at {
			i++
		}
		shown = append(shown, frames[i])
	}
	return shown
}

// timesIn returns frames' own times, and any from before the first frame to past the last.
func timesIn(frames []digest, random *rand.Rand, count int) (times []time.Duration) {
	const margin = 100 * time.Millisecond
	first, last := frames[0].time-margin, frames[len(frames)-1].time+margin
	for range count {
		times = append(times, frames[random.IntN(len(frames))].time,
			first+time.Duration(random.Int64N(int64(last-first))))
	}
	return times
}

func TestScanAtGivesTheFramesOnScreen(t *testing.T) {
	spy := Spy(t)
	dev := openDevice(t)
	random := rand.New(rand.NewPCG(7, 8))
	scanner := newScanner(t, dev, video.ScanDesc{Decoders: 3})
	for _, path := range []string{"testdata/player/shots.mkv", "testdata/player/cut.mp4"} {
		all := Must(decodeAlone(t, dev, openClip(t, path), false))(t)
		reader := openClip(t, path)
		for _, count := range []int{0, 1, 3, 40} {
			times := timesIn(all, random, count)
			expectDigests(t, path, Must(scanAt(t, scanner, reader, times))(t), onScreenAt(all, times))
		}
	}
	bare := Must(demux.NewReader(bytes.NewReader(testvideo.Stream(64, 48, 0, 100))))(t)
	const frame = 40 * time.Millisecond
	scanner = newScanner(t, dev, video.ScanDesc{Decoders: 1})
	var decoded atomic.Int64
	spy.Override("cuvidDecodePicture", func(a intercept.Args, next intercept.Func) uintptr {
		decoded.Add(1)
		return next(a)
	})
	Must(scanAt(t, scanner, bare, []time.Duration{83 * frame, 12 * frame, 81 * frame}))(t)
	if decoded.Load() != 7 {
		t.Errorf("%d pictures were decoded for the third of a group, and two up to the fourth of another", decoded.Load())
	}
	pipe := Must(demux.NewReader(io.MultiReader(bytes.NewReader(testvideo.Stream(64, 48, 0, 10)))))(t)
	Fails(t, Err(scanAt(t, scanner, pipe, []time.Duration{0})), interop.ErrNotSupported, "pipe")
}

// clipsToScan returns the files that package demux reads, among the project's and those of VKCUDA_TEST_VIDEO.
func clipsToScan(t *testing.T) map[string][]byte {
	patterns := []string{"testdata/scan/*"}
	if !testing.Short() {
		patterns = append(patterns, "testdata/*", "demux/testdata/seek/*")
		if folder := os.Getenv("VKCUDA_TEST_VIDEO"); folder != "" {
			patterns = append(patterns, folder+"/*", folder+"/faults/*")
		}
	}
	clips := map[string][]byte{}
	for _, pattern := range patterns {
		for _, path := range Must(filepath.Glob(pattern))(t) {
			data, _ := os.ReadFile(path) // A folder has no data.
			if _, err := demux.NewReader(bytes.NewReader(data)); err == nil {
				clips[filepath.Base(path)] = data
			}
		}
	}
	// Field pairs as packets of their own, with several keyframes.
	clips["fields"] = bytes.Repeat(clips["interlaced-fields.h264"], 3)
	if testing.Short() {
		delete(clips, "fields")
	}
	return clips
}

func TestScansOfRealStreamsAgreeWithOneDecoder(t *testing.T) {
	Need(t)
	dev := open(t)
	for name, data := range clipsToScan(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			read := func() *demux.Reader { return Must(demux.NewReader(bytes.NewReader(data)))(t) }
			scanner := newScanner(t, dev, video.ScanDesc{Decoders: 2})
			defer scanner.Close()
			want, wantErr := decodeAlone(t, dev, read(), false)
			got, err := scanAll(t, scanner, read())
			if (err == nil) != (wantErr == nil) {
				t.Fatalf("the scan ended with %v, and one decoder with %v", err, wantErr)
			}
			expectDigests(t, "Scan", got, want)
			if wantErr != nil {
				return
			}
			random := rand.New(rand.NewPCG(5, 6))
			for _, count := range []int{2, 20} {
				times := timesIn(want, random, count)
				got, err := scanAt(t, scanner, read(), times)
				OK(t, err)
				expectDigests(t, "ScanAt", got, onScreenAt(want, times))
			}
			checkKeyframes(t, Must(decodeAlone(t, dev, read(), true))(t), want, read(), strings.Contains(name, "refresh"))
		})
	}
}

// checkKeyframes compares the keyframes with the packets that the reader marks, and their samples with a whole decoding.
func checkKeyframes(t *testing.T, keyframes, all []digest, reader *demux.Reader, refreshes bool) {
	t.Helper()
	var marked []time.Duration
	for packet, err := reader.Next(); err == nil; packet, err = reader.Next() {
		if packet.Keyframe && !packet.Hidden {
			marked = append(marked, packet.Time)
		}
	}
	if !refreshes && !slices.EqualFunc(keyframes, marked, func(d digest, at time.Duration) bool { return d.time == at }) {
		t.Errorf("%d keyframes came, and those at %v are marked", len(keyframes), marked)
	}
	for _, keyframe := range keyframes {
		if keyframe.spoilt || !slices.ContainsFunc(all, func(d digest) bool { return d.sum == keyframe.sum }) {
			t.Errorf("the keyframe %+v is none of the frames", keyframe)
		}
	}
}

// A stream may start anywhere, also between keyframes and at an open one.
func TestScansOfStreamsThatStartLate(t *testing.T) {
	Need(t)
	dev := open(t)
	scanner := newScanner(t, dev, video.ScanDesc{Decoders: 3})
	keyframes := newScanner(t, dev, video.ScanDesc{Decoders: 3, KeyframesOnly: true})
	for _, path := range []string{
		"testdata/scan/pyramid.mkv", "demux/testdata/seek/open-hevc.ts", "demux/testdata/seek/lossy-mpeg2.ts",
		"testdata/scan/hidden-vp9.ivf",
	} {
		codec, packets := readClip(t, path)
		for _, from := range UnlessShort([]int{3, 7, 8, 9, 10}, []int{9}) {
			want := Must(decodeAlone(t, dev, sourceOf(codec, packets[from:]), false))(t)
			expectDigests(t, path, Must(scanAll(t, scanner, sourceOf(codec, packets[from:])))(t), want)
		}
		want := Must(decodeAlone(t, dev, sourceOf(codec, packets), true))(t)
		expectDigests(t, path, Must(scanAll(t, keyframes, sourceOf(codec, packets)))(t), want)
	}
}
