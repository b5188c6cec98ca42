package interop

import (
	"slices"

	"github.com/vkcuda/vkcuda/vk"
)

// barriers has one barrier for each sharing mode that a set of resources has.
type barriers []vk.Barrier

// barriersFor moves resources between their resting state and Vulkan's layout for them.
func barriersFor(resources []Resource, ownership vk.Ownership, layout func(*Image) vk.Layout) barriers {
	all := barriers{{Ownership: ownership}, {Ownership: ownership, Concurrent: true}}
	for _, r := range resources {
		barrier := &all[0]
		if r.shared().concurrent {
			barrier = &all[1]
		}
		switch r := r.(type) {
		case *Buffer:
			barrier.Buffers = append(barrier.Buffers, r.Vulkan())
		case *Image:
			transition := vk.Transition{Image: r.Vulkan(), Format: r.desc.Format, From: vk.LayoutGeneral, To: layout(r)}
			if ownership == vk.Release {
				transition.From, transition.To = transition.To, transition.From
			}
			barrier.Images = append(barrier.Images, transition)
		}
	}
	return slices.DeleteFunc(all, func(b vk.Barrier) bool { return len(b.Buffers)+len(b.Images) == 0 })
}

func (all barriers) record(via *vk.Device, cmd vk.CommandBufferHandle) error {
	for _, barrier := range all {
		if err := via.Barrier(cmd, barrier); err != nil {
			return err
		}
	}
	return nil
}
