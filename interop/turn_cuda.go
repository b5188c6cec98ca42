package interop

import (
	"cmp"
	"context"

	"github.com/vkcuda/vkcuda/cu"
)

// A CUDATurn is CUDA's hold on a hand-over's resources. Its work runs in one stream, after the
// turn before. Finish it with End or Abandon.
type CUDATurn struct{ turn }

func (ex *exchange) beginCUDA(ctx context.Context, st *stage) (CUDATurn, error) {
	t, err := ex.claim(ctx, st)
	if err != nil {
		return CUDATurn{}, err
	}
	if err := ex.whileOpen(func() error { return st.stream.WaitSemaphore(t.slot.semaphore, t.value-1) }); err != nil {
		t.leave(endDropped)
		return CUDATurn{}, err
	}
	return CUDATurn{t}, nil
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
			own = f(t.stage.stream)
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
			if err := t.stage.stream.SignalSemaphore(t.slot.semaphore, t.value); err != nil {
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
