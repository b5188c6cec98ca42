package interop

import (
	"cmp"
	"context"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A CUDATurn is CUDA's hold on a hand-over's resources. Its work runs in order, after the
// turn before: in one stream, or on the queue route in a Vulkan queue. Finish it with End or Abandon.
type CUDATurn struct {
	turn
	stream *Stream // nil on the queue route
}

// beginCUDA starts a turn on a stream of the caller's or, if that is nil, on the stage's own.
func beginCUDA(ctx context.Context, from Source, stream *Stream) (CUDATurn, error) {
	ex, st, err := from.next(CUDA)
	if err != nil {
		return CUDATurn{}, err
	}
	if ex.route == RouteQueue {
		if stream != nil {
			return CUDATurn{}, errNoStream
		}
		t, err := ex.claim(ctx, st)
		return CUDATurn{turn: t}, err
	}
	if stream = cmp.Or(stream, st.stream); stream.dev != ex.dev {
		return CUDATurn{}, errs.Invalid("interop: the stream belongs to another device")
	}
	t, err := ex.claim(ctx, st)
	if err != nil {
		return CUDATurn{}, err
	}
	if err := ex.whileOpen(func() error { return stream.cuda.WaitSemaphore(t.after.cuda, t.value-1) }); err != nil {
		t.leave(endDropped)
		return CUDATurn{}, err
	}
	return CUDATurn{t, stream}, nil
}

var errNoStream = errs.New(ErrNotSupported, "interop: the ring is on the queue route, which has no CUDA stream; use Launch, or RouteStream")

// Do calls f with the thread locked, the CUDA context current and the turn's stream in hand.
// That is how copies, and other CUDA libraries, join in. f must queue its work on that stream
// and close nothing. Do does not see which resources f uses: keep to the turn's own. The queue
// route has no stream, and gives [ErrNotSupported].
func (t CUDATurn) Do(f func(stream *cu.Stream) error) error {
	var own error // which says nothing about this device's health
	err := t.during(func() error {
		if t.stream == nil {
			return errNoStream
		}
		return t.slot.ex.dev.cuda.Do(func() error {
			own = f(t.stream.cuda)
			return nil
		})
	})
	return cmp.Or(err, own)
}

// End hands the resources on. It does not wait for the GPU.
//
// On the queue route, the kernels go to the GPU with the frame's next Vulkan turn. Where there is
// none, or the ring is [Latest], or they use a resource in no hand-over, End submits them to
// the device's queue.
func (t CUDATurn) End() error { return t.end(endPassed) }

// Abandon ends the turn without passing a frame on; work already in a stream still runs. After End
// it does nothing, so it can be deferred.
func (t CUDATurn) Abandon() { _ = t.end(endSignalled) }

func (t CUDATurn) end(how ending) error {
	was, err := t.advance(phaseOver)
	if was == phaseOver {
		return err
	}
	if t.stream == nil {
		return t.endInQueue(how, err)
	}
	ex, signalled := t.slot.ex, false
	if err == nil {
		err = ex.whileOpen(func() error {
			if err := t.stream.cuda.SignalSemaphore(t.slot.byCUDA.cuda, t.value); err != nil {
				ex.shut(err) // no later turn could wait for this one's work
				return err
			}
			signalled = true
			t.leave(how)
			return nil
		})
	}
	if !signalled {
		t.leave(endDropped)
	}
	return err
}
