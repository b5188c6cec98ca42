package vk

import (
	"math"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// Ownership says whether a barrier moves resources between the device's queue family and
// VK_QUEUE_FAMILY_EXTERNAL, which stands for CUDA.
type Ownership int

// The changes of ownership.
const (
	OwnershipKeep Ownership = iota
	OwnershipAcquire
	OwnershipRelease
)

// A Transition changes the layout of a whole image.
type Transition struct {
	Image ImageHandle
	// Format may be 0 for a colour image.
	Format   Format
	From, To Layout
}

// A Barrier orders all earlier commands before all later ones. With [OwnershipKeep] it covers all
// memory, and reads by the host too, so the zero Barrier is a full one.
type Barrier struct {
	Ownership Ownership
	Buffers   []BufferHandle
	Images    []Transition
	// Narrow leaves out reads by the host, by indirect commands and by extensions. On NVIDIA's GPUs
	// the second of those is most of a barrier's cost.
	Narrow bool
	// Concurrent says that the resources were made with VK_SHARING_MODE_CONCURRENT.
	Concurrent bool
}

// narrowAccess lists the accesses that a narrow barrier covers in a queue with these VkQueueFlags.
func narrowAccess(queue uint32) uint32 {
	var access uint32 = vkapi.VK_ACCESS_TRANSFER_READ_BIT | vkapi.VK_ACCESS_TRANSFER_WRITE_BIT
	if queue&(vkapi.VK_QUEUE_COMPUTE_BIT|vkapi.VK_QUEUE_GRAPHICS_BIT) != 0 {
		access |= vkapi.VK_ACCESS_SHADER_READ_BIT | vkapi.VK_ACCESS_SHADER_WRITE_BIT | vkapi.VK_ACCESS_UNIFORM_READ_BIT
	}
	if queue&vkapi.VK_QUEUE_GRAPHICS_BIT != 0 {
		access |= vkapi.VK_ACCESS_INDEX_READ_BIT | vkapi.VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT | vkapi.VK_ACCESS_INPUT_ATTACHMENT_READ_BIT |
			vkapi.VK_ACCESS_COLOR_ATTACHMENT_READ_BIT | vkapi.VK_ACCESS_COLOR_ATTACHMENT_WRITE_BIT |
			vkapi.VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_READ_BIT | vkapi.VK_ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT
	}
	return access
}

// barrierCall is heap memory for the driver's parameters, pooled so that a frame allocates nothing.
type barrierCall struct {
	global  []vkapi.VkMemoryBarrier
	buffers []vkapi.VkBufferMemoryBarrier
	images  []vkapi.VkImageMemoryBarrier
}

var barrierCalls = sync.Pool{New: func() any { return new(barrierCall) }}

// Barrier records a pipeline barrier.
func (d *Device) Barrier(cmd CommandBufferHandle, barrier Barrier) error {
	call := barrierCalls.Get().(*barrierCall)
	defer barrierCalls.Put(call)
	call.global, call.buffers, call.images = call.global[:0], call.buffers[:0], call.images[:0]
	var (
		written, used uint32 = vkapi.VK_ACCESS_MEMORY_WRITE_BIT, vkapi.VK_ACCESS_MEMORY_READ_BIT | vkapi.VK_ACCESS_MEMORY_WRITE_BIT
		from, to      uint32 = vkapi.VK_QUEUE_FAMILY_IGNORED, vkapi.VK_QUEUE_FAMILY_IGNORED
		later         uint32 = vkapi.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
		family               = uint32(d.host.QueueFamily)
	)
	if barrier.Narrow {
		used = d.narrowAccess
	}
	if barrier.Concurrent {
		family = vkapi.VK_QUEUE_FAMILY_IGNORED
	}
	switch barrier.Ownership {
	case OwnershipKeep:
		call.global = append(call.global, vkapi.VkMemoryBarrier{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_BARRIER, SrcAccessMask: written, DstAccessMask: used})
		if !barrier.Narrow {
			later |= vkapi.VK_PIPELINE_STAGE_HOST_BIT
			call.global[0].DstAccessMask |= vkapi.VK_ACCESS_HOST_READ_BIT
		}
	case OwnershipAcquire:
		from, to, written = vkapi.VK_QUEUE_FAMILY_EXTERNAL, family, 0
	case OwnershipRelease:
		from, to, used = family, vkapi.VK_QUEUE_FAMILY_EXTERNAL, 0
	default:
		return errs.Range("vk: Barrier.Ownership", int(barrier.Ownership), int(OwnershipKeep), int(OwnershipRelease))
	}
	for _, buffer := range barrier.Buffers {
		if buffer == 0 {
			return errNullResource
		}
		call.buffers = append(call.buffers, vkapi.VkBufferMemoryBarrier{
			SType: vkapi.VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER, SrcAccessMask: written, DstAccessMask: used,
			SrcQueueFamilyIndex: from, DstQueueFamilyIndex: to, Buffer: uintptr(buffer), Size: math.MaxUint64,
		})
	}
	for _, image := range barrier.Images {
		if image.Image == 0 {
			return errNullResource
		}
		call.images = append(call.images, vkapi.VkImageMemoryBarrier{
			SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER, SrcAccessMask: written, DstAccessMask: used,
			SrcQueueFamilyIndex: from, DstQueueFamilyIndex: to,
			Image: uintptr(image.Image), OldLayout: uint32(image.From), NewLayout: uint32(image.To),
			SubresourceRange: vkapi.VkImageSubresourceRange{
				AspectMask: image.Format.aspects(), LevelCount: vkapi.VK_REMAINING_MIP_LEVELS, LayerCount: vkapi.VK_REMAINING_ARRAY_LAYERS,
			},
		})
	}
	return d.record(cmd, func() {
		d.api.VkCmdPipelineBarrier(uintptr(cmd), vkapi.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, later, 0,
			uint32(len(call.global)), ffi.First(call.global),
			uint32(len(call.buffers)), ffi.First(call.buffers),
			uint32(len(call.images)), ffi.First(call.images))
	})
}

var errNullResource = errs.Invalid("vk: a buffer or image is null or closed")
