package interop

import (
	"context"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// A Source gives turns. It is a *[Handover], a *[Ring] or a [Stage].
type Source interface {
	BeginCUDA(ctx context.Context) (CUDATurn, error)
	BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error)
	next(Side) (*exchange, *stage, error)
}

var errNilSource = errs.Invalid("interop: the hand-over, ring or stage is nil")

// A Stage is one of a ring's stages, for rings in which a side has several. It owns nothing.
type Stage struct {
	ex    *exchange
	index int
}

// Stage returns the stage at an index of [RingDesc.Stages].
func (r *Ring) Stage(index int) Stage { return Stage{r.ex, index} }

// BeginCUDA is [Ring.BeginCUDA] for this stage.
func (s Stage) BeginCUDA(ctx context.Context) (CUDATurn, error) { return beginCUDA(ctx, s, nil) }

// BeginVulkan is [Ring.BeginVulkan] for this stage.
func (s Stage) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	return beginVulkan(ctx, s, nil, cmd)
}

// Sequence returns the sequence number of the last frame that the stage has passed on, or 0. A frame
// is waiting for a stage while the one before has passed a later one.
func (s Stage) Sequence() uint64 {
	if s.ex == nil || element(s.ex.stages, s.index) == nil {
		return 0
	}
	s.ex.mu.Lock()
	defer s.ex.mu.Unlock()
	return s.ex.order.last(s.index)
}

func (s Stage) next(side Side) (*exchange, *stage, error) {
	if s.ex != nil {
		if st := element(s.ex.stages, s.index); st != nil && st.side == side {
			return s.ex, st, nil
		}
	}
	return nil, nil, errs.Invalid("interop: the ring has no %v stage at index %d", side, s.index)
}
