package vk

import (
	"context"
	"sync"
	"time"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/poll"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// TimelineDesc describes a timeline semaphore.
type TimelineDesc struct {
	Initial    uint64
	Exportable bool
}

// A Timeline is a semaphore that holds a rising 64-bit value.
type Timeline struct{ semaphore }

// NewTimeline makes a timeline semaphore.
func (d *Device) NewTimeline(desc TimelineDesc) (*Timeline, error) {
	if err := d.host.checkTimelines(); err != nil {
		return nil, err
	}
	t := new(Timeline)
	if err := t.create(d, "timeline", desc.Exportable, unsafe.Pointer(timelineType(desc.Initial))); err != nil {
		return nil, err
	}
	return t, nil
}

// timelineType returns the structure that makes a semaphore a timeline.
func timelineType(initial uint64) *vkapi.VkSemaphoreTypeCreateInfo {
	return &vkapi.VkSemaphoreTypeCreateInfo{
		SType:         vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
		SemaphoreType: vkapi.VK_SEMAPHORE_TYPE_TIMELINE,
		InitialValue:  initial,
	}
}

// At returns a point on the timeline, for a [Submission].
func (t *Timeline) At(value uint64) Point { return Point{t.Handle(), value} }

// timelineCall is heap memory for the driver's parameters, pooled so that a frame allocates nothing.
type timelineCall struct {
	wait  vkapi.VkSemaphoreWaitInfo
	value uint64
}

var timelineCalls = sync.Pool{New: func() any { return new(timelineCall) }}

// Value returns the timeline's present value.
func (t *Timeline) Value() (uint64, error) {
	if err := t.life.Enter(); err != nil {
		return 0, err
	}
	defer t.life.Leave()
	call := timelineCalls.Get().(*timelineCall)
	defer timelineCalls.Put(call)
	if err := check(t.dev.timelineAPI.VkGetSemaphoreCounterValue(t.dev.handle, t.handle, &call.value)); err != nil {
		return 0, err
	}
	return call.value, nil
}

// Signal raises the value from the host. It must stay below every signal that is still pending.
func (t *Timeline) Signal(value uint64) error {
	if err := t.life.Enter(); err != nil {
		return err
	}
	defer t.life.Leave()
	info := vkapi.VkSemaphoreSignalInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, Semaphore: t.handle, Value: value,
	}
	return check(t.dev.timelineAPI.VkSignalSemaphore(t.dev.handle, &info))
}

// Wait blocks until the timeline reaches value. For the first 50 ms it waits in the driver, unless many other
// goroutines are doing so. After that it sleeps between polls and holds no thread, so it may return late by a
// sixteenth of the time that it has waited.
func (t *Timeline) Wait(ctx context.Context, value uint64) error { return t.await(ctx, value, nil) }

// await is Wait that also ends once the channel stop is closed, with inner.ErrStopped. stop may be nil.
func (t *Timeline) await(ctx context.Context, value uint64, stop <-chan struct{}) error {
	return poll.Until(ctx, stop, poll.Condition{
		Met:       func() (bool, error) { return t.reached(value, 0) },
		MetWithin: func(timeout time.Duration) (bool, error) { return t.reached(value, timeout) },
	})
}

// reached reports whether the timeline reaches value within timeout, which may be 0.
//
// Even a poll calls vkWaitSemaphores, from which the validation layer learns that submissions have finished.
// Reading the value of a timeline that CUDA signals would make the layer take unfinished ones for finished.
func (t *Timeline) reached(value uint64, timeout time.Duration) (bool, error) {
	if err := t.life.Enter(); err != nil {
		return false, err
	}
	defer t.life.Leave()
	call := timelineCalls.Get().(*timelineCall)
	defer timelineCalls.Put(call)
	call.value = value
	call.wait = vkapi.VkSemaphoreWaitInfo{
		SType:          vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
		SemaphoreCount: 1, PSemaphores: &t.handle, PValues: &call.value,
	}
	status := t.dev.timelineAPI.VkWaitSemaphores(t.dev.handle, &call.wait, uint64(max(timeout, 0)))
	if status.Code == vkapi.VK_TIMEOUT {
		return false, nil
	}
	return status.Code == vkapi.VK_SUCCESS, check(status)
}
