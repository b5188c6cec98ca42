package video_test

import (
	"bytes"
	"flag"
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
		t.Errorf("%d pictures were decoded, for frame 3 of one group, and 2 and 4 of another", decoded.Load())
	}
	pipe := Must(demux.NewReader(io.MultiReader(bytes.NewReader(testvideo.Stream(64, 48, 0, 10)))))(t)
	Fails(t, Err(scanAt(t, scanner, pipe, []time.Duration{0})), interop.ErrNotSupported, "pipe")
}

var everyClip = flag.Bool("every-clip", false, "scan all the clips, which takes half a minute on a GPU")

// clipsToScan returns files that package demux reads, among the project's and those of VKCUDA_TEST_VIDEO.
func clipsToScan(t *testing.T) map[string][]byte {
	patterns := []string{"testdata/scan/*", "testdata/interlaced-fields.h264"}
	folder := os.Getenv("VKCUDA_TEST_VIDEO")
	if !testing.Short() {
		patterns = append(patterns, "testdata/joined.h264", "testdata/refresh.mp4",
			"demux/testdata/seek/cut-*", "demux/testdata/seek/lossy-mpeg2.ts")
		if folder != "" {
			patterns = append(patterns, folder+"/*25fps*", folder+"/*show-existing*")
		}
	}
	if *everyClip {
		patterns = append(patterns, "testdata/*", "demux/testdata/seek/*")
		if folder != "" {
			patterns = append(patterns, folder+"/*", folder+"/*/*")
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
	// The clip whose fields are packets of their own has only one keyframe.
	clips["interlaced-fields.h264"] = bytes.Repeat(clips["interlaced-fields.h264"], 3)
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
			keyframes := Must(decodeAlone(t, dev, read(), true))(t)
			checkKeyframes(t, keyframes, want, read(), strings.Contains(name, "refresh"))
			if *everyClip {
				scanner := newScanner(t, dev, video.ScanDesc{Decoders: 2, KeyframesOnly: true})
				defer scanner.Close()
				expectDigests(t, "the scan of keyframes", Must(scanAll(t, scanner, read()))(t), keyframes)
			}
		})
	}
}

// checkKeyframes compares the keyframes with the packets that the reader marks, and their samples with all the frames.
func checkKeyframes(t *testing.T, keyframes, all []digest, reader *demux.Reader, refreshes bool) {
	t.Helper()
	var marked []time.Duration
	for packet, err := reader.Next(); err == nil; packet, err = reader.Next() {
		if packet.Keyframe && !packet.Hidden {
			marked = append(marked, packet.Time)
		}
	}
	isAt := func(d digest, at time.Duration) bool { return d.time == at }
	if !refreshes && !slices.EqualFunc(keyframes, marked, isAt) {
		t.Errorf("%d keyframes came, and those at %v are marked", len(keyframes), marked)
	}
	for _, keyframe := range keyframes {
		if keyframe.spoilt || !slices.ContainsFunc(all, func(d digest) bool { return d.sum == keyframe.sum }) {
			t.Errorf("the keyframe %+v is none of the frames", keyframe)
		}
	}
}

// A stream may start anywhere, also between keyframes and at an open one. If it loses a packet, a scan must fail or
// have one decoder's indexes, though the samples of spoilt pictures are whatever the hardware makes of them.
func TestScansOfStreamsThatLackPackets(t *testing.T) {
	Need(t)
	SkipIfShort(t, "TestAScanGivesWhatOneDecoderGives")
	dev := open(t)
	scanner := newScanner(t, dev, video.ScanDesc{Decoders: 2})
	for _, path := range []string{
		"testdata/scan/pyramid.mkv", "demux/testdata/seek/open-hevc.ts", "demux/testdata/seek/lossy-mpeg2.ts",
		"testdata/scan/hidden-vp9.ivf",
	} {
		codec, packets := readClip(t, path)
		decoder := Must(video.NewDecoder(dev, video.DecoderDesc{Codec: codec}))(t)
		for _, from := range []int{3, 7, 8, 9, 10} {
			want := Must(decodeWith(t, decoder, sourceOf(codec, packets[from:])))(t)
			expectDigests(t, path, Must(scanAll(t, scanner, sourceOf(codec, packets[from:])))(t), want)
		}
		for lost := 17; lost < 26; lost++ {
			rest := slices.Delete(slices.Clone(packets), lost, lost+1)
			var want frameLog
			want.decode(t, decoder, rest)
			OK(t, decoder.Flush(t.Context(), want.add))
			got, err := scanAll(t, scanner, sourceOf(codec, rest))
			if err != nil {
				t.Logf("%s without packet %d: %v", path, lost, err)
				Fails(t, err, interop.ErrInvalid, "damaged")
			} else if !slices.EqualFunc(got, want, func(a digest, b video.Frame) bool { return a.time == b.Time }) {
				t.Errorf("%s without packet %d: the scan's %d frames are not the decoder's %d",
					path, lost, len(got), len(want))
			}
		}
		OK(t, decoder.Close())
	}
}
