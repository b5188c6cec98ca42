package interop

import (
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// barriers changes the ownership of a set of resources. Vulkan needs one barrier for resources that a
// single queue family owns at a time, and another for those of VK_SHARING_MODE_CONCURRENT.
type barriers struct{ exclusive, concurrent vk.Barrier }

// A layoutOf gives an image's layout at one end of a barrier.
type layoutOf func(*Image) vk.Layout

func general(*Image) vk.Layout           { return vk.LayoutGeneral }
func inVulkanTurns(img *Image) vk.Layout { return img.desc.Layout }

// narrow reports whether a narrow barrier covers every usage that the resources have.
func narrow(resources []Resource) bool {
	return !slices.ContainsFunc(resources, func(r Resource) bool {
		if img, ok := r.(*Image); ok {
			return img.desc.Usage&^inner.KnownImageUsage != 0
		}
		return r.(*Buffer).desc.Usage&^(inner.KnownBufferUsage&^vk.BufferUsageIndirect) != 0
	})
}

func barriersFor(resources []Resource, ownership vk.Ownership, from, to layoutOf) *barriers {
	return new(barriers).set(resources, ownership, from, to)
}

// set fills the barriers in, and reuses the memory that they have.
func (b *barriers) set(resources []Resource, ownership vk.Ownership, from, to layoutOf) *barriers {
	isNarrow := narrow(resources)
	for _, barrier := range [...]*vk.Barrier{&b.exclusive, &b.concurrent} {
		*barrier = vk.Barrier{
			Ownership: ownership, Narrow: isNarrow, Buffers: barrier.Buffers[:0], Images: barrier.Images[:0],
		}
	}
	b.concurrent.Concurrent = true
	for _, r := range resources {
		barrier := &b.exclusive
		if r.shared().concurrent {
			barrier = &b.concurrent
		}
		switch r := r.(type) {
		case *Buffer:
			barrier.Buffers = append(barrier.Buffers, r.Vulkan())
		case *Image:
			barrier.Images = append(barrier.Images, r.transition(from(r), to(r)))
		}
	}
	return b
}

func (img *Image) transition(from, to vk.Layout) vk.Transition {
	return vk.Transition{Image: img.Vulkan(), Format: img.whole.desc.Format, From: from, To: to}
}

func (b *barriers) record(queue *vk.Device, cmd vk.CommandBufferHandle) error {
	for _, barrier := range [...]vk.Barrier{b.exclusive, b.concurrent} {
		if len(barrier.Buffers)+len(barrier.Images) == 0 {
			continue
		}
		if err := queue.Barrier(cmd, barrier); err != nil {
			return err
		}
	}
	return nil
}

// slotBarriers are the barriers that turns record on the resources of one slot. Kernels and copies need
// an image in the general layout, and the caller's commands find it in its ImageDesc.Layout.
type slotBarriers struct {
	// These take the resources from CUDA and give them back, for the caller's commands.
	acquire, release *barriers
	// These do the same for kernels and copies.
	acquireGeneral, releaseGeneral *barriers
	// These go between the caller's commands and kernels.
	beforeKernels, afterKernels vk.Barrier
}

func newSlotBarriers(members []Resource) slotBarriers {
	b := slotBarriers{
		acquire:        barriersFor(members, vk.OwnershipAcquire, general, inVulkanTurns),
		release:        barriersFor(members, vk.OwnershipRelease, inVulkanTurns, general),
		acquireGeneral: barriersFor(members, vk.OwnershipAcquire, general, general),
		releaseGeneral: barriersFor(members, vk.OwnershipRelease, general, general),
		beforeKernels:  betweenKernels,
		afterKernels:   vk.Barrier{Narrow: narrow(members)},
	}
	for _, member := range members {
		if img, ok := member.(*Image); ok && img.desc.Layout != vk.LayoutGeneral {
			b.beforeKernels.Images = append(b.beforeKernels.Images, img.transition(img.desc.Layout, vk.LayoutGeneral))
			b.afterKernels.Images = append(b.afterKernels.Images, img.transition(vk.LayoutGeneral, img.desc.Layout))
		}
	}
	return b
}

// betweenKernels gives kernels the order that they would have in a stream.
var betweenKernels = vk.Barrier{Narrow: true}
