// Package inner lets package interop reach the parts of cu and vk that no user needs, and that are
// therefore not exported. It imports neither, so each leaves a value here when it is initialised, and
// interop asserts the methods that it expects.
package inner

import "github.com/vkcuda/vkcuda/internal/vkapi"

// Those values.
var (
	CUDA   any
	Vulkan any
)

// The usages that package vk has names for. An engine's own resources may have others.
const (
	KnownBufferUsage = vkapi.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT<<1 - 1 | vkapi.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT
	KnownImageUsage  = vkapi.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT<<1 - 1 | vkapi.VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT
)

// Requirements say what a buffer or an image needs of its memory.
type Requirements struct {
	Size, Alignment int
	// TypeBits has a bit for each memory type that will do.
	TypeBits uint32
	// Dedicated says that it needs an allocation to itself.
	Dedicated bool
}

// A Plane is a part of an image's memory, in bytes from where the image is bound.
type Plane struct {
	Offset, Size int
	// Pitch is the distance between the rows of a linear image, and otherwise 0.
	Pitch int
}
