package interop

import (
	"cmp"
	"context"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/errs"
)

// A CUDATurn is CUDA's hold on a hand-over's resources. Its work runs in one stream, after the
// turn before. Finish it with End or Abandon.
type CUDATurn struct {
	turn
	stream *Stream
}

// beginCUDA starts a turn on a stream of the caller's or, if that is nil, on the stage's own.
func beginCUDA(ctx context.Context, from Source, stream *Stream) (CUDATurn, error) {
	ex, st, err := from.next(CUDA)
	if err != nil {
		return CUDATurn{}, err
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

// during calls f if the turn is open.
func (t CUDATurn) during(f func() error) error {
	if _, err := t.advance(phaseOpen); err != nil {
		return err
	}
	return t.slot.ex.whileOpen(f)
}

// Do calls f with the thread locked, the CUDA context current and the turn's stream in hand.
// That is how copies, and other CUDA libraries, join in. f must queue its work on that stream
// and close nothing. Do does not see which resources f uses: keep to the turn's own.
func (t CUDATurn) Do(f func(stream *cu.Stream) error) error {
	var own error // which says nothing about this device's health
	err := t.during(func() error {
		return t.slot.ex.dev.cuda.Do(func() error {
			own = f(t.stream.cuda)
			return nil
		})
	})
	return cmp.Or(err, own)
}

// End hands the resources on. It does not wait for the GPU.
func (t CUDATurn) End() error { return t.end(endPassed) }

// Abandon ends the turn without passing a frame on; work already queued still runs. After End it
// does nothing, so it can be deferred.
func (t CUDATurn) Abandon() { _ = t.end(endSignalled) }

func (t CUDATurn) end(how ending) error {
	was, err := t.advance(phaseOver)
	if was == phaseOver {
		return err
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
