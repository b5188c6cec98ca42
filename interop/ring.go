package interop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/vkcuda/vkcuda/internal/errs"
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
	// Stages lists the 2 to 8 turns that each frame goes through; nil means CUDA, then Vulkan.
	Stages []Side
	Mode   Mode
}

// A Ring is several hand-overs in rotation, so that one side can work ahead of the other. That
// also makes the GPU switch between the APIs less often, which is most of a frame's cost.
//
// Each stage may have a goroutine of its own, and holds one turn at a time. Begin blocks until
// the stage before has ended its turn, not until the GPU has run it; only the first stage waits
// for the GPU, when that is two laps behind.
type Ring struct{ ex *exchange }

// NewRing makes a ring and its resources, which it owns. It waits for one small submission to
// the Vulkan queue.
func (d *Device) NewRing(ctx context.Context, desc RingDesc) (*Ring, error) {
	desc.Depth = cmp.Or(desc.Depth, 3)
	desc.Images, desc.Buffers, desc.Stages = slices.Clone(desc.Images), slices.Clone(desc.Buffers), slices.Clone(desc.Stages)
	if len(desc.Stages) == 0 {
		desc.Stages = []Side{CUDA, Vulkan}
	}
	if err := d.checkRing(desc); err != nil {
		return nil, err
	}
	return build(ctx, d, func(keep func(Resource)) (*Ring, error) { return d.newRing(desc, keep) })
}

func (d *Device) checkRing(desc RingDesc) error {
	err := cmp.Or(
		errs.Range("interop: RingDesc.Depth", desc.Depth, 1, maxDepth),
		errs.Range("interop: the length of RingDesc.Stages", len(desc.Stages), 2, maxStages),
		errs.Range("interop: RingDesc.Mode", int(desc.Mode), int(InOrder), int(Latest)),
	)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(desc.Stages, func(side Side) bool { return side != CUDA && side != Vulkan }):
		return errs.Invalid("interop: RingDesc.Stages is %v; each must be CUDA or Vulkan", desc.Stages)
	case desc.Mode == Latest && (desc.Depth < 3 || len(desc.Stages) != 2):
		return errs.Invalid("interop: Latest needs a RingDesc.Depth of 3 or more and 2 Stages, not %d and %d", desc.Depth, len(desc.Stages))
	case len(desc.Images)+len(desc.Buffers) == 0:
		return errs.Invalid("interop: RingDesc has no Images and no Buffers")
	}
	for _, image := range desc.Images {
		err = errors.Join(err, d.checkImage(image))
	}
	for _, buffer := range desc.Buffers {
		err = errors.Join(err, d.checkBuffer(buffer))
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
	var o order = &inOrder{done: make([]uint64, len(desc.Stages))}
	if desc.Mode == Latest {
		o = &latest{frames: make([]frame, desc.Depth)}
	}
	ex := &exchange{dev: d, name: "ring", order: o, ownsMembers: true}
	return &Ring{ex}, ex.open(groups, desc.Stages)
}

// Depth returns the number of slots.
func (r *Ring) Depth() int { return len(r.ex.slots) }

// Image returns a slot's i-th image, for making views ahead of time, or nil if there is none.
func (r *Ring) Image(slot, i int) *Image { return turn{slot: element(r.ex.slots, slot)}.Image(i) }

// Buffer returns a slot's i-th buffer, or nil if there is none.
func (r *Ring) Buffer(slot, i int) *Buffer { return turn{slot: element(r.ex.slots, slot)}.Buffer(i) }

// BeginCUDA starts the next turn of the ring's one CUDA stage.
func (r *Ring) BeginCUDA(ctx context.Context) (CUDATurn, error) {
	index, err := r.onlyStage(CUDA)
	if err != nil {
		return CUDATurn{}, err
	}
	return r.Stage(index).BeginCUDA(ctx)
}

// BeginVulkan starts the next turn of the ring's one Vulkan stage, and records its first barriers
// in cmd, which must be recording and outside any render pass.
func (r *Ring) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	index, err := r.onlyStage(Vulkan)
	if err != nil {
		return VulkanTurn{}, err
	}
	return r.Stage(index).BeginVulkan(ctx, cmd)
}

func (r *Ring) onlyStage(side Side) (index int, err error) {
	count := 0
	for _, st := range r.ex.stages {
		if st.side == side {
			index = st.index
			count++
		}
	}
	if count != 1 {
		return 0, errs.Invalid("interop: the ring has %d %v stages; pick one with Ring.Stage", count, side)
	}
	return index, nil
}

// Close waits for the submitted turns and frees the ring and its resources. Blocked calls and
// open turns get [ErrClosed]; while a Vulkan turn is open, what it records on stays valid.
func (r *Ring) Close() error { return r.ex.close() }

// A Stage is one of a ring's stages, for rings in which a side has several. It owns nothing.
type Stage struct {
	ex    *exchange
	index int
}

// Stage returns the stage at an index of [RingDesc.Stages].
func (r *Ring) Stage(index int) Stage { return Stage{r.ex, index} }

// BeginCUDA is [Ring.BeginCUDA] for this stage.
func (s Stage) BeginCUDA(ctx context.Context) (CUDATurn, error) {
	st, err := s.of(CUDA)
	if err != nil {
		return CUDATurn{}, err
	}
	return s.ex.beginCUDA(ctx, st)
}

// BeginVulkan is [Ring.BeginVulkan] for this stage.
func (s Stage) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	st, err := s.of(Vulkan)
	if err != nil {
		return VulkanTurn{}, err
	}
	return s.ex.beginVulkan(ctx, st, cmd)
}

func (s Stage) of(side Side) (*stage, error) {
	if s.ex != nil {
		if st := element(s.ex.stages, s.index); st != nil && st.side == side {
			return st, nil
		}
	}
	return nil, errs.Invalid("interop: the ring has no %v stage at index %d", side, s.index)
}
