package interop

import (
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// barriers has one barrier for resources that one queue family owns, and one for concurrent ones.
type barriers [2]vk.Barrier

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

// set reuses the memory that the barriers have.
func (all *barriers) set(resources []Resource, ownership vk.Ownership, from, to layoutOf) *barriers {
	isNarrow := narrow(resources)
	for i, old := range all {
		all[i] = vk.Barrier{Ownership: ownership, Concurrent: i == 1, Narrow: isNarrow, Buffers: old.Buffers[:0], Images: old.Images[:0]}
	}
	for _, r := range resources {
		barrier := &all[0]
		if r.shared().concurrent {
			barrier = &all[1]
		}
		switch r := r.(type) {
		case *Buffer:
			barrier.Buffers = append(barrier.Buffers, r.Vulkan())
		case *Image:
			barrier.Images = append(barrier.Images, vk.Transition{Image: r.Vulkan(), Format: r.desc.Format, From: from(r), To: to(r)})
		}
	}
	return all
}

func (all *barriers) record(via *vk.Device, cmd vk.CommandBufferHandle) error {
	for _, barrier := range all {
		if len(barrier.Buffers)+len(barrier.Images) == 0 {
			continue
		}
		if err := via.Barrier(cmd, barrier); err != nil {
			return err
		}
	}
	return nil
}

// slotBarriers are all that turns record on one set of resources. Kernels and copies find images in
// the general layout, and the caller's commands in their ImageDesc.Layout.
type slotBarriers struct {
	acquire, release               *barriers
	acquireGeneral, releaseGeneral *barriers
	beforeKernels, afterKernels    vk.Barrier
}

func newSlotBarriers(members []Resource) slotBarriers {
	b := slotBarriers{
		acquire: barriersFor(members, vk.OwnershipAcquire, general, inVulkanTurns), release: barriersFor(members, vk.OwnershipRelease, inVulkanTurns, general),
		acquireGeneral: barriersFor(members, vk.OwnershipAcquire, general, general), releaseGeneral: barriersFor(members, vk.OwnershipRelease, general, general),
		beforeKernels: betweenKernels, afterKernels: vk.Barrier{Narrow: narrow(members)},
	}
	for _, member := range members {
		if img, ok := member.(*Image); ok && img.desc.Layout != vk.LayoutGeneral {
			b.beforeKernels.Images = append(b.beforeKernels.Images, vk.Transition{Image: img.Vulkan(), Format: img.desc.Format, From: img.desc.Layout, To: vk.LayoutGeneral})
			b.afterKernels.Images = append(b.afterKernels.Images, vk.Transition{Image: img.Vulkan(), Format: img.desc.Format, From: vk.LayoutGeneral, To: img.desc.Layout})
		}
	}
	return b
}

// betweenKernels gives kernels the order that they would have in a stream.
var betweenKernels = vk.Barrier{Narrow: true}
