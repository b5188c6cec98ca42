package interop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// A Side is one of the two APIs.
type Side int

// The sides.
const (
	CUDA Side = iota + 1
	Vulkan
)

// String returns the API's name.
func (s Side) String() string {
	switch s {
	case CUDA:
		return "CUDA"
	case Vulkan:
		return "Vulkan"
	}
	return fmt.Sprintf("Side(%d)", int(s))
}

// Mode says what a ring does when its stages run at different speeds.
type Mode int

const (
	// InOrder sends every frame through every stage, once. The slowest stage holds back the rest.
	InOrder Mode = iota
	// Latest has two stages, and neither waits for the other. The second gets the newest frame
	// that the GPU has finished, which may be the same one again, or [ErrNoFrame] before the first.
	Latest
)

// The limits of a ring.
const (
	maxDepth  = 64
	maxStages = 8
)

// RingDesc describes a ring.
type RingDesc struct {
	// Depth is the number of slots, up to 64; 0 means 3. [Latest] needs at least 3.
	Depth int
	// Images and Buffers describe the resources that each slot has.
	Images  []ImageDesc
	Buffers []BufferDesc
	// Slots gives each slot's resources in place of Depth, Images and Buffers. They must be in no
	// other hand-over, and stay the caller's to close.
	Slots [][]Resource
	// Stages lists the 2 to 8 turns that each frame goes through; nil means CUDA, then Vulkan.
	Stages []Side
	Mode   Mode
	// Route is where its CUDA turns' kernels run. [RouteQueue] adds the usages that it needs to
	// Images and Buffers.
	Route Route
}

// A Ring is several hand-overs in rotation, so that one side can work ahead of the other. That
// also makes the GPU switch between the APIs less often, which is most of a frame's cost.
//
// Each stage may have a goroutine of its own, and holds one turn at a time. Begin blocks until
// the stage before has ended its turn, not until the GPU has run it; only the first stage waits
// for the GPU, when that is two laps behind.
type Ring struct{ ex *exchange }

// NewRing makes a ring. It owns the resources that it makes, and for those it waits for one small
// submission to the Vulkan queue.
func (d *Device) NewRing(ctx context.Context, desc RingDesc) (*Ring, error) {
	desc.Depth = cmp.Or(desc.Depth, len(desc.Slots), 3)
	desc.Images, desc.Buffers, desc.Stages = slices.Clone(desc.Images), slices.Clone(desc.Buffers), slices.Clone(desc.Stages)
	if len(desc.Stages) == 0 {
		desc.Stages = []Side{CUDA, Vulkan}
	}
	if desc.Route == RouteQueue {
		if err := d.adaptToQueue(desc); err != nil {
			return nil, err
		}
	}
	if err := d.checkRing(desc); err != nil {
		return nil, err
	}
	if len(desc.Slots) > 0 {
		return d.ringOver(ctx, desc)
	}
	return build(ctx, d, func(keep func(Resource)) (*Ring, error) { return d.newRing(desc, keep) })
}

func (d *Device) checkRing(desc RingDesc) error {
	err := cmp.Or(
		errs.Range("interop: RingDesc.Depth", desc.Depth, 1, maxDepth),
		errs.Range("interop: the length of RingDesc.Stages", len(desc.Stages), 2, maxStages),
		errs.Range("interop: RingDesc.Mode", int(desc.Mode), int(InOrder), int(Latest)),
		errs.Range("interop: RingDesc.Route", int(desc.Route), int(RouteStream), int(RouteQueue)),
	)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(desc.Stages, func(side Side) bool { return side != CUDA && side != Vulkan }):
		return errs.Invalid("interop: RingDesc.Stages is %v; each must be CUDA or Vulkan", desc.Stages)
	case desc.Mode == Latest && (desc.Depth < 3 || len(desc.Stages) != 2):
		return errs.Invalid("interop: Latest needs a RingDesc.Depth of 3 or more and 2 Stages, not %d and %d", desc.Depth, len(desc.Stages))
	case len(desc.Slots) > 0 && (desc.Depth != len(desc.Slots) || len(desc.Images)+len(desc.Buffers) > 0):
		return errs.Invalid("interop: with RingDesc.Slots, leave out Depth, Images and Buffers")
	case len(desc.Images)+len(desc.Buffers)+len(desc.Slots) == 0:
		return errs.Invalid("interop: RingDesc has no Images, no Buffers and no Slots")
	}
	for _, image := range desc.Images {
		err = errors.Join(err, d.CheckImage(image))
	}
	for _, buffer := range desc.Buffers {
		err = errors.Join(err, d.CheckBuffer(buffer))
	}
	return err
}

