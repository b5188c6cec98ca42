//go:build linux

package standin

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/internal/cuapi"
	"github.com/vkcuda/vkcuda/internal/intercept"
	"github.com/vkcuda/vkcuda/internal/vkapi"
)

// timelines remembers which semaphore each exported file stands for.
type timelines struct {
	api      *vkapi.Timeline
	exported map[uint64]timeline // by inode
}

// A timeline is a real Vulkan semaphore that the stand-in drives from the host.
type timeline struct {
	api               *vkapi.Timeline
	device, semaphore uintptr
	signalling        *sync.Mutex
	fd                int // held while imported, as the real driver does
}

func (t timeline) release() { _ = unix.Close(t.fd) }

func (t timeline) reached(value uint64) bool {
	info := vkapi.VkSemaphoreWaitInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, SemaphoreCount: 1, PSemaphores: &t.semaphore, PValues: &value,
	}
	return t.api.VkWaitSemaphores(t.device, &info, uint64(5*time.Millisecond)).Code == vkapi.VK_SUCCESS
}

// signal ignores a value that has been passed, which Vulkan forbids and CUDA does not.
func (t timeline) signal(value uint64) {
	t.signalling.Lock()
	defer t.signalling.Unlock()
	var present uint64
	if t.api.VkGetSemaphoreCounterValue(t.device, t.semaphore, &present); present < value {
		t.api.VkSignalSemaphore(t.device, &vkapi.VkSemaphoreSignalInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, Semaphore: t.semaphore, Value: value,
		})
	}
}

func inode(fd int) uint64 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	return stat.Ino
}

func (d *driver) exportSemaphore(a args) uintptr {
	fd, err := unix.MemfdCreate("timeline", 0)
	if err != nil {
		return intercept.Code(vkapi.VK_ERROR_OUT_OF_HOST_MEMORY)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timelines.exported[inode(fd)] = timeline{
		api: d.timelines.api, device: a[0], semaphore: intercept.Ptr[vkapi.VkSemaphoreGetFdInfoKHR](a[1]).Semaphore, signalling: new(sync.Mutex),
	}
	return put(a[2], int32(fd))
}

// importSemaphore leaves the descriptor open when it fails, as the real driver does.
func (d *driver) importSemaphore(a args) uintptr {
	fd := int(*intercept.Ptr[cuapi.CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC](a[1]).Handle.Fd())
	t, ok := d.timelines.exported[inode(fd)]
	if !ok {
		return cuapi.CUDA_ERROR_UNKNOWN
	}
	t.fd = fd
	return put(a[0], d.add(t, nil))
}
