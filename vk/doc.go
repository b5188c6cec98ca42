// Package vk is the Vulkan half of sharing with CUDA: exportable and imported buffers and images,
// semaphores, and the barriers, copies and submissions that move them. It uses no cgo and loads
// the Vulkan loader on first use.
//
// It is not a general binding. Handles are plain integers and nothing is global, so it works
// beside the binding that a renderer already has: see [BorrowDevice].
//
// # Ownership
//
// Whoever makes an object closes it, or closes its parent. Close may be called twice. Use after
// Close gives [ErrClosed], and a closed object's handle is 0.
//
// This package cannot see what a command buffer uses. So, as in Vulkan, close a buffer, image,
// timeline or command buffer only when the GPU has finished with it. A device from
// [Instance.NewDevice] waits for its queue when closed, and package interop waits for the
// resources that it makes.
//
// # Goroutines
//
// Every type is safe for concurrent use, except that one goroutine at a time records into a
// command buffer.
package vk
