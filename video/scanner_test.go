package video_test

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
)

// A digest is all that a frame says, with a checksum in place of its samples.
type digest struct {
	video.Format
	time   time.Duration
	spoilt bool
	sum    uint32
}

func digestOf(ctx context.Context, stream *interop.Stream, f video.Frame) (digest, error) {
	d := digest{Format: f.Format, time: f.Time, spoilt: f.Spoilt}
	chromaRows := f.Height / 2
	if f.Sampling == video.Sampling444 {
		chromaRows = f.Height
	}
	row := f.Width * ((f.Bits + 7) / 8)
	for i, rows := range []int{f.Height, chromaRows} {
		plane := make([]byte, f.Pitch*(rows-1)+row)
		start := f.Luma
		if i > 0 {
			start = f.Chroma
		}
		if err := stream.CUDA().Read(ctx, plane, start); err != nil {
			return d, err
		}
		for y := range rows {
			d.sum = crc32.Update(d.sum, crc32.IEEETable, plane[y*f.Pitch:][:row])
		}
	}
	return d, nil
}

// decodeAlone returns what one decoder gives up to the source's end, or up to the first error.
func decodeAlone(
	t *testing.T, dev *interop.Device, source video.TrackSource, keyframesOnly bool,
) (frames []digest, err error) {
	track := source.Track()
	desc := video.DecoderDesc{Codec: track.Codec, Track: &track, KeyframesOnly: keyframesOnly}
	decoder, err := video.NewDecoder(dev, desc)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decodeWith(t, decoder, source)
}

func decodeWith(t *testing.T, decoder *video.Decoder, source video.Source) (frames []digest, err error) {
	deliver := func(f video.Frame) error {
		d, err := digestOf(t.Context(), decoder.Stream(), f)
		frames = append(frames, d)
		return err
	}
	for err == nil {
		var packet video.Packet
		if packet, err = source.Next(); err == nil {
			err = decoder.Decode(t.Context(), packet, deliver)
		}
	}
	if flushErr := decoder.Flush(t.Context(), deliver); errors.Is(err, io.EOF) {
		err = flushErr
	}
	return frames, err
}

// collect runs a scan, and returns its frames by their indexes.
func collect(t *testing.T, scan func(deliver func(video.ScannedFrame) error) error) (frames []digest, err error) {
	var mu sync.Mutex
	err = scan(func(f video.ScannedFrame) error {
		d, err := digestOf(t.Context(), f.Stream, f.Frame)
		mu.Lock()
		defer mu.Unlock()
		frames = append(frames, make([]digest, max(f.Index+1-len(frames), 0))...)
		if frames[f.Index] != (digest{}) {
			t.Errorf("index %d came twice", f.Index)
		}
		frames[f.Index] = d
		return err
	})
	return frames, err
}

func scanAll(t *testing.T, scanner *video.Scanner, source video.TrackSource) ([]digest, error) {
	return collect(t, func(deliver func(video.ScannedFrame) error) error {
		return scanner.Scan(t.Context(), source, deliver)
	})
}

func scanAt(t *testing.T, scanner *video.Scanner, source video.SeekableSource, at []time.Duration) ([]digest, error) {
	return collect(t, func(deliver func(video.ScannedFrame) error) error {
		return scanner.ScanAt(t.Context(), source, at, deliver)
	})
}

func expectDigests(t *testing.T, what string, got, want []digest) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Errorf("%s: frame %d is %+v, want %+v", what, i, got[i], want[i])
			return
		}
	}
	if len(got) != len(want) {
		t.Errorf("%s: %d frames, want %d", what, len(got), len(want))
	}
}

func newScanner(t *testing.T, dev *interop.Device, desc video.ScanDesc) *video.Scanner {
	t.Helper()
	return Must(video.NewScanner(dev, desc))(t).SplitAtEveryKey()
}

func shotSource(list []testvideo.Shot) *listSource { return sourceOf(video.H264, packetsOf(list)) }

func ignore(video.ScannedFrame) error { return nil }

