package interop

import (
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// A copier records the copy between a resource and a staging buffer.
type copier func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error

// transfer stages upload, runs the copy in a Vulkan turn, and returns the first readSize staged bytes.
func transfer(ctx context.Context, r Resource, upload []byte, readSize int, record copier) (read []byte, err error) {
	d := r.shared().dev
	switch shared := r.shared(); {
	case readSize > 0 && shared.unreadable:
		return nil, shared.errUnreadable()
	case readSize == 0 && shared.unwritable:
		return nil, errs.Invalid("interop: %s cannot be written through Vulkan, as its Usage lacks TransferDst", shared.name)
	}
	var staging *vk.Buffer
	err = d.runJob(ctx, func(j *job) (err error) {
		if staging, err = d.vulkan.NewBuffer(vk.BufferDesc{Size: max(len(upload), readSize), Memory: vk.MemoryHost}); err != nil {
			return err
		}
		j.tools = append(j.tools, staging.Close)
		copy(staging.Bytes(), upload)
		s, err := j.slotOf(ctx, r)
		if err != nil {
			return err
		}
		return j.submitCopy(ctx, s, func(cmd vk.CommandBufferHandle) error { return record(cmd, vk.BufferOffset{Buffer: staging.Handle()}) })
	}, func() error {
		read = append(read, staging.Bytes()[:readSize]...)
		return d.confirm()
	})
	if err != nil {
		return nil, err
	}
	return read, nil
}

func (r *resource) errUnreadable() error {
	return errs.Invalid("interop: %s cannot be read through Vulkan, as its Usage lacks TransferSrc", r.name)
}

// slotOf returns the resource's hand-over, or one made for the job.
func (j *job) slotOf(ctx context.Context, r Resource) (*slot, error) {
	shared := r.shared()
	select {
	case shared.placing <- struct{}{}:
		defer func() { <-shared.placing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s, err := shared.settledSlot(ctx); s != nil || err != nil {
		return s, err
	}
	ex := j.dev.newHandover()
	ex.temporary, ex.route = true, RouteQueue // which needs nothing of CUDA's
	if err := ex.openOver(ctx, [][]Resource{{r}}, handoverSides); err != nil {
		return nil, err
	}
	j.tools = append(j.tools, ex.close)
	return ex.slots[0], nil
}

// submitCopy takes a Vulkan turn outside the ring's order.
func (j *job) submitCopy(ctx context.Context, s *slot, record func(vk.CommandBufferHandle) error) error {
	cmd, err := j.beginCommands()
	if err != nil {
		return err
	}
	turn, err := s.claimOutOfOrder(ctx)
	if err != nil {
		return err
	}
	d := j.dev
	defer turn.Abandon()
	err = s.ex.whileOpen(func() error {
		return errors.Join(
			s.beginGeneral(d.vulkan, cmd.Handle(), betweenKernels),
			record(cmd.Handle()),
			d.vulkan.Barrier(cmd.Handle(), vk.Barrier{}),
			turn.release(cmd.Handle(), s.releaseGeneral),
			cmd.End(),
		)
	})
	if err != nil {
		return err
	}
	j.timeline, j.value = s.byVulkan.vulkan, turn.value
	return d.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd.Handle()}}, turn)
}
