package interop

import (
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/internal/errs"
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
	if len(resources) == 0 {
		return nil, errs.Invalid("interop: a hand-over needs at least one resource")
	}
	for _, r := range resources {
		switch r.(type) {
		case *Image, *Buffer:
			if r.shared() == nil {
				return nil, errs.Invalid("interop: a resource is nil")
			}
		default:
			return nil, errs.Invalid("interop: a resource must be an *Image or a *Buffer, not %T", r)
		}
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	for _, r := range resources {
		if _, err := r.shared().settledSlot(ctx); err != nil {
			return nil, err
		}
	}
	ex, err := d.newHandover(ctx, resources, false)
	if err != nil {
		return nil, err
	}
	return &Handover{ex}, nil
}

func (d *Device) newHandover(ctx context.Context, resources []Resource, temporary bool) (*exchange, error) {
	ex := &exchange{dev: d, name: "hand-over", order: anyOrder{}, temporary: temporary}
	if err := ex.open([][]Resource{resources}, []Side{CUDA, Vulkan}); err != nil {
		return nil, err
	}
	for _, r := range resources {
		if err := r.shared().life.Idle(ctx); err != nil {
			return nil, errors.Join(d.observe(err), ex.close())
		}
	}
	return ex, nil
}

// BeginCUDA starts a turn of CUDA's.
func (h *Handover) BeginCUDA(ctx context.Context) (CUDATurn, error) {
	return h.ex.beginCUDA(ctx, h.ex.stages[0])
}

// BeginVulkan starts a turn of Vulkan's, and records its first barriers in cmd, which must be
// recording and outside any render pass.
func (h *Handover) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	return h.ex.beginVulkan(ctx, h.ex.stages[1], cmd)
}

// Close waits for the submitted turns. The resources are then in no hand-over. Blocked calls and
// open turns get [ErrClosed]; while a Vulkan turn is open, what it records on stays valid.
func (h *Handover) Close() error { return h.ex.close() }
