package interop

import (
	"context"
	"errors"
	"slices"

	"github.com/vkcuda/vkcuda/vk"
)

// A copier records the copy between a resource and a staging buffer.
type copier func(cmd vk.CommandBufferHandle, staging vk.BufferOffset) error

// transfer stages upload, runs the copy in a Vulkan turn, and returns the first readSize staged bytes.
func transfer(ctx context.Context, r Resource, upload []byte, readSize int, record copier) ([]byte, error) {
	d := r.shared().dev
	if ctx.Done() != nil {
		upload = slices.Clone(upload) // the work may outlive this call
	}
	return detach(ctx, d, func() ([]byte, error) {
		staging, err := d.vulkan.NewBuffer(vk.BufferDesc{Size: max(len(upload), readSize), Memory: vk.MemoryHost})
		if err != nil {
			return nil, d.observe(err)
		}
		defer staging.Close()
		copy(staging.Bytes(), upload)
		err = withSlot(ctx, r, func(s *slot) error {
			return s.runCopy(ctx, func(cmd vk.CommandBufferHandle) error { return record(cmd, vk.BufferOffset{Buffer: staging.Handle()}) })
		})
		if err != nil {
			return nil, d.observe(err)
		}
		return append([]byte(nil), staging.Bytes()[:readSize]...), nil
	}, func([]byte) {})
}

// withSlot calls f with the resource's hand-over, or with one made for the occasion.
func withSlot(ctx context.Context, r Resource, f func(*slot) error) error {
	shared := r.shared()
	select {
	case shared.transferring <- struct{}{}:
		defer func() { <-shared.transferring }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if s := shared.currentSlot(); s != nil {
		return f(s)
	}
	h, err := shared.dev.NewHandover(ctx, r)
	if err != nil {
		return err
	}
	return errors.Join(f(h.ex.slots[0]), h.Close())
}

// runCopy takes a Vulkan turn outside the ring's order, and waits for it to finish.
func (s *slot) runCopy(ctx context.Context, record func(vk.CommandBufferHandle) error) error {
	d := s.ex.dev
	cmd, err := d.vulkan.NewCommandBuffer()
	if err != nil {
		return err
	}
	defer cmd.Close()
	if err := cmd.Begin(); err != nil {
		return err
	}
	general := func(*Image) vk.Layout { return vk.LayoutGeneral }
	st := &stage{side: Vulkan, only: s}
	claimed, err := s.ex.claim(ctx, st)
	if err != nil {
		return err
	}
	turn := VulkanTurn{claimed}
	defer turn.Abandon()
	err = s.ex.whileOpen(func() error {
		return errors.Join(
			d.vulkan.Barrier(cmd.Handle(), barrierFor(s.members, vk.Acquire, general)),
			record(cmd.Handle()),
			d.vulkan.Barrier(cmd.Handle(), vk.Barrier{}),
			turn.release(cmd.Handle(), barrierFor(s.members, vk.Release, general)),
			cmd.End(),
		)
	})
	if err != nil {
		return err
	}
	if err := d.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd.Handle()}}, turn); err != nil {
		return err
	}
	if err := finish(s.timeline, turn.value); err != nil {
		return err
	}
	s.ex.probeCUDA() // the copy also finishes after a kernel before it has crashed
	return d.failed()
}
