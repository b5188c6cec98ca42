package interop

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
	"github.com/vkcuda/vkcuda/vk"
)

// pending are a slot's launches on the queue route that have not been submitted. They are kept as
// data, so that whichever Vulkan turn comes next can record them, and again if it is abandoned.
type pending struct {
	launches []launch
	args     []byte
	pinned   []*life.Node
	// guests are the resources in no hand-over that they use.
	guests []Resource

	begun   mark // where the present turn's part starts
	scratch barriers
}

type launch struct {
	function uintptr
	grid     cu.Grid
	from, to int // in args
}

// A mark is how far each of pending's lists reaches.
type mark struct{ launches, args, pinned, guests int }

func (p *pending) end() mark {
	return mark{len(p.launches), len(p.args), len(p.pinned), len(p.guests)}
}

// cutBack forgets all that came after a mark.
func (p *pending) cutBack(to mark) {
	if to.pinned > len(p.pinned) { // closing has already cut it further
		return
	}
	for _, node := range p.pinned[to.pinned:] {
		node.Unpin()
	}
	clear(p.pinned[to.pinned:])
	clear(p.guests[to.guests:])
	p.launches, p.args, p.pinned, p.guests = p.launches[:to.launches], p.args[:to.args], p.pinned[:to.pinned], p.guests[:to.guests]
}

func (p *pending) invite(guest Resource) {
	if !slices.Contains(p.guests, guest) {
		p.guests = append(p.guests, guest)
	}
}

// addLaunch checks a launch and appends it. If it fails, nothing is left of it.
func (t turn) addLaunch(k *Kernel, grid cu.Grid, args []any) error {
	p, before := &t.slot.pending, t.slot.pending.end()
	err := t.withArguments(k, RouteQueue, t.slot.ex.queue, args, func(packer *kernelarg.Packer) error {
		grid, err := innerCU.CheckGrid(k.cuda, grid)
		if shared := grid.SharedBytes + innerCU.SharedBytes(k.cuda); err == nil && shared > nvx.MaxSharedBytes {
			err = notInQueue("a block has %d bytes of shared memory, not %d", nvx.MaxSharedBytes, shared)
		}
		var function uintptr
		if err == nil {
			function, err = k.function()
		}
		if err != nil {
			return fmt.Errorf("kernel %s: %w", k.cuda.Name(), err)
		}
		for _, node := range packer.Held() {
			node.Pin()
		}
		p.pinned, p.args = append(p.pinned, packer.Held()...), append(p.args, packer.Bytes...)
		p.launches = append(p.launches, launch{function, grid, before.args, len(p.args)})
		return nil
	})
	if err != nil {
		p.cutBack(before)
	}
	return err
}

// recordLaunches records pending launches, from one on, between taking and returning their guests.
// The members must be Vulkan's and in the general layout.
func (s *slot) recordLaunches(via *vk.Device, cmd vk.CommandBufferHandle, first int) error {
	p := &s.pending
	err := p.scratch.set(p.guests, vk.OwnershipAcquire, general, general).record(via, cmd)
	for i, l := range p.launches[first:] {
		if i > 0 {
			err = cmp.Or(err, via.Barrier(cmd, betweenKernels))
		}
		s.ex.dev.queueRoute.Launch(cmd, l.function, l.grid, p.args[l.from:l.to])
	}
	return cmp.Or(err, p.scratch.set(p.guests, vk.OwnershipRelease, general, general).record(via, cmd))
}

// begin records the start of a Vulkan turn.
func (s *slot) begin(via *vk.Device, cmd vk.CommandBufferHandle) error {
	if len(s.pending.launches) == 0 {
		return s.acquire.record(via, cmd)
	}
	return s.beginGeneral(via, cmd, s.afterKernels)
}

// beginGeneral acquires the members in the general layout. If launches are pending, it records them,
// and then a barrier.
func (s *slot) beginGeneral(via *vk.Device, cmd vk.CommandBufferHandle, then vk.Barrier) error {
	if len(s.pending.launches) == 0 {
		return s.acquireGeneral.record(via, cmd)
	}
	if err := s.ex.dev.checkQueueRoute(via); err != nil {
		return err
	}
	return cmp.Or(s.acquireGeneral.record(via, cmd), s.recordLaunches(via, cmd, 0), via.Barrier(cmd, then))
}

