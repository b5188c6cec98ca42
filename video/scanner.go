package video

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/interop"
)

// ScanDesc describes a scanner.
type ScanDesc struct {
	// Decoders is how many parts are decoded at once, up to 64. The default is half as many again as the GPU has
	// engines, and at least 2. With 1, Scan does not split the stream.
	Decoders int
	// ReadAhead limits the bytes of packets that wait in host memory. The default is 256 MiB. To keep all the decoders
	// busy, three quarters of it must hold a group of pictures for each.
	ReadAhead int
	// KeyframesOnly makes Scan give what [DecoderDesc.KeyframesOnly] gives. Index then counts the keyframes.
	KeyframesOnly bool
}

// A ScannedFrame is a frame of a scan. Its memory is valid only for the work that deliver queues on Stream.
type ScannedFrame struct {
	Frame
	// Index is the frame's place in display order, from 0. For [Scanner.ScanAt], it is the position in the times.
	Index int
	// Stream is the CUDA stream in which the frame becomes ready, as [Decoder.Stream] is. The scanner owns it.
	Stream *interop.Stream
}

// A Scanner decodes one file on all the GPU's decoder engines, by splitting it at keyframes. It makes decoders as it
// needs them, and keeps them for later scans of any codec. It is safe for concurrent use, and runs one scan at a time.
// Closing the device closes it.
type Scanner struct {
	dev  *interop.Device
	desc ScanDesc
	// shortestPart is the least number of packets that is worth the start of a decoder.
	shortestPart int
	// scanning has a value while a scan runs.
	scanning chan struct{}
	// life ends when the scanner is closed.
	life context.Context
	end  context.CancelFunc

	// mu guards the fields below. It is never held while a decoder is used.
	mu             sync.Mutex
	disown         func()
	decoders, idle []*Decoder
}

var errScannerClosed = fmt.Errorf("video: the scanner is %w", errs.ErrClosed)

