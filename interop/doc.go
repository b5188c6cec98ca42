// Package interop shares buffers and images between Vulkan and CUDA on one GPU, with no copy
// and with the waiting done on the GPU.
//
// [Open] makes both sides of a [Device]; [Adopt] borrows a renderer's Vulkan device. An [Image]
// or a [Buffer] is one piece of memory with a handle on each side.
//
// # Turns
//
// Only one side may touch a resource at a time. A [Handover] groups resources that change hands together.
// A [Ring] rotates several such groups, its slots, so that the sides can work on different frames. Each use
// of a group is a turn. A [CUDATurn] launches kernels and ends. A [VulkanTurn] brackets commands in the
// caller's command buffer and is submitted. Each turn waits, on the GPU, for the one before, and takes care
// of the barriers and the semaphore values.
//
// Between turns, and when it is in no hand-over, a resource belongs to CUDA: it is in the general layout
// and owned by VK_QUEUE_FAMILY_EXTERNAL. So the kernels of any turn may use a resource that is in no
// hand-over, such as a picture that was uploaded once.
//
// # Rules that the library cannot check
//
// Breaking one of these hangs the GPU or corrupts a frame, with no error.
//
//   - If more than one goroutine uses the Vulkan queue, set vk.Host.QueueLock and hold it for your own
//     uses of the queue. Never hold it while you call this package.
//   - A raw address or handle in a kernel's arguments must be valid on the turn's route, and stay so until
//     the turn's work has finished.
//   - Never leave a CUDA stream waiting for a signal that you will give only after a Close. The CUDA driver
//     makes Close wait for all the streams of the context.
//   - Do not launch on the queue route while a descriptor heap is bound.
//
// # Routes
//
// A ring's kernels run in a CUDA stream or, with [RouteQueue], in the Vulkan queue itself, which
// costs a fraction as much a frame. [VulkanTurn.Launch] puts a kernel between the caller's passes.
//
// # What the caller already has
//
// [Device.ImportBlock] shares the caller's memory, and [Device.BorrowQueue] and [Device.BorrowStream] take
// turns on their queues and streams. [Handover.Send] shares with another process.
//
// # Ownership
//
// Whoever makes an object closes it, or closes the device. Close may be called twice and with work in
// flight. It waits for the library's own work on that object, and never for the whole Vulkan queue. Use
// after Close gives [ErrClosed].
//
// # Goroutines
//
// Every type is safe for concurrent use, except that a turn belongs to one goroutine at a time.
package interop