// Launch records a kernel into cmd on the queue route, with barriers before and after it. cmd is the
// turn's command buffer or a later one of the same submission, outside any render pass. Bind your
// compute pipeline again afterwards. The arguments are as in [CUDATurn.Launch]. If it fails,
// nothing has been recorded.
func (t VulkanTurn) Launch(cmd vk.CommandBufferHandle, k *Kernel, grid cu.Grid, args ...any) error {
	if cmd == 0 {
		return errNullCommands
	}
	return t.during(func() error {
		s := t.slot
		if err := s.ex.dev.checkQueueRoute(t.via); err != nil {
			return err
		}
		if err := t.addLaunch(k, grid, args); err != nil {
			return err
		}
		return cmp.Or(t.via.Barrier(cmd, s.beforeKernels), s.recordLaunches(t.via, cmd, len(s.pending.launches)-1), t.via.Barrier(cmd, s.afterKernels))
	})
}

// endInQueue finishes a CUDA turn on the queue route. failure is why it cannot go on, if so.
func (t turn) endInQueue(how ending, failure error) error {
	switch {
	case failure != nil || how != endPassed:
		how = endDropped
	// Guests go at once, so that their owner can read or close them, unless that would overtake a frame.
	case t.stage.defers && (len(t.slot.pending.guests) == 0 || t.slot.ex.unsentBefore(t.sequence) != nil):
		how = endDeferred
	default:
		left := false
		failure = t.slot.ex.whileOpen(func() error {
			if err := t.submitPending(); err != nil {
				return err
			}
			left = true
			t.leave(endPassed)
			return nil
		})
		if left {
			return nil
		}
		how = endDropped
	}
	t.leave(how)
	return failure
}

// ownCommands is a command buffer of a slot's, which is free once the GPU has reached value.
type ownCommands struct {
	*vk.CommandBuffer
	value uint64
}

func (t turn) submitPending() error {
	s, via := t.slot, t.slot.ex.dev.vulkan
	own, err := s.freeCommands()
	if err != nil {
		return err
	}
	cmd := own.Handle()
	if err := own.Begin(); err != nil {
		return err
	}
	err = cmp.Or(s.acquireGeneral.record(via, cmd), s.recordLaunches(via, cmd, 0), via.Barrier(cmd, betweenKernels), s.releaseGeneral.record(via, cmd), own.End())
	if err != nil {
		return err
	}
	err = via.Submit(vk.Submission{
		Waits: []vk.Point{t.after.vulkan.At(t.value - 1)}, Commands: []vk.CommandBufferHandle{cmd}, Signals: []vk.Point{s.byVulkan.vulkan.At(t.value)},
	})
	if err == nil {
		own.value, s.lastVia = t.value, via
	}
	return err
}

// freeCommands makes another only if all are in use, which the ring's limit on its backlog bounds.
func (s *slot) freeCommands() (*ownCommands, error) {
	s.ex.mu.Lock()
	defer s.ex.mu.Unlock()
	for i := range s.commands {
		if free, err := s.reached(s.commands[i].value); free || err != nil {
			return &s.commands[i], err
		}
	}
	made, err := s.ex.dev.vulkan.NewCommandBuffer()
	if err != nil {
		return nil, err
	}
	s.commands = append(s.commands, ownCommands{CommandBuffer: made})
	return &s.commands[len(s.commands)-1], nil
}

// unsentBefore returns a slot that holds the kernels of an earlier frame, or nil.
func (ex *exchange) unsentBefore(sequence uint64) *slot {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	for _, s := range ex.slots {
		if s.unsent != 0 && s.unsent < sequence {
			return s
		}
	}
	return nil
}

// claimOutOfOrder opens a Vulkan turn outside the ring's order. As that takes the slot's pending
// kernels to the queue, those of earlier frames go first.
func (s *slot) claimOutOfOrder(ctx context.Context) (VulkanTurn, error) {
	for {
		claimed, err := s.ex.claim(ctx, &stage{side: Vulkan, only: s})
		if err != nil {
			return VulkanTurn{}, err
		}
		turn, earlier := VulkanTurn{claimed, s.ex.dev.vulkan}, s.ex.unsentBefore(s.unsent)
		if earlier == nil {
			return turn, nil
		}
		turn.Abandon()
		if err := earlier.flush(ctx); err != nil {
			return VulkanTurn{}, err
		}
	}
}

// flush submits the pending launches in a turn of its own, and waits for them.
func (s *slot) flush(ctx context.Context) error {
	nothing := func(vk.CommandBufferHandle) error { return nil }
	return s.ex.dev.runJob(ctx, func(j *job) error { return j.submitCopy(ctx, s, nothing) }, s.ex.dev.confirm)
}
