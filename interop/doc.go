// Package interop shares buffers and images between Vulkan and CUDA on one GPU, with no copy
// and with the waiting done on the GPU.
//
// [Open] makes both sides of a [Device]; [Adopt] borrows a renderer's Vulkan device. An [Image]
// or a [Buffer] is one piece of memory with a handle on each side.
//
// # Turns
//
// Only one side may touch a resource at a time. A [Handover] groups resources that change hands
// together, and a [Ring] rotates several such groups so that the sides overlap. Each use is a
// turn. A [CUDATurn] launches kernels and ends; a [VulkanTurn] brackets commands in the caller's
// command buffer and is submitted. Each turn waits, on the GPU, for the one before, and does the
// barriers and the semaphore values itself.
//
// Between turns, and when in no hand-over, a resource is CUDA's: in the general layout and owned
// by VK_QUEUE_FAMILY_EXTERNAL. So any turn's kernels may use a resource that is in no hand-over,
// such as a picture that was uploaded once.
//
// # Routes
//
// A ring's kernels run in a CUDA stream or, with [RouteQueue], in the Vulkan queue itself, which
// costs a fraction as much a frame. [VulkanTurn.Launch] puts a kernel between the caller's passes.
//
// # What the caller already has
//
// [Device.ImportBlock] shares their memory, and [Device.BorrowQueue] and [Device.BorrowStream] take
// turns on their queues and streams. [Handover.Send] shares with another process.
//
// # Ownership
//
// Whoever makes an object closes it, or closes the device. Close may be called twice and with
// work in flight. It waits for the library's own work on that object, never for the whole
// Vulkan queue; the CUDA driver, though, makes a release wait for the context's other streams.
// Use after Close gives [ErrClosed].
//
// # Goroutines
//
// Every type is safe for concurrent use, except that a turn belongs to one goroutine at a time.
package interop
