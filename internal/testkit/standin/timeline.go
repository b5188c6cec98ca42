//go:build linux

package standin

import (
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
)

// timelines remembers which semaphore each exported file stands for.
type timelines struct {
	api      *vkapi.Timeline
	exported map[uint64]timeline       // by inode
	binaries map[uintptr]*binaryCounts // by VkSemaphore
}

// The host cannot drive a binary semaphore, so an exportable one is made as a timeline, on which
// each signal and each wait takes the next value.
type binaryCounts struct{ signals, waits uint64 }

// createSemaphore hides the request to export from lavapipe, and makes an exportable binary semaphore as
// a timeline.
func (d *driver) createSemaphore(next function) function {
	return func(a args) uintptr {
		info := intercept.Ptr[vkapi.VkBaseOutStructure](a[1])
		isBinary := false
		kind := &vkapi.VkSemaphoreTypeCreateInfo{
			SType:         vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
			SemaphoreType: vkapi.VK_SEMAPHORE_TYPE_TIMELINE,
		}
		defer runtime.KeepAlive(kind)
		if export := info.PNext; export != nil && export.SType == vkapi.VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO {
			info.PNext = export.PNext
			isBinary = export.PNext == nil
			if isBinary {
				info.PNext = (*vkapi.VkBaseOutStructure)(unsafe.Pointer(kind))
			}
		}
		result := next(a)
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.timelines.binaries, *intercept.Ptr[uintptr](a[3]))
		if isBinary {
			d.timelines.binaries[*intercept.Ptr[uintptr](a[3])] = new(binaryCounts)
		}
		return result
	}
}

func (t *timelines) waitValue(semaphore uintptr, given uint64) uint64 {
	if counts := t.binaries[semaphore]; counts != nil {
		counts.waits++
		return counts.waits
	}
	return given
}

func (t *timelines) signalValue(semaphore uintptr, given uint64) uint64 {
	if counts := t.binaries[semaphore]; counts != nil {
		counts.signals++
		return counts.signals
	}
	return given
}

func (d *driver) countBinaries(submit function) function {
	return func(a args) uintptr {
		info := intercept.Ptr[vkapi.VkSubmitInfo](a[2])
		if given := (*vkapi.VkTimelineSemaphoreSubmitInfo)(info.PNext); given != nil {
			d.mu.Lock()
			waits := unsafe.Slice(given.PWaitSemaphoreValues, info.WaitSemaphoreCount)
			signals := unsafe.Slice(given.PSignalSemaphoreValues, info.SignalSemaphoreCount)
			for i, semaphore := range unsafe.Slice(info.PWaitSemaphores, len(waits)) {
				waits[i] = d.timelines.waitValue(semaphore, waits[i])
			}
			for i, semaphore := range unsafe.Slice(info.PSignalSemaphores, len(signals)) {
				signals[i] = d.timelines.signalValue(semaphore, signals[i])
			}
			d.mu.Unlock()
		}
		return submit(a)
	}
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
		SType:          vkapi.VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
		SemaphoreCount: 1,
		PSemaphores:    &t.semaphore,
		PValues:        &value,
	}
	return t.api.VkWaitSemaphores(t.device, &info, uint64(5*time.Millisecond)).Code == vkapi.VK_SUCCESS
}

// signal ignores a value that has been passed, which Vulkan forbids and CUDA does not.
func (t timeline) signal(value uint64) {
	t.signalling.Lock()
	defer t.signalling.Unlock()
	var present uint64
	t.api.VkGetSemaphoreCounterValue(t.device, t.semaphore, &present)
	if present < value {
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
		api:        d.timelines.api,
		device:     a[0],
		semaphore:  intercept.Ptr[vkapi.VkSemaphoreGetFdInfoKHR](a[1]).Semaphore,
		signalling: new(sync.Mutex),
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
