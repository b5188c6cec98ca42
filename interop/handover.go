package interop

import (
	"context"
	"slices"

	"github.com/vkcuda/vkcuda/vk"
)

// A Handover is a set of resources that change hands together. Turns come in any order, the same
// side twice included, and each waits on the GPU for the one before.
//
// Begin blocks while the other side has a turn open, and while the GPU is more than three turns
// behind. If its own side has a turn open, it fails with [ErrTurn].
type Handover struct{ ex *exchange }

// NewHandover groups resources that are in no other hand-over. It waits for kernels that are
// still using them. They stay the caller's to close.
func (d *Device) NewHandover(ctx context.Context, resources ...Resource) (*Handover, error) {
	resources, err := checkResources(resources)
	if err != nil {
		return nil, err
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	ex := d.newHandover()
	if err := ex.openOver(ctx, [][]Resource{resources}, handoverSides); err != nil {
		return nil, err
	}
	return &Handover{ex}, nil
}

var handoverSides = []Side{CUDA, Vulkan}

func (d *Device) newHandover() *exchange {
	return &exchange{dev: d, name: "hand-over", order: anyOrder{}}
}

func (h *Handover) next(side Side) (*exchange, *stage, error) {
	if h == nil {
		return nil, nil, errNilSource
	}
	return h.ex, h.ex.stages[slices.Index(handoverSides, side)], nil
}

// Image returns the hand-over's i-th image, counted from 0, or nil if there is none.
func (h *Handover) Image(i int) *Image { return element(h.ex.slots[0].images, i) }

// Buffer returns the hand-over's i-th buffer, counted from 0, or nil if there is none.
func (h *Handover) Buffer(i int) *Buffer { return element(h.ex.slots[0].buffers, i) }

// BeginCUDA starts a turn of CUDA's.
func (h *Handover) BeginCUDA(ctx context.Context) (CUDATurn, error) {
	return beginCUDA(ctx, h, nil)
}

// BeginVulkan starts a turn of Vulkan's, and records its first barriers in cmd, which must be
// recording and outside any render pass.
func (h *Handover) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	return beginVulkan(ctx, h, nil, cmd)
}

// Close waits for the submitted turns. The resources are then in no hand-over. Blocked calls and
// open turns get [ErrClosed]; while a Vulkan turn is open, what it records on stays valid.
//
// If another process has the hand-over just then, it keeps it, and can go on writing the memory.
func (h *Handover) Close() error { return h.ex.close() }
