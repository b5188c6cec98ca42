package interop

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/interop/internal/turns"
)

// An exchange is the machinery behind a Handover or a Ring. It joins three parts: a state machine that
// decides whose turn it is, slots that hold the resources and semaphores, and a route that takes the
// work of CUDA turns to the GPU. Package turns lists the invariants of the state machine.
//
// Locks are taken in one order: Device.mu, then exchange.mu, then the lock inside a life.Node. None of
// them is held during a call that can block, and Device.mu is never held during a driver call.
type exchange struct {
	dev   *Device
	life  *life.Node
	name  string
	sides []Side
	slots []*slot
	route route
	// submissions stands for the exchange's work in Vulkan queues. Closing an argument of a kernel
	// that ran there waits for it.
	submissions *life.Node
	// ownsMembers says that the resources are closed with the exchange.
	ownsMembers bool

	// mu guards the fields below, and the fields of each slot that say so.
	mu      sync.Mutex
	machine *turns.Machine
	// changed is woken whenever a turn finishes, the peer speaks or the machine is stopped.
	changed waiters
	// stopped is closed when the machine is stopped.
	stopped     chan struct{}
	closeCalled bool
	// peer is the other process, if the hand-over is shared with one.
	peer *peer
}

// exchangeDesc describes an exchange.
type exchangeDesc struct {
	name  string
	order turns.Order
	route Route
	sides []Side
	// groups has the resources of each slot.
	groups      [][]Resource
	ownsMembers bool
}

// newExchange makes an exchange of resources that nothing else is using. The device must have been entered.
func (d *Device) newExchange(desc exchangeDesc) (*exchange, error) {
	ex := &exchange{
		dev: d, name: desc.name, sides: desc.sides, ownsMembers: desc.ownsMembers, stopped: make(chan struct{}),
	}
	ex.route = desc.route.forExchange(ex, len(desc.groups))
	ex.machine = turns.New(turns.Config{
		Order: desc.order, Slots: len(desc.groups), Stages: ex.describeStages(desc.order),
		FirstValue: d.firstValue, Reached: ex.reached,
	})
	for index := range desc.groups {
		ex.slots = append(ex.slots, &slot{ex: ex, index: index})
	}
	ex.life = life.New(d.life, "interop: "+ex.name, ex.tearDown)
	ex.submissions = life.NewQueue(ex.life, "interop: queue", ex.drain, func() error {
		return ex.drain(context.Background())
	})
	err := ex.route.open()
	if err == nil {
		// This comes last, because from then on closing a resource closes the exchange.
		err = ex.admit(desc.groups)
	}
	if err != nil {
		return nil, errors.Join(d.observe(err), ex.life.Close())
	}
	return ex, nil
}

// newExchangeOver is newExchange for the caller's resources, which kernels or a copy may still be using.
func (d *Device) newExchangeOver(ctx context.Context, desc exchangeDesc) (*exchange, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	resources := slices.Concat(desc.groups...)
	member, err := d.reserve(ctx, resources)
	if err != nil {
		return nil, err
	}
	if member != nil {
		return nil, member.errInHandover()
	}
	defer d.unreserve(resources)
	return d.newExchange(desc)
}

func (ex *exchange) describeStages(order turns.Order) []turns.Stage {
	stages := make([]turns.Stage, len(ex.sides))
	for index, side := range ex.sides {
		if side == CUDA {
			vulkanFollows := order == turns.InOrder && slices.Contains(ex.sides[index:], Vulkan)
			stages[index] = ex.route.describeStage(vulkanFollows)
		}
	}
	return stages
}

// whileOpen calls f, which uses the drivers, and holds off the freeing of the exchange meanwhile.
func (ex *exchange) whileOpen(f func() error) error {
	if err := ex.life.Enter(); err != nil {
		return err
	}
	defer ex.life.Leave()
	return ex.dev.observe(f())
}