func (d *Device) newRing(desc RingDesc, keep func(Resource)) (*Ring, error) {
	groups := make([][]Resource, desc.Depth)
	for i := range groups {
		add := func(r Resource) {
			groups[i] = append(groups[i], r)
			keep(r)
		}
		for _, image := range desc.Images {
			if _, err := d.newImage(image, add); err != nil {
				return nil, err
			}
		}
		for _, buffer := range desc.Buffers {
			if _, err := d.newBuffer(buffer, add); err != nil {
				return nil, err
			}
		}
	}
	ex := desc.exchange(d)
	ex.ownsMembers = true
	return &Ring{ex}, ex.open(groups, desc.Stages)
}

func (d *Device) ringOver(ctx context.Context, desc RingDesc) (_ *Ring, err error) {
	groups := make([][]Resource, len(desc.Slots))
	for i, resources := range desc.Slots {
		if groups[i], err = checkResources(resources); err != nil {
			return nil, fmt.Errorf("%w (RingDesc.Slots[%d])", err, i)
		}
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	ex := desc.exchange(d)
	if err := ex.openOver(ctx, groups, desc.Stages); err != nil {
		return nil, err
	}
	return &Ring{ex}, nil
}

func (desc RingDesc) exchange(d *Device) *exchange {
	if desc.Mode == Latest {
		return &exchange{dev: d, name: "ring", route: desc.Route, order: &latest{frames: make([]frame, desc.Depth)}}
	}
	return &exchange{dev: d, name: "ring", route: desc.Route, order: &inOrder{done: make([]uint64, len(desc.Stages))}}
}

// Depth returns the number of slots.
func (r *Ring) Depth() int { return len(r.ex.slots) }

// Image returns a slot's i-th image, for making views ahead of time, or nil if there is none.
func (r *Ring) Image(slot, i int) *Image { return turn{slot: element(r.ex.slots, slot)}.Image(i) }

// Buffer returns a slot's i-th buffer, or nil if there is none.
func (r *Ring) Buffer(slot, i int) *Buffer { return turn{slot: element(r.ex.slots, slot)}.Buffer(i) }

// BeginCUDA starts the next turn of the ring's one CUDA stage.
func (r *Ring) BeginCUDA(ctx context.Context) (CUDATurn, error) {
	return beginCUDA(ctx, r, nil)
}

// BeginVulkan starts the next turn of the ring's one Vulkan stage, and records its first barriers
// in cmd, which must be recording and outside any render pass. On the queue route it records the
// frame's kernels too, so bind your compute pipeline afterwards.
func (r *Ring) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	return beginVulkan(ctx, r, nil, cmd)
}

func (r *Ring) next(side Side) (*exchange, *stage, error) {
	if r == nil {
		return nil, nil, errNilSource
	}
	count, index := 0, 0
	for _, st := range r.ex.stages {
		if st.side == side {
			index = st.index
			count++
		}
	}
	if count != 1 {
		return nil, nil, errs.Invalid("interop: the ring has %d %v stages; pick one with Ring.Stage", count, side)
	}
	return r.ex, r.ex.stages[index], nil
}

// Close waits for the submitted turns and frees the ring and the resources that it made. Blocked
// calls and open turns get [ErrClosed]; while a Vulkan turn is open, what it records on
// stays valid. On the queue route, kernels that no Vulkan turn has taken never run.
func (r *Ring) Close() error { return r.ex.close() }
