package interop

import (
	"cmp"
	"context"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// A VulkanTurn is Vulkan's hold on a hand-over's resources. Record commands, call Release, end
// the command buffer, and finish with [Device.Submit], Submitted or Abandon.
type VulkanTurn struct {
	turn
	via *vk.Device // whose queue family it is recorded for
}

var errNullCommands = errs.Invalid("interop: the command buffer is null")

// beginVulkan starts a turn for a queue of the caller's or, if that is nil, for the device's.
func beginVulkan(ctx context.Context, from Source, queue *Queue, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	ex, st, err := from.next(Vulkan)
	if err != nil {
		return VulkanTurn{}, err
	}
	via := ex.dev.vulkan
	switch {
	case cmd == 0:
		return VulkanTurn{}, errNullCommands
	case queue != nil && queue.dev != ex.dev:
		return VulkanTurn{}, errs.Invalid("interop: the queue belongs to another device")
	case queue != nil:
		via = queue.via
	}
	t, err := ex.claim(ctx, st)
	if err != nil {
		return VulkanTurn{}, err
	}
	if err := ex.whileOpen(func() error { return t.slot.begin(via, cmd) }); err != nil {
		t.leave(endDropped)
		return VulkanTurn{}, err
	}
	return VulkanTurn{t, via}, nil
}

// Release records the barriers that give the resources back, outside any render pass. cmd is the
// command buffer that the turn began in, or a later one of the same submission.
func (t VulkanTurn) Release(cmd vk.CommandBufferHandle) error {
	if t.slot == nil {
		return errNoTurn
	}
	return t.release(cmd, t.slot.release)
}

func (t VulkanTurn) release(cmd vk.CommandBufferHandle, release *barriers) error {
	if cmd == 0 {
		return errNullCommands
	}
	was, err := t.advance(phaseReleased)
	if err != nil {
		return err
	}
	if was == phaseReleased {
		return errReleased
	}
	return t.slot.ex.whileOpen(func() error { return release.record(t.via, cmd) })
}

// Abandon ends a turn whose commands will never be submitted, as when the swapchain is out of
// date. All is as if it had not begun. After a submission it does nothing, so it can be deferred.
func (t VulkanTurn) Abandon() {
	if was, _ := t.advance(phaseOver); was != phaseOver {
		t.leave(endDropped)
	}
}

// Points is for a caller who submits for themselves, to any queue of the family that the turn
// was begun for. The submission must wait for the one point at all stages, and signal
// the other.
func (t VulkanTurn) Points() (wait, signal vk.Point) {
	if t.slot == nil {
		return wait, signal
	}
	return t.after.vulkan.At(t.value - 1), t.slot.byVulkan.vulkan.At(t.value)
}

// Submitted ends a turn that the caller has submitted with its Points.
func (t VulkanTurn) Submitted() error {
	was, err := t.advance(phaseOver)
	if was == phaseOver {
		return err
	}
	if was != phaseReleased {
		err = errNotReleased
		t.slot.ex.shut(err) // CUDA would find the resources in the wrong state
	}
	t.slot.lastVia = nil
	t.leave(endPassed)
	return err
}

// submitCall is pooled so that a frame allocates nothing.
type submitCall struct {
	waits, signals []vk.Point
	turns          []VulkanTurn
	entered        []*exchange
}

var submitCalls = sync.Pool{New: func() any { return new(submitCall) }}

// Submit submits one batch to the device's queue, adding the waits and signals of released
// turns from any hand-overs and rings. Afterwards the turns are over: if it fails, they have
// been abandoned. It allocates nothing.
func (d *Device) Submit(s vk.Submission, turns ...VulkanTurn) error {
	return d.submit(d.vulkan, s, turns)
}

func (d *Device) submit(via *vk.Device, s vk.Submission, turns []VulkanTurn) error {
	call := submitCalls.Get().(*submitCall)
	call.waits, call.signals = append(call.waits[:0], s.Waits...), append(call.signals[:0], s.Signals...)
	err := d.failed()
	if len(turns) > 0 && len(s.Commands) == 0 {
		err = cmp.Or(err, errNoCommands)
	}
	for _, t := range turns {
		err = cmp.Or(err, call.add(d, via, t))
	}
	if err == nil {
		err = d.observe(via.Submit(vk.Submission{Waits: call.waits, Commands: s.Commands, Signals: call.signals, Fence: s.Fence}))
	}
	how := endPassed
	if err != nil {
		how = endDropped
	}
	for _, t := range call.turns {
		if err == nil {
			t.slot.lastVia = via
		}
		t.leave(how)
	}
	for _, ex := range call.entered {
		ex.life.Leave()
	}
	clear(call.turns)
	clear(call.entered)
	call.turns, call.entered = call.turns[:0], call.entered[:0]
	submitCalls.Put(call)
	return err
}

var errNoCommands = errs.Invalid("interop: Submission.Commands lacks the command buffer that the turns were recorded in")

func (c *submitCall) add(d *Device, via *vk.Device, t VulkanTurn) error {
	was, err := t.advance(phaseOver)
	if was == phaseOver {
		return err
	}
	c.turns = append(c.turns, t)
	ex := t.slot.ex
	switch {
	case err != nil:
		return err
	case was != phaseReleased:
		return errNotReleased
	case ex.dev != d:
		return errs.Invalid("interop: the turn belongs to another device")
	case t.via.QueueFamily() != via.QueueFamily():
		return errs.Invalid("interop: the turn was begun for queue family %d, but this queue is of family %d", t.via.QueueFamily(), via.QueueFamily())
	}
	if err := ex.life.Enter(); err != nil {
		return err
	}
	wait, signal := t.Points()
	c.entered, c.signals = append(c.entered, ex), append(c.signals, signal)
	if t.after != &t.slot.byVulkan || t.slot.lastVia != via { // within one queue, the barriers are enough
		c.waits = append(c.waits, wait)
	}
	return nil
}
