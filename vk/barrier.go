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
		access |= vkapi.VK_ACCESS_INDEX_READ_BIT | vkapi.VK_ACCESS_VERTEX_ATTRIBUTE_READ_BIT |
			vkapi.VK_ACCESS_INPUT_ATTACHMENT_READ_BIT |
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

// A barrierScope is what all the parts of one barrier have in common.
type barrierScope struct {
	srcAccess, dstAccess uint32
	srcFamily, dstFamily uint32
	dstStages            uint32
}

// scopeOf translates a barrier's options.
func (d *Device) scopeOf(barrier Barrier) (barrierScope, error) {
	scope := barrierScope{
		srcAccess: vkapi.VK_ACCESS_MEMORY_WRITE_BIT,
		dstAccess: vkapi.VK_ACCESS_MEMORY_READ_BIT | vkapi.VK_ACCESS_MEMORY_WRITE_BIT,
		srcFamily: vkapi.VK_QUEUE_FAMILY_IGNORED,
		dstFamily: vkapi.VK_QUEUE_FAMILY_IGNORED,
		dstStages: vkapi.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
	}
	if barrier.Narrow {
		scope.dstAccess = d.narrowAccess
	}
	ownFamily := uint32(d.host.QueueFamily)
	if barrier.Concurrent {
		ownFamily = vkapi.VK_QUEUE_FAMILY_IGNORED
	}
	switch barrier.Ownership {
	case OwnershipKeep:
		if !barrier.Narrow {
			scope.dstStages |= vkapi.VK_PIPELINE_STAGE_HOST_BIT
		}
	case OwnershipAcquire:
		scope.srcFamily = vkapi.VK_QUEUE_FAMILY_EXTERNAL
		scope.dstFamily = ownFamily
		scope.srcAccess = 0
	case OwnershipRelease:
		scope.srcFamily = ownFamily
		scope.dstFamily = vkapi.VK_QUEUE_FAMILY_EXTERNAL
		scope.dstAccess = 0
	default:
		const field = "vk: Barrier.Ownership"
		return scope, errs.Range(field, int(barrier.Ownership), int(OwnershipKeep), int(OwnershipRelease))
	}
	return scope, nil
}

// set fills in the driver's parameters for a barrier.
func (c *barrierCall) set(barrier Barrier, scope barrierScope) error {
	c.global = c.global[:0]
	c.buffers = c.buffers[:0]
	c.images = c.images[:0]
	if barrier.Ownership == OwnershipKeep {
		global := vkapi.VkMemoryBarrier{
			SType:         vkapi.VK_STRUCTURE_TYPE_MEMORY_BARRIER,
			SrcAccessMask: scope.srcAccess, DstAccessMask: scope.dstAccess,
		}
		if !barrier.Narrow {
			global.DstAccessMask |= vkapi.VK_ACCESS_HOST_READ_BIT
		}
		c.global = append(c.global, global)
	}
	for _, buffer := range barrier.Buffers {
		if buffer == 0 {
			return errNullResource
		}
		c.buffers = append(c.buffers, vkapi.VkBufferMemoryBarrier{
			SType:         vkapi.VK_STRUCTURE_TYPE_BUFFER_MEMORY_BARRIER,
			SrcAccessMask: scope.srcAccess, DstAccessMask: scope.dstAccess,
			SrcQueueFamilyIndex: scope.srcFamily, DstQueueFamilyIndex: scope.dstFamily,
			Buffer: uintptr(buffer), Size: math.MaxUint64,
		})
	}
	for _, image := range barrier.Images {
		if image.Image == 0 {
			return errNullResource
		}
		c.images = append(c.images, vkapi.VkImageMemoryBarrier{
			SType:         vkapi.VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
			SrcAccessMask: scope.srcAccess, DstAccessMask: scope.dstAccess,
			SrcQueueFamilyIndex: scope.srcFamily, DstQueueFamilyIndex: scope.dstFamily,
			Image: uintptr(image.Image), OldLayout: uint32(image.From), NewLayout: uint32(image.To),
			SubresourceRange: vkapi.VkImageSubresourceRange{
				AspectMask: image.Format.aspects(),
				LevelCount: vkapi.VK_REMAINING_MIP_LEVELS,
				LayerCount: vkapi.VK_REMAINING_ARRAY_LAYERS,
			},
		})
	}
	return nil
}

// Barrier records a pipeline barrier.
func (d *Device) Barrier(cmd CommandBufferHandle, barrier Barrier) error {
	scope, err := d.scopeOf(barrier)
	if err != nil {
		return err
	}
	call := barrierCalls.Get().(*barrierCall)
	defer barrierCalls.Put(call)
	if err := call.set(barrier, scope); err != nil {
		return err
	}
	return d.record(cmd, func() {
		d.api.VkCmdPipelineBarrier(uintptr(cmd), vkapi.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, scope.dstStages, 0,
			uint32(len(call.global)), ffi.First(call.global),
			uint32(len(call.buffers)), ffi.First(call.buffers),
			uint32(len(call.images)), ffi.First(call.images))
	})
}

var errNullResource = errs.Invalid("vk: a buffer or image is null or closed")
