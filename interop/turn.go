package interop

import (
	"cmp"
	"context"
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// turn is what both sides' turns have in common. It is a small value, so that a frame allocates
// nothing, and a stale copy of it is recognised by its id.
type turn struct {
	slot     *slot
	stage    *stage
	id       uint64
	value    uint64    // what it signals; it waits for one less
	after    *timeline // where that is signalled
	sequence uint64
}

// A phase is how far a slot's present turn has come.
type phase int

const (
	phaseOver     phase = iota
	phaseOpen           // it may queue or record work
	phaseReleased       // a Vulkan turn that awaits submission
)

var (
	errNoTurn      = errs.New(ErrTurn, "interop: the turn was never begun")
	errTurnOver    = errs.New(ErrTurn, "interop: the turn has already ended")
	errTurnHeld    = errs.New(ErrTurn, "interop: this side already holds a turn; end or abandon it first")
	errReleased    = errs.New(ErrTurn, "interop: the turn has already been released")
	errNotReleased = errs.New(ErrTurn, "interop: the turn was not released; call Release before ending the command buffer")
)

// claim waits until the stage can have a slot, and opens a turn on it.
func (ex *exchange) claim(ctx context.Context, st *stage) (turn, error) {
	ex.mu.Lock()
	t, err := ex.claimLocked(ctx, st)
	ex.mu.Unlock()
	return t, ex.dev.observe(err)
}

func (ex *exchange) claimLocked(ctx context.Context, st *stage) (turn, error) {
	for {
		if err := cmp.Or(ex.err, ctx.Err()); err != nil {
			return turn{}, err
		}
		if slices.ContainsFunc(ex.slots, func(s *slot) bool { return s.holder == st }) {
			return turn{}, errTurnHeld
		}
		next, err := offer{slot: st.only}, error(nil)
		if st.only == nil {
			next, err = ex.order.offer(ex, st)
		}
		switch s := next.slot; {
		case err != nil:
		case ex.peer != nil && ex.peer.away && ex.peer.left:
			err = errPeerLeft
		case s == nil || s.holder != nil || ex.peer != nil && ex.peer.away:
			err = ex.changed.wait(ctx, &ex.mu)
		case s.completed < next.after:
			err = s.await(ctx, next.after, func() error { return ex.err })
		default:
			s.holder, s.phase = st, phaseOpen
			s.turns++
			s.pending.begun = s.pending.end()
			if st.only == nil {
				ex.order.taken(st, s)
			}
			return turn{slot: s, stage: st, id: s.turns, value: s.submitted + 1, after: s.last, sequence: next.sequence}, nil
		}
		if err != nil {
			return turn{}, err
		}
	}
}

// phaseLocked returns how far this turn has come.
func (t turn) phaseLocked() phase {
	if t.slot.turns != t.id {
		return phaseOver
	}
	return t.slot.phase
}

// advance moves an unfinished turn to the phase next. It returns the phase that the turn was in,
// and why it cannot go on, if so. Whoever moves a turn to phaseOver must call leave.
func (t turn) advance(next phase) (phase, error) {
	if t.slot == nil {
		return phaseOver, errNoTurn
	}
	ex := t.slot.ex
	ex.mu.Lock()
	defer ex.mu.Unlock()
	was := t.phaseLocked()
	if was == phaseOver {
		return was, cmp.Or(ex.err, errTurnOver)
	}
	t.slot.phase = next
	return was, ex.err
}

// during calls f if the turn may still queue or record work.
func (t turn) during(f func() error) error {
	if t.slot == nil {
		return errNoTurn
	}
	ex := t.slot.ex
	ex.mu.Lock()
	err := cmp.Or(ex.err, [...]error{phaseOver: errTurnOver, phaseOpen: nil, phaseReleased: errReleased}[t.phaseLocked()])
	ex.mu.Unlock()
	if err != nil {
		return err
	}
	return ex.whileOpen(f)
}

// An ending is what became of a turn.
type ending int

const (
	endDropped   ending = iota // it will not signal
	endSignalled               // it signals, but its frame is not passed on
	endPassed
	endDeferred // its frame is passed on, and a later turn will submit its kernels
)

// leave gives up the slot.
func (t turn) leave(how ending) {
	s, ex := t.slot, t.slot.ex
	ex.mu.Lock()
	defer ex.mu.Unlock()
	switch how {
	case endDropped:
		s.pending.cutBack(s.pending.begun)
	case endDeferred:
		s.unsent = t.sequence
	default:
		s.submitted, s.last, s.unsent = t.value, &s.byVulkan, 0
		if t.stage.stream != nil {
			s.cudaValues, s.last = append(s.cudaValues, t.value), &s.byCUDA
		}
		s.pending.cutBack(mark{})
	}
	if how >= endPassed && t.stage.only == nil {
		ex.order.passed(t.stage, s)
	}
	s.holder, s.phase = nil, phaseOver
	ex.changed.wake()
	if ex.closeCalled && t.stage.side == Vulkan && !ex.recording() { // Close left the freeing to us
		go func() {
			if err := ex.life.Close(); err != nil {
				ex.dev.logger.Error("interop: closing the "+ex.name, "error", err)
			}
		}()
	}
}

// Slot returns which of a ring's slots the turn is on, counted from 0.
func (t turn) Slot() int {
	if t.slot == nil {
		return 0
	}
	return t.slot.index
}

// Sequence returns the frame's number in its ring, counted from 1. On a [Handover] it is 0.
func (t turn) Sequence() uint64 { return t.sequence }

// Image returns the turn's i-th image, counted from 0, or nil if there is none.
func (t turn) Image(i int) *Image {
	if t.slot == nil {
		return nil
	}
	return element(t.slot.images, i)
}

// Buffer returns the turn's i-th buffer, counted from 0, or nil if there is none.
func (t turn) Buffer(i int) *Buffer {
	if t.slot == nil {
		return nil
	}
	return element(t.slot.buffers, i)
}

func element[T any](list []*T, i int) *T {
	if i < 0 || i >= len(list) {
		return nil
	}
	return list[i]
}

// SetData attaches a value, such as a timestamp, for later turns on the same slot.
// It does nothing once the turn has ended.
func (t turn) SetData(data any) {
	t.whileHeld(func() { t.slot.data = data })
}

// Data returns what SetData last attached to the slot, or nil once the turn has ended.
func (t turn) Data() (data any) {
	t.whileHeld(func() { data = t.slot.data })
	return data
}

func (t turn) whileHeld(f func()) {
	if t.slot == nil {
		return
	}
	t.slot.ex.mu.Lock()
	defer t.slot.ex.mu.Unlock()
	if t.phaseLocked() != phaseOver {
		f()
	}
}

// Wait blocks until the GPU has finished a turn that has ended; its command buffer can then be
// reused. For the zero turn it returns at once. Frames need no Wait: turns order themselves.
//
// If a CUDA turn's kernels are still waiting for a Vulkan turn to take them to the queue, Wait
// submits them. Like [Image.Read], it first waits for such a turn that is open: submit that before.
func (t turn) Wait(ctx context.Context) error {
	if t.slot == nil {
		return nil
	}
	ex := t.slot.ex
	ex.mu.Lock()
	if t.phaseLocked() != phaseOver {
		ex.mu.Unlock()
		return errs.New(ErrTurn, "interop: the turn has not ended, so it cannot finish")
	}
	if t.stage.defers && t.slot.unsent != 0 && t.value > t.slot.submitted {
		ex.mu.Unlock()
		return t.slot.flush(ctx)
	}
	err := t.slot.await(ctx, min(t.value, t.slot.submitted), noReason)
	ex.mu.Unlock()
	if ex.route == RouteQueue { // where a crash is a lost device, which the wait itself reports
		return cmp.Or(ex.dev.failed(), err)
	}
	return cmp.Or(ex.dev.confirm(), err)
}