// The stream starts between keyframes, hides some pictures and changes its size.
func TestAScanGivesWhatOneDecoderGives(t *testing.T) {
	dev := open(t)
	packets := packetsOf(slices.Concat(shots(64, 48, 0, 50), shots(80, 64, 50, 35)))[4:]
	for i := 24; i < 29; i++ {
		packets[i].Hidden = true
	}
	descs := []video.ScanDesc{
		{Decoders: 2}, {Decoders: 2, KeyframesOnly: true}, {Decoders: 1}, {Decoders: 3, ReadAhead: 1},
	}
	for _, desc := range descs[:Pick(2, len(descs))] { // A GPU is slow to make decoders.
		want := Must(decodeAlone(t, dev, sourceOf(video.H264, packets), desc.KeyframesOnly))(t)
		scanner := newScanner(t, dev, desc)
		for range 2 {
			expectDigests(t, "the scan", Must(scanAll(t, scanner, sourceOf(video.H264, packets)))(t), want)
		}
		OK(t, scanner.Close(), scanner.Close())
	}
}

func TestAScanDecodesItsPartsAtOnce(t *testing.T) {
	const decoders = 3
	scanner := newScanner(t, open(t), video.ScanDesc{Decoders: decoders})
	var arrived sync.WaitGroup
	arrived.Add(decoders)
	OK(t, Start(t, func() error {
		return scanner.Scan(t.Context(), shotSource(shots(64, 48, 0, 10*decoders)), func(f video.ScannedFrame) error {
			if f.Index%10 == 0 {
				arrived.Done()
				arrived.Wait()
			}
			return nil
		})
	})(hang))
}

// A countingSource says how many packets have been read.
type countingSource struct {
	video.TrackSource
	count atomic.Int64
}

func (s *countingSource) Next() (video.Packet, error) {
	s.count.Add(1)
	return s.TrackSource.Next()
}

func TestAScanOfOneKeyframeStreams(t *testing.T) {
	list := shots(64, 48, 0, 200)
	for i := range list {
		list[i].Key = 0
	}
	const packetsAhead = 20
	scanner := newScanner(t, open(t), video.ScanDesc{ReadAhead: packetsAhead * len(list[1].Packet())})
	var pipe bytes.Buffer
	for _, shot := range list {
		pipe.Write(shot.Packet())
	}
	source := &countingSource{TrackSource: Must(demux.NewReader(&pipe))(t)}
	frames := 0
	OK(t, scanner.Scan(t.Context(), source, func(f video.ScannedFrame) error {
		frames++
		time.Sleep(100 * time.Microsecond)
		const inDecoder = 8
		if ahead := int(source.count.Load()) - f.Index; ahead > packetsAhead+inDecoder {
			t.Errorf("at frame %d, the scan has read %d packets ahead", f.Index, ahead)
		}
		return nil
	}))
	if frames != len(list) {
		t.Errorf("%d frames came", frames)
	}
}

func TestAFailedScanGivesTheFramesBefore(t *testing.T) {
	dev := open(t)
	scanner := newScanner(t, dev, video.ScanDesc{Decoders: 3})
	want := Must(decodeAlone(t, dev, shotSource(shots(64, 48, 0, 35)), false))(t)

	cut := shotSource(shots(64, 48, 0, 35))
	cut.err = io.ErrUnexpectedEOF
	got, err := scanAll(t, scanner, cut)
	Fails(t, err, io.ErrUnexpectedEOF)
	expectDigests(t, "the cut stream", got, want)

	got, err = scanAll(t, scanner, shotSource(slices.Concat(shots(64, 48, 0, 30), shots(16, 32, 30, 30))))
	Fails(t, err, interop.ErrNotSupported, "16x32")
	expectDigests(t, "the stream that becomes too small", got, want[:30])

	if !Real() { // The stand-in makes nothing of a picture without its description.
		damaged := shotSource(shots(64, 48, 0, 35))
		data := damaged.packets[15].Data
		data[slices.Index(data, '{')] = '?'
		got, err = scanAll(t, scanner, damaged)
		Fails(t, err, interop.ErrInvalid, "damaged", "Decoders")
		expectDigests(t, "the damaged stream", got[:15], want[:15])
	}
}