// NewScanner makes a scanner.
func NewScanner(dev *interop.Device, desc ScanDesc) (*Scanner, error) {
	const mostDecoders, usualReadAhead, shortestPart = 64, 256 << 20, 24
	if err := errs.Range("video: ScanDesc.Decoders", desc.Decoders, 0, mostDecoders); err != nil {
		return nil, err
	}
	if err := errs.Range("video: ScanDesc.ReadAhead", desc.ReadAhead, 0, math.MaxInt); err != nil {
		return nil, err
	}
	engines, err := countEngines(dev)
	if err != nil {
		return nil, err
	}
	// The extra decoders keep the engines busy while other decoders are between parts.
	desc.Decoders = cmp.Or(desc.Decoders, min(max(engines*3/2, 2), mostDecoders))
	desc.ReadAhead = cmp.Or(desc.ReadAhead, usualReadAhead)
	s := &Scanner{dev: dev, desc: desc, shortestPart: shortestPart, scanning: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancel(context.Background())
	s.mu.Lock()
	s.disown, err = dev.Own(s)
	s.mu.Unlock()
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// countEngines asks about H.264, which every engine decodes. An old driver says 0.
func countEngines(dev *interop.Device) (engines int, err error) {
	d, err := checkedDecoder(dev, DecoderDesc{Codec: H264}, 8)
	if err != nil {
		return 0, err
	}
	err = dev.CUDA().Do(func() error {
		caps, err := d.capabilities(codedFormat{codec: d.codec.id, chroma: nvdecapi.CudaVideoChromaFormat_420, bits: 8})
		engines = int(caps.NNumNVDECs)
		return err
	})
	return engines, err
}

// Scan reads a source from where it is to its end, and calls deliver once for each frame that one [Decoder] would give,
// in any order. deliver is called from several goroutines at once, may block, and must not call the scanner.
//
// An error of deliver, the end of ctx and Close stop the scan at once. If the source or the decoding fails, the frames
// before that place are delivered first, and some later ones may have been. Scan returns when no call of deliver or of
// the source is left, so close a pipe that may stall. The work that deliver has queued may still be running.
func (s *Scanner) Scan(ctx context.Context, source TrackSource, deliver func(ScannedFrame) error) error {
	return s.run(ctx, source, &scan{deliver: deliver}, func(run *scan, limits partLimits) error {
		if s.desc.Decoders == 1 {
			limits.shortest = math.MaxInt
		} else if s.desc.KeyframesOnly {
			limits.shortest = 1 // A decoder starts afresh at each keyframe anyway.
		}
		return splitAll(untilDone{source, run.queue.reading}, run.track, s.desc.KeyframesOnly, run.queue, limits)
	})
}

// ScanAt is [Scanner.Scan] for the frame that is on screen at each time, which is the last whose Time is not later, or
// else the first. The times may come in any order and may repeat. It decodes from the keyframe before each frame up to
// that frame, once for all the frames that share the keyframe. It leaves the source at any place.
func (s *Scanner) ScanAt(
	ctx context.Context, source SeekableSource, times []time.Duration, deliver func(ScannedFrame) error,
) error {
	if s.desc.KeyframesOnly {
		return errs.Invalid("video: ScanAt gives the frame at each time, so ScanDesc.KeyframesOnly must not be set")
	}
	return s.run(ctx, source, &scan{deliver: deliver, picks: true}, func(run *scan, limits partLimits) error {
		return pickAll(untilDone{source, run.queue.reading}, source.SeekTo, run.track, times, run.queue, limits)
	})
}

// untilDone is a source that fails once a context is over, so that a scan also stops while it passes over packets.
type untilDone struct {
	source Source
	ctx    context.Context
}

func (u untilDone) Next() (Packet, error) {
	if err := u.ctx.Err(); err != nil {
		return Packet{}, err
	}
	return u.source.Next()
}

// run makes the parts on the caller's goroutine, and decodes them on others.
func (s *Scanner) run(
	ctx context.Context, source TrackSource, run *scan, makeParts func(*scan, partLimits) error,
) error {
	if source == nil || run.deliver == nil {
		return errs.Invalid("video: the source or the function to deliver to is nil")
	}
	select {
	case s.scanning <- struct{}{}:
		defer func() { <-s.scanning }()
	case <-s.life.Done():
	case <-ctx.Done():
	}
	if s.life.Err() != nil {
		return errScannerClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	run.scanner, run.track = s, source.Track()
	if err := CheckCodec(s.dev, run.track.Codec, 8); err != nil {
		return err
	}
	ctx, run.stop = context.WithCancelCause(ctx)
	defer context.AfterFunc(s.life, func() { run.stop(errScannerClosed) })()
	limits := partLimits{heldBytes: s.desc.ReadAhead / 4, shortest: s.shortestPart}
	run.queue = newPartQueue(ctx, s.desc.Decoders, s.desc.ReadAhead-limits.heldBytes)
	var workers sync.WaitGroup
	for range s.desc.Decoders {
		workers.Go(run.work)
	}
	finish := sync.OnceFunc(func() {
		close(run.queue.waiting)
		workers.Wait()
	})
	defer func() { // This also runs if the source panics.
		run.stop(nil)
		finish()
	}()
	readErr := makeParts(run, limits)
	finish()
	err := cmp.Or(run.queue.failure, readErr)
	if err == nil {
		return nil
	}
	return cmp.Or(context.Cause(ctx), err)
}

// borrow returns a decoder that no part is using.
func (s *Scanner) borrow(desc DecoderDesc) (*Decoder, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, errScannerClosed
	}
	if last := len(s.idle) - 1; last >= 0 {
		d := s.idle[last]
		s.idle = s.idle[:last]
		return d, nil
	}
	d, err := NewDecoder(s.dev, desc)
	if err != nil {
		return nil, err
	}
	s.decoders = append(s.decoders, d)
	return d, nil
}

func (s *Scanner) giveBack(d *Decoder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, d)
}

// Close stops a scan, waits for the calls of deliver that are under way and for the work on the streams, and frees
// the decoders.
func (s *Scanner) Close() (err error) {
	s.end()
	s.mu.Lock()
	decoders, disown := s.decoders, s.disown
	s.mu.Unlock()
	defer disown()
	for _, d := range decoders {
		err = errors.Join(err, d.Close())
	}
	return err
}
