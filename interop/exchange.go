package interop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
)

// An exchange is the machinery of a Handover or a Ring: slots, the stages that take turns on
// them, and an order that says which slot a stage gets next.
type exchange struct {
	dev    *Device
	life   *life.Node
	name   string
	slots  []*slot
	stages []*stage
	// queue stands for its Vulkan turns, as something that a kernel argument's Close waits for.
	queue *life.Node
	route Route
	// ownsMembers says that the resources are closed with the exchange.
	ownsMembers bool
	// temporary says that it was made for one transfer, which will close it.
	temporary bool

	mu          sync.Mutex // also guards the changing fields of slots, stages and the order
	order       order
	changed     waiters
	err         error // why no more turns are given
	closeCalled bool
	peer        *peer // the other process, if there is one
}

// A stage is one party that takes turns.
type stage struct {
	index  int
	side   Side
	stream *Stream // for CUDA on the stream route
	// defers says that its kernels, on the queue route, go to the GPU with a later stage's commands.
	defers bool
	only   *slot // for a transfer, which stands outside the order
}

// open makes a slot of each group of resources. The device must have been entered.
func (ex *exchange) open(groups [][]Resource, sides []Side) error {
	d := ex.dev
	ex.life = life.New(d.life, "interop: "+ex.name, ex.tearDown)
	if err := ex.setUp(groups, sides); err != nil {
		return errors.Join(d.observe(err), ex.life.Close())
	}
	return nil
}

func (ex *exchange) setUp(groups [][]Resource, sides []Side) error {
	ex.queue = life.NewQueue(ex.life, "interop: queue", ex.drainUntil, ex.drain)
	_, ordered := ex.order.(*inOrder)
	for index, side := range sides {
		st := &stage{index: index, side: side}
		st.defers = side == CUDA && ex.route == RouteQueue && ordered && slices.Contains(sides[index:], Vulkan)
		if side == CUDA && ex.route == RouteStream {
			stream, err := ex.dev.cuda.NewStream()
			if err != nil {
				return err
			}
			st.stream = ex.dev.wrapStream(ex.life, stream)
		}
		ex.stages = append(ex.stages, st)
	}
	for index := range groups {
		s := &slot{ex: ex, index: index, submitted: ex.dev.firstValue, completed: ex.dev.firstValue}
		ex.slots = append(ex.slots, s)
		if err := s.openTimelines(); err != nil {
			return err
		}
	}
	return ex.admit(groups)
}

// openOver is open for resources that kernels may still be using, or that another hand-over is
// just letting go.
func (ex *exchange) openOver(ctx context.Context, groups [][]Resource, sides []Side) error {
	all := slices.Concat(groups...)
	for _, r := range all {
		if _, err := r.shared().settledSlot(ctx); err != nil {
			return err
		}
	}
	if err := ex.open(groups, sides); err != nil {
		return err
	}
	for _, r := range all {
		if err := r.shared().life.Idle(ctx); err != nil {
			return errors.Join(ex.dev.observe(err), ex.close())
		}
	}
	return nil
}

// admit is the last step of setting up, as from then on closing a resource closes the exchange.
func (ex *exchange) admit(groups [][]Resource) error {
	ex.dev.launching.Lock() // so that every launch that found the resources free is already queued
	defer ex.dev.launching.Unlock()
	ex.dev.mu.Lock()
	defer ex.dev.mu.Unlock()
	for index, s := range ex.slots {
		for _, member := range groups[index] {
			switch r := member.shared(); {
			case r.dev != ex.dev:
				return errs.Invalid("interop: a resource belongs to another device")
			case r.closed || r.life.Closed():
				return fmt.Errorf("interop: %s is %w", r.name, ErrClosed)
			case r.slot != nil:
				return errs.Invalid("interop: %s is already in a hand-over, or is being copied", r.name)
			case r.life.Pinned():
				return errs.New(ErrTurn, "interop: a kernel on the queue route has %s, and has not been submitted yet", r.name)
			default:
				r.slot = s
			}
			s.members = append(s.members, member)
			switch member := member.(type) {
			case *Image:
				s.images = append(s.images, member)
			case *Buffer:
				s.buffers = append(s.buffers, member)
			}
		}
		s.slotBarriers = newSlotBarriers(s.members)
	}
	ex.dev.exchanges[ex] = struct{}{}
	if ex.dev.failure != nil {
		ex.shut(ex.dev.failure)
	}
	return nil
}

// shut gives no more turns after a failure, and fails the calls that are waiting for one.
func (ex *exchange) shut(reason error) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	if ex.peer != nil {
		_ = ex.peer.conn.Close() // which the other process takes for our death
	}
	ex.err = cmp.Or(ex.err, reason)
	ex.changed.wake()
}

// shutForClose is shut for an orderly end, in which the other process still gets its last frame.
func (ex *exchange) shutForClose() {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	ex.err = cmp.Or(ex.err, fmt.Errorf("interop: %s is %w", ex.name, ErrClosed))
	ex.changed.wake()
}

// close frees the exchange. If a Vulkan turn is open, its holder may be recording commands on the
// resources, so the freeing is left to the end of that turn.
func (ex *exchange) close() error {
	ex.shutForClose()
	ex.mu.Lock()
	ex.closeCalled = true
	recording := ex.recording()
	ex.mu.Unlock()
	if recording {
		return ex.drain()
	}
	return ex.life.Close()
}

func (ex *exchange) recording() bool {
	return slices.ContainsFunc(ex.slots, func(s *slot) bool { return s.holder != nil && s.holder.side == Vulkan })
}

// ending reports whether the exchange will let its resources go with no more help from the caller.
func (ex *exchange) ending() bool {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	return ex.temporary || ex.closeCalled && !ex.recording()
}

// drain waits for every submitted turn. A lost device has nothing left to wait for.
func (ex *exchange) drain() error { return ex.drainUntil(context.Background()) }

func (ex *exchange) drainUntil(ctx context.Context) (failures error) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	for _, s := range ex.slots {
		if err := s.await(ctx, s.submitted, noReason); !errors.Is(err, ErrDeviceLost) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// tearDown runs once no call is in progress and the streams have been waited for and closed.
func (ex *exchange) tearDown() error {
	ex.shutForClose()
	err := ex.drain()
	if ex.peer != nil {
		ex.peer.leave()
	}
	ex.mu.Lock()
	for _, s := range ex.slots {
		s.pending.cutBack(mark{})
		for _, own := range s.commands {
			err = errors.Join(err, own.Close())
		}
	}
	ex.mu.Unlock()
	var doomed []*resource
	ex.dev.mu.Lock()
	delete(ex.dev.exchanges, ex)
	for _, s := range ex.slots {
		for _, member := range s.members {
			r := member.shared()
			r.slot = nil
			if r.closed = r.closed || ex.ownsMembers; r.closed {
				doomed = append(doomed, r)
			}
		}
	}
	ex.dev.mu.Unlock()
	for _, s := range ex.slots {
		err = errors.Join(err, s.byCUDA.closeInCUDA(), s.byVulkan.closeInCUDA(), s.byCUDA.closeInVulkan(), s.byVulkan.closeInVulkan())
	}
	for _, r := range doomed {
		err = errors.Join(err, r.life.Close())
	}
	return err
}

// whileOpen calls f, which uses the drivers, and holds off the freeing of the exchange meanwhile.
func (ex *exchange) whileOpen(f func() error) error {
	if err := ex.life.Enter(); err != nil {
		return err
	}
	defer ex.life.Leave()
	return ex.dev.observe(f())
}
