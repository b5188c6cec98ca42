package interop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/life"
	"github.com/vkcuda/vkcuda/vk"
)

// An exchange is the machinery of a Handover or a Ring: slots, the stages that take turns on
// them, and an order that says which slot a stage gets next.
type exchange struct {
	dev    *Device
	life   *life.Node
	name   string
	slots  []*slot
	stages []*stage
	// ownsMembers says that the resources are closed with the exchange.
	ownsMembers bool
	// temporary says that it was made for one transfer, which will close it.
	temporary bool

	mu          sync.Mutex // also guards the changing fields of slots, stages and the order
	order       order
	changed     waiters
	err         error // why no more turns are given
	closeCalled bool
}

// A stage is one party that takes turns.
type stage struct {
	index  int
	side   Side
	stream *cu.Stream // for CUDA
	queue  *life.Node // the stream, as something that a kernel argument's Close waits for
	only   *slot      // for a transfer, which stands outside the order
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
	for index, side := range sides {
		st := &stage{index: index, side: side}
		if side == CUDA {
			var err error
			if st.stream, err = ex.dev.cuda.NewStream(); err != nil {
				return err
			}
			st.queue = life.NewQueue(ex.life, "interop: stream", st.stream.Wait, st.stream.Close)
		}
		ex.stages = append(ex.stages, st)
	}
	for index := range groups {
		s := &slot{ex: ex, index: index, submitted: ex.dev.firstValue, completed: ex.dev.firstValue}
		ex.slots = append(ex.slots, s)
		if err := s.shareTimeline(); err != nil {
			return err
		}
	}
	return ex.admit(groups)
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
		layout := func(img *Image) vk.Layout { return img.desc.Layout }
		s.acquire, s.release = barrierFor(s.members, vk.Acquire, layout), barrierFor(s.members, vk.Release, layout)
	}
	ex.dev.exchanges[ex] = struct{}{}
	if ex.dev.failure != nil {
		ex.shut(ex.dev.failure)
	}
	return nil
}

func (ex *exchange) errClosed() error { return fmt.Errorf("interop: %s is %w", ex.name, ErrClosed) }

// shut gives no more turns, and fails the calls that are waiting for one.
func (ex *exchange) shut(reason error) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	ex.err = cmp.Or(ex.err, reason)
	ex.changed.wake()
}

// close frees the exchange. If a Vulkan turn is open, its holder may be recording commands on the
// resources, so the freeing is left to the end of that turn.
func (ex *exchange) close() error {
	ex.shut(ex.errClosed())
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
func (ex *exchange) drain() (failures error) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	for _, s := range ex.slots {
		if err := s.await(context.Background(), s.submitted, noReason); !errors.Is(err, ErrDeviceLost) {
			failures = errors.Join(failures, err)
		}
	}
	return failures
}

// tearDown runs once no call is in progress and the streams have been waited for and closed.
func (ex *exchange) tearDown() error {
	ex.shut(ex.errClosed())
	err := ex.drain()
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
		if s.semaphore != nil {
			err = errors.Join(err, s.semaphore.Close())
		}
		if s.timeline != nil {
			err = errors.Join(err, s.timeline.Close())
		}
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
