package batch

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
)

// A Batch is some frames in one tensor. It is valid only until the function that was given it returns, and only on that
// goroutine.
type Batch struct {
	// Turn holds the tensor, and is on the stream route. All of a batcher's turns run in one CUDA stream.
	// [Batcher.Next] ends the turn. End any turn that you join to it before your function returns.
	Turn interop.CUDATurn
	// Rows describes each frame. There is at least one, and a stream's frames are in order.
	Rows []Row
	// Tensor has a row for each of Rows. Padded starts with the same rows and always has [Desc.Rows] of them, for a
	// model with a fixed batch size. Its other rows hold zeros or earlier frames.
	Tensor, Padded tensor.Tensor

	batcher *Batcher
	slot    *slot
}

// A Row describes one frame of a batch.
type Row struct {
	Stream *Stream
	// Index counts the frames that the stream was given before this one, with those that were skipped or dropped.
	Index int
	// Time and Spoilt are those of the video.Frame.
	Time   time.Duration
	Spoilt bool
	// Data is what [Stream.Write] was given, or else [StreamDesc.Data].
	Data any
	// Mapping takes a box from the tensor back to the frame.
	Mapping tensor.Mapping
}

// Next waits until a batch is due, and calls use to queue the work on it. It returns the error of use, and the batch is
// gone in either case. Once every stream has ended and no frame is left, Next returns io.EOF.
//
// A batch is due when it is full, when no stream could add to it, when a live stream has a second frame, or when its
// first frame has waited for the deadline. While there is a live stream, Next first waits for the GPU to finish the
// batch before, so that a slow model gets the newest frames.
func (b *Batcher) Next(ctx context.Context, use func(*Batch) error) (err error) {
	if use == nil {
		return errs.Invalid("batch: the function to call is nil")
	}
	live, err := b.beginConsuming()
	if err != nil {
		return err
	}
	defer func() { err = b.endConsuming(err) }()
	if live && b.lastConsumed != nil {
		if err := b.lastConsumed.Wait(ctx); err != nil {
			return err
		}
	}
	s, err := b.awaitBatch(ctx)
	if err != nil {
		return err
	}
	turn, err := b.stream.BeginCUDA(ctx, s.handover)
	if err != nil {
		return err // The batch is still pending, for the next call.
	}
	defer turn.Abandon()
	b.rows = append(b.rows[:0], s.rows...)
	b.batch = Batch{
		Turn: turn, Rows: b.rows, Tensor: s.whole.Slice(0, 0, len(s.rows)), Padded: s.whole, batcher: b, slot: s,
	}
	for _, c := range s.cells[:len(s.rows)] {
		if err := b.stream.CUDA().WaitEvent(c.written); err != nil {
			b.fail(err) // The slot could be written again before this row has been.
			return err
		}
	}
	if err := use(&b.batch); err != nil {
		return err
	}
	return turn.End()
}

// beginConsuming makes the caller the consumer, and reports whether there is a live stream.
func (b *Batcher) beginConsuming() (live bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.failure != nil:
		return false, b.failure
	case b.consuming:
		return false, errs.New(interop.ErrTurn, "batch: another call of Next has not returned")
	}
	b.consuming = true
	return b.queue.hasLiveStream(), nil
}

// endConsuming frees the slot of the consumer's batch, if it got one. It returns the result of Next.
func (b *Batcher) endConsuming(result error) error {
	s := b.batch.slot
	b.batch = Batch{}
	clear(b.rows)
	var err error
	if s != nil {
		err = b.stream.CUDA().Record(s.consumed)
		b.lastConsumed = s.consumed
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.consuming = false
	if err != nil {
		b.failLocked(err) // No writer could wait for the turn's work.
		return errors.Join(result, b.failure)
	}
	if s != nil {
		for _, row := range s.rows {
			row.Stream.rowsInBatches--
			row.Stream.endFeedIfDrained()
		}
		b.queue.finish()
		b.wakeFirstWriter()
	}
	return result
}

// awaitBatch waits until the first pending batch is due, and seals it.
func (b *Batcher) awaitBatch(ctx context.Context) (*slot, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		var timeout <-chan time.Time
		switch {
		case b.failure != nil:
			return nil, b.failure
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case len(b.queue.pending) > 0:
			first := b.queue.pending[0]
			timeLeft := b.desc.Deadline - time.Since(first.since)
			if timeLeft <= 0 || b.queue.complete() {
				first.sealed = true
				return first, nil
			}
			b.deadline.Reset(timeLeft)
			timeout = b.deadline.C
		case len(b.queue.open) == 0:
			return nil, io.EOF
		}
		b.queue.consumerWaits = true
		b.mu.Unlock()
		b.consumer.Wait(ctx, timeout)
		b.mu.Lock()
		b.queue.consumerWaits = false
	}
}

// Show passes the frame of a row on to its stream's feed, at full detail and with all the video.Corrections. draw,
// unless it is nil, can queue work on the image first, which is the turn's Image(0). That work comes after all that the
// batch's turn has queued so far, so it can use a model's results that are in CUDA's own memory.
//
// In mode InOrder, Show waits while the feed is full. In mode Latest it waits until the GPU has finished the image. It
// does nothing if the stream has been closed.
func (b *Batch) Show(ctx context.Context, row int, draw func(turn interop.CUDATurn) error) error {
	if b.slot == nil {
		return errs.New(errs.ErrClosed, "batch: the batch is over, as its function has returned")
	}
	if err := errs.Range("batch: the row", row, 0, len(b.slot.rows)-1); err != nil {
		return err
	}
	stream, batcher := b.slot.rows[row].Stream, b.batcher
	if stream.feed == nil {
		return errs.Invalid("batch: the stream of row %d has no StreamDesc.Show", row)
	}
	err := innerVideo.Write(ctx, stream.feed, batcher.converter, batcher.stream, b.slot.cells[row].kept, draw)
	if errors.Is(err, errs.ErrClosed) && stream.wasClosedAlone() {
		return nil
	}
	return err
}
