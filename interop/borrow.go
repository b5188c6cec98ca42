package interop

import (
	"context"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/vk"
)

// A Stream is a CUDA stream that turns can run on. Whoever borrowed it closes it, or the device does.
type Stream struct {
	dev  *Device
	cuda *cu.Stream
	life *life.Node // what a kernel argument's Close waits for
}

func (d *Device) wrapStream(parent *life.Node, stream *cu.Stream) *Stream {
	return &Stream{d, stream, life.NewQueue(parent, "interop: stream", stream.Wait, stream.Close)}
}

// BorrowStream wraps a CUstream of the device's context, which the caller keeps alive until Close;
// 0 is the default stream. Closing a hand-over or ring that has had a turn on it waits for all of
// its work.
func (d *Device) BorrowStream(handle uintptr) (*Stream, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	stream, err := d.cuda.BorrowStream(handle)
	if err != nil {
		return nil, d.observe(err)
	}
	return d.wrapStream(d.life, stream), nil
}

// CUDA returns the stream itself, for work outside any turn. Do not close it.
func (s *Stream) CUDA() *cu.Stream { return s.cuda }

// BeginCUDA is the source's for a turn on this stream. All that is queued on the stream
// until the turn ends is part of it, whoever queues it.
func (s *Stream) BeginCUDA(ctx context.Context, from Source) (CUDATurn, error) {
	if from == nil {
		return CUDATurn{}, errNilSource
	}
	return beginCUDA(ctx, from, s)
}

// Close waits for the stream's work and leaves the stream alone. End its turns first: one that is
// still open can no longer signal, which ends its hand-over.
func (s *Stream) Close() error { return s.life.Close() }

// A Queue is another of the caller's Vulkan queues, of any family. It owns nothing.
type Queue struct {
	dev *Device
	via *vk.Device
}

// QueueDesc describes a queue of the device's VkDevice.
type QueueDesc struct {
	Queue  vk.QueueHandle
	Family int
	// Lock is as vk.Host.QueueLock.
	Lock sync.Locker
}

// BorrowQueue wraps a queue, for as long as the device is open.
func (d *Device) BorrowQueue(desc QueueDesc) (*Queue, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	host := d.vulkan.Host()
	if desc.Queue != host.Queue || desc.Lock != nil { // an engine with one queue may use it for every role
		host.QueueLock = desc.Lock
	}
	host.Queue, host.QueueFamily = desc.Queue, desc.Family
	via, err := vk.BorrowDevice(host)
	if err != nil {
		return nil, err
	}
	life.New(d.queues, "interop: queue", via.Close)
	return &Queue{d, via}, nil
}

// Vulkan returns the device as seen from this queue, for its command buffers and barriers. The
// interop device owns it: do not close it.
func (q *Queue) Vulkan() *vk.Device { return q.via }

// BeginVulkan is the source's for a turn on this queue, or another of its family.
func (q *Queue) BeginVulkan(ctx context.Context, from Source, cmd vk.CommandBufferHandle) (VulkanTurn, error) {
	if from == nil {
		return VulkanTurn{}, errNilSource
	}
	return beginVulkan(ctx, from, q, cmd)
}

// Submit is [Device.Submit] for this queue.
func (q *Queue) Submit(s vk.Submission, turns ...VulkanTurn) error {
	return q.dev.submit(q.via, s, turns)
}

// SemaphoreSource is a semaphore that was made to be exported as an opaque FD.
type SemaphoreSource struct {
	Semaphore vk.SemaphoreHandle
	// Binary says that it is not a timeline.
	Binary bool
}

// ImportSemaphore gives CUDA one of the caller's semaphores, to wait for and signal in a stream.
// Turns need none: this is for ordering other work, or for doing without turns. The caller closes
// the result, or the device does.
func (d *Device) ImportSemaphore(src SemaphoreSource) (*cu.Semaphore, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	semaphore, err := d.importSemaphore(src)
	return semaphore, d.observe(err)
}

func (d *Device) importSemaphore(src SemaphoreSource) (*cu.Semaphore, error) {
	file, err := innerVK.ExportSemaphore(d.vulkan, src.Semaphore)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return d.cuda.ImportSemaphore(cu.ExternalSemaphoreDesc{File: file, Binary: src.Binary})
}
