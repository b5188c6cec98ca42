package interop

import (
	"errors"
	"sync"

	"github.com/vkcuda/vkcuda/vk"
)

const (
	// kitStagingBytes is the largest copy that needs no staging buffer of its own.
	kitStagingBytes = 64 << 10
	// maxIdleKits bounds what a burst of concurrent copies leaves behind.
	maxIdleKits = 8
)

// A copyKit is what a copy to or from the host needs. Making one takes many times as long as a small copy
// and needs file descriptors, so a device starts with one kit and keeps those that it makes later.
type copyKit struct {
	commands *vk.CommandBuffer
	staging  *vk.Buffer
	// done reaches lastValue when the kit's last copy has finished.
	done      *vk.Timeline
	lastValue uint64
}

// copyKits holds the kits that are not in use. Closing the Vulkan device frees them.
type copyKits struct {
	mu   sync.Mutex
	idle []*copyKit
}

func (kits *copyKits) take(vulkan *vk.Device) (*copyKit, error) {
	kits.mu.Lock()
	if last := len(kits.idle) - 1; last >= 0 {
		defer kits.mu.Unlock()
		kit := kits.idle[last]
		kits.idle = kits.idle[:last]
		return kit, nil
	}
	kits.mu.Unlock()
	return newCopyKit(vulkan)
}

func (kits *copyKits) putBack(kit *copyKit) error {
	kits.mu.Lock()
	keep := len(kits.idle) < maxIdleKits
	if keep {
		kits.idle = append(kits.idle, kit)
	}
	kits.mu.Unlock()
	if keep {
		return nil
	}
	return errors.Join(kit.commands.Close(), kit.staging.Close(), kit.done.Close())
}

func newCopyKit(vulkan *vk.Device) (*copyKit, error) {
	commands, err := vulkan.NewCommandBuffer()
	if err != nil {
		return nil, err
	}
	staging, err := vulkan.NewBuffer(vk.BufferDesc{Size: kitStagingBytes, Memory: vk.MemoryHost})
	if err != nil {
		return nil, errors.Join(err, commands.Close())
	}
	done, err := vulkan.NewTimeline(vk.TimelineDesc{})
	if err != nil {
		return nil, errors.Join(err, commands.Close(), staging.Close())
	}
	return &copyKit{commands: commands, staging: staging, done: done}, nil
}
