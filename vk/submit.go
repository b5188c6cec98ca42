package vk

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// A Point is a semaphore and, for a timeline, a value. A binary semaphore ignores the value.
type Point struct {
	Semaphore SemaphoreHandle
	Value     uint64
}

// A Submission is one batch for the queue.
type Submission struct {
	// Waits hold back every stage of the commands.
	Waits    []Point
	Commands []CommandBufferHandle
	Signals  []Point
	// Fence may be 0.
	Fence FenceHandle
}

// submitCall is heap memory for the driver's parameters, pooled so that a frame allocates nothing.
type submitCall struct {
	info           vkapi.VkSubmitInfo
	timelines      vkapi.VkTimelineSemaphoreSubmitInfo
	waits, signals pointList
	commands       []uintptr
	stages         []uint32
}

// A pointList holds points as the two parallel arrays that Vulkan takes.
type pointList struct {
	semaphores []uintptr
	values     []uint64
}

func (l *pointList) set(points []Point) {
	l.semaphores = l.semaphores[:0]
	l.values = l.values[:0]
	for _, point := range points {
		l.semaphores = append(l.semaphores, uintptr(point.Semaphore))
		l.values = append(l.values, point.Value)
	}
}

func (l *pointList) hasNull() bool { return slices.Contains(l.semaphores, 0) }

var submitCalls = sync.Pool{New: func() any { return new(submitCall) }}

// Submit submits one batch, holding the queue's lock. It allocates nothing.
func (d *Device) Submit(s Submission) error {
	if err := d.life.Enter(); err != nil {
		return err
	}
	defer d.life.Leave()
	call := submitCalls.Get().(*submitCall)
	defer submitCalls.Put(call)
	if err := call.set(s); err != nil {
		return err
	}
	if d.host.TimelineSemaphores {
		call.info.PNext = unsafe.Pointer(&call.timelines)
	}
	d.host.QueueLock.Lock()
	defer d.host.QueueLock.Unlock()
	return check(d.api.VkQueueSubmit(uintptr(d.host.Queue), 1, &call.info, uintptr(s.Fence)))
}

// set fills in the driver's parameters for a submission.
func (c *submitCall) set(s Submission) error {
	c.waits.set(s.Waits)
	c.signals.set(s.Signals)
	c.commands = c.commands[:0]
	for _, cmd := range s.Commands {
		c.commands = append(c.commands, uintptr(cmd))
	}
	c.stages = c.stages[:0]
	for range s.Waits {
		c.stages = append(c.stages, vkapi.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT)
	}
	if slices.Contains(c.commands, 0) || c.waits.hasNull() || c.signals.hasNull() {
		return errs.Invalid("vk: a command buffer or semaphore in the Submission is null or closed")
	}
	c.timelines = vkapi.VkTimelineSemaphoreSubmitInfo{
		SType:                   vkapi.VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
		WaitSemaphoreValueCount: uint32(len(s.Waits)), PWaitSemaphoreValues: ffi.First(c.waits.values),
		SignalSemaphoreValueCount: uint32(len(s.Signals)), PSignalSemaphoreValues: ffi.First(c.signals.values),
	}
	c.info = vkapi.VkSubmitInfo{
		SType:              vkapi.VK_STRUCTURE_TYPE_SUBMIT_INFO,
		WaitSemaphoreCount: uint32(len(s.Waits)), PWaitSemaphores: ffi.First(c.waits.semaphores),
		PWaitDstStageMask:  ffi.First(c.stages),
		CommandBufferCount: uint32(len(s.Commands)), PCommandBuffers: ffi.First(c.commands),
		SignalSemaphoreCount: uint32(len(s.Signals)), PSignalSemaphores: ffi.First(c.signals.semaphores),
	}
	return nil
}