func TestWhatStopsAScan(t *testing.T) {
	dev := open(t)
	scanner := newScanner(t, dev, video.ScanDesc{Decoders: 3, ReadAhead: 50_000})
	list := shots(64, 48, 0, 300)
	OK(t, scanner.Scan(t.Context(), shotSource(list[:30]), ignore))
	goroutines := runtime.NumGoroutine()
	stopped := func(ctx context.Context, stop func() error) error {
		source := &countingSource{TrackSource: shotSource(list)}
		var once sync.Once
		err := scanner.Scan(ctx, source, func(video.ScannedFrame) (err error) {
			once.Do(func() { err = stop() })
			return err
		})
		if int(source.count.Load()) >= len(list) {
			t.Errorf("the scan that ended with %v read the whole source", err)
		}
		return err
	}
	Fails(t, stopped(t.Context(), func() error { return errors.ErrUnsupported }), errors.ErrUnsupported)
	ctx, cancel := context.WithCancel(t.Context())
	Fails(t, stopped(ctx, func() error { cancel(); return nil }), context.Canceled)
	if frames := Must(scanAll(t, scanner, shotSource(list[:30])))(t); len(frames) != 30 {
		t.Errorf("the next scan gave %d frames", len(frames))
	}
	var closed func(time.Duration) error
	Fails(t, stopped(t.Context(), func() error {
		closed = Start(t, scanner.Close)
		// ctx is over, so these scans do not wait for their turn. They only tell when Close has begun.
		for !errors.Is(scanner.Scan(ctx, shotSource(nil), ignore), interop.ErrClosed) {
			runtime.Gosched()
		}
		return nil
	}), interop.ErrClosed)
	OK(t, closed(hang))
	scanner = newScanner(t, dev, video.ScanDesc{})
	OK(t, dev.Close())
	Fails(t, scanner.Scan(t.Context(), shotSource(list), ignore), interop.ErrClosed)
	for deadline := time.Now().Add(hang); runtime.NumGoroutine() > goroutines; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines became %d", goroutines, runtime.NumGoroutine())
		}
	}
}

func TestWhatAScannerRefuses(t *testing.T) {
	dev := open(t)
	Fails(t, Err(video.NewScanner(nil, video.ScanDesc{})), interop.ErrInvalid, "nil")
	Fails(t, Err(video.NewScanner(dev, video.ScanDesc{Decoders: 65})), interop.ErrInvalid, "ScanDesc.Decoders")
	Fails(t, Err(video.NewScanner(dev, video.ScanDesc{ReadAhead: -1})), interop.ErrInvalid, "ScanDesc.ReadAhead")
	scanner, ctx := newScanner(t, dev, video.ScanDesc{}), t.Context()
	Fails(t, scanner.Scan(ctx, nil, ignore), interop.ErrInvalid, "nil")
	Fails(t, scanner.ScanAt(ctx, nil, nil, ignore), interop.ErrInvalid, "nil")
	Fails(t, scanner.Scan(ctx, shotSource(nil), nil), interop.ErrInvalid, "nil")
	Fails(t, scanner.Scan(ctx, sourceOf(0, nil), ignore), interop.ErrInvalid, "codec")
	Fails(t, scanner.Scan(ctx, sourceOf(video.H264, []video.Packet{{}}), ignore), interop.ErrInvalid, "Packet.Data")
	Fails(t, scanner.Scan(ctx, shotSource(shots(64, 48, 0, 9)[1:]), ignore), interop.ErrInvalid, "no picture")
	keyframes := newScanner(t, dev, video.ScanDesc{KeyframesOnly: true})
	clip := openClip(t, "testdata/player/shots.mkv")
	Fails(t, keyframes.ScanAt(ctx, clip, nil, ignore), interop.ErrInvalid, "KeyframesOnly")
}
