package batch

import (
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/poll"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
)

// Write queues the writing of a frame into a row, in the CUDA stream that the frame is ready in. It is for frames from
// a video.Scanner, or from a decoder of your own. data, unless it is nil, becomes the row's Data.
//
// Write waits while all the batches are full, and writers get their rows in the order in which they came. It allocates
// nothing.
func (s *Stream) Write(ctx context.Context, readyIn *interop.Stream, frame video.Frame, data any) error {
	if readyIn == nil {
		return errs.Invalid("batch: the CUDA stream is nil")
	}
	b := s.batcher
	source, err := innerVideo.Raw(frame.Picture)
	if err != nil {
		return err
	}
	placed, err := b.desc.place(frame.Format, s.desc.Region)
	if err != nil {
		return err
	}
	if data == nil {
		data = s.desc.Data
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if err := s.whyRefused(ctx); err != nil {
		return err
	}
	s.stats.Undecodable = nil
	stretch := s.stretchOf(frame.Time)
	if s.desc.Interval > 0 && s.stats.Frames > 0 && stretch == s.lastStretch {
		s.stats.Frames++
		s.stats.Skipped++
		return nil
	}
	at, err := s.awaitRow(ctx)
	if err != nil {
		return err
	}
	cuda := readyIn.CUDA()
	err = s.fill(cuda, at, frame, func(row cu.DevicePtr) error {
		grid := cu.Grid2D(b.desc.Width, b.desc.Height)
		return cuda.Launch(b.kernel, grid, row, b.encoding, source, placed.across, placed.down)
	})
	if err != nil {
		return err
	}
	s.lastStretch = stretch
	s.commit(at, Row{
		Stream: s, Index: s.stats.Frames, Time: frame.Time, Spoilt: frame.Spoilt, Data: data, Mapping: placed.mapping,
	})
	return nil
}

// stretchOf returns the number of the interval that a time lies in.
func (s *Stream) stretchOf(frameTime time.Duration) int64 {
	// Containers round their times, most coarsely to a millisecond.
	const rounding = time.Millisecond / 2
	return int64(math.Floor(float64(frameTime+rounding) / float64(max(s.desc.Interval, 1))))
}

// whyRefused returns the reason why the stream takes no frame, or nil. The batcher must be locked.
func (s *Stream) whyRefused(ctx context.Context) error {
	switch {
	case s.batcher.failure != nil:
		return s.batcher.failure
	case s.closed:
		return errStreamClosed
	case errors.Is(s.ended, io.EOF):
		return errs.Invalid("batch: the stream has ended")
	case s.ended != nil:
		return s.ended
	}
	return ctx.Err()
}

// writerNotifiers keeps a wait free of allocations.
var writerNotifiers = sync.Pool{New: func() any { return poll.NewNotifier() }}

// awaitRow returns the row for the stream's next frame. The batcher must be locked, and is unlocked during a wait.
func (s *Stream) awaitRow(ctx context.Context) (position, error) {
	b := s.batcher
	wake := writerNotifiers.Get().(poll.Notifier)
	b.line = append(b.line, wake)
	defer func() {
		b.line = without(b.line, wake)
		writerNotifiers.Put(wake)
		b.wakeFirstWriter()
	}()
	for {
		at := b.queue.replaceable(s)
		if at.slot == nil && b.line[0] == wake {
			at = b.queue.vacancy()
		}
		if len(b.queue.pending) > 0 && b.queue.pending[0].sealed {
			b.consumer.Notify()
		}
		if at.slot != nil {
			return at, nil
		}
		b.mu.Unlock()
		wake.Wait(ctx, nil)
		b.mu.Lock()
		if err := s.whyRefused(ctx); err != nil {
			return position{}, err
		}
	}
}

// wakeFirstWriter lets the writer that has waited longest look for a row. The batcher must be locked.
func (b *Batcher) wakeFirstWriter() {
	if len(b.line) > 0 {
		b.line[0].Notify()
	}
}

// fill queues the work that writes a row, after the GPU's earlier uses of that row. The batcher must be locked.
func (s *Stream) fill(cuda *cu.Stream, at position, frame video.Frame, launch func(row cu.DevicePtr) error) error {
	b, c := s.batcher, &at.slot.cells[at.row]
	lastUse := at.slot.consumed
	if at.isFilled() {
		lastUse = c.written
	}
	if err := cuda.WaitEvent(lastUse); err != nil {
		return err
	}
	if s.feed != nil {
		if err := c.reserve(b.dev.CUDA(), frame.Picture); err != nil {
			return err
		}
	}
	err := launch(at.slot.whole.Index(at.row).Pointer().Ptr())
	if err == nil && s.feed != nil {
		c.kept = frame
		c.kept.Picture, err = innerVideo.CopyPicture(cuda, c.memory.Ptr(), frame.Picture)
	}
	if err == nil {
		err = cuda.Record(c.written)
	}
	if err != nil {
		b.failLocked(err) // The row may be half written, and no later work could wait for that.
	}
	return err
}

// commit gives the consumer a row that has been filled. The batcher must be locked.
func (s *Stream) commit(at position, row Row) {
	b := s.batcher
	s.stats.Frames++
	if at.isFilled() {
		s.stats.Dropped++
	} else {
		s.rowsInBatches++
	}
	b.queue.put(at, row, time.Now())
	if at.row == 0 || b.queue.complete() { // A batch's first row starts the wait for its deadline.
		b.consumer.Notify()
	}
}
