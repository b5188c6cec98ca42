package interop

import (
	"context"
	"slices"

	"github.com/vkcuda/vkcuda/interop/internal/turns"
	"github.com/vkcuda/vkcuda/vk"
)

// A Handover is a set of resources that change hands together. Turns come in any order, the same
// side twice included, and each waits on the GPU for the one before.
//
// Beginning a turn blocks while the other side has a turn open, and while the GPU is more than three
// turns behind. If the same side already has a turn open, it fails with [ErrTurn].
type Handover struct{ ex *exchange }

// NewHandover groups resources that are in no other hand-over. It waits for kernels that are
// still using them. The caller still closes the resources.
func (d *Device) NewHandover(ctx context.Context, resources ...Resource) (*Handover, error) {
	resources, err := checkResources(resources)
	if err != nil {
		return nil, err
	}
	ex, err := d.newExchangeOver(ctx, describeHandover(resources))
	if err != nil {
		return nil, err
	}
	return &Handover{ex}, nil
}

func describeHandover(members []Resource) exchangeDesc {
	return exchangeDesc{
		name: "hand-over", order: turns.AnyOrder, sides: []Side{CUDA, Vulkan}, groups: [][]Resource{members},
	}
}

func (h *Handover) stageOf(side Side) (*exchange, int, error) {
	if h == nil {
		return nil, 0, errNilSource
	}
	return h.ex, slices.Index(h.ex.sides, side), nil
}

// Image returns the hand-over's i-th image, counted from 0, or nil if there is none.
func (h *Handover) Image(i int) *Image { return element(h.ex.slots[0].images, i) }

// Buffer returns the hand-over's i-th buffer, counted from 0, or nil if there is none.
func (h *Handover) Buffer(i int) *Buffer { return element(h.ex.slots[0].buffers, i) }

// BeginCUDA begins a CUDA turn.
func (h *Handover) BeginCUDA(ctx context.Context) (CUDATurn, error) {
	return beginCUDA(ctx, h, nil)
}

// BeginVulkan begins a Vulkan turn, and records its first barriers in cmd, which must be
// recording and outside any render pass.
func (h *Handover) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	return beginVulkan(ctx, h, nil, cmd)
}

// Close waits for the submitted turns. The resources are then in no hand-over. Blocked calls and open
// turns get [ErrClosed]. While a Vulkan turn is open, the resources that it records on stay valid.
//
// If another process has the hand-over at that moment, that process keeps it, and can go on writing the memory.
func (h *Handover) Close() error { return h.ex.close() }
