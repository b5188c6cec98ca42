package interop_test

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/internal/testkit/standin"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

type gpus = []standin.GPU

// The two have one name, so that only their UUIDs tell them apart.
var gpuA, gpuB = standin.NVIDIA("RTX", 0xaa), standin.NVIDIA("RTX", 0xbb)

// Case D1.
func TestGPUsPairByUUID(t *testing.T) {
	integrated := standin.GPU{Name: "Integrated", UUID: [16]byte{1}, VendorID: 0x8086}
	standin.Install(t, standin.Config{Vulkan: gpus{integrated, gpuB, gpuA}, CUDA: gpus{gpuA, gpuB}})
	for _, c := range []struct {
		asked, want [16]byte
		ordinal     int
	}{{[16]byte{}, gpuB.UUID, 1}, {gpuB.UUID, gpuB.UUID, 1}, {gpuA.UUID, gpuA.UUID, 0}} {
		dev := Must(interop.Open(interop.Options{UUID: c.asked}))(t)
		adopted := Must(interop.Adopt(interop.Host{Vulkan: dev.Vulkan().Host()}))(t)
		if got := dev.Vulkan().Physical().UUID; got != c.want || dev.CUDA().Device().Ordinal != c.ordinal || adopted.CUDA().Device().Ordinal != c.ordinal {
			t.Errorf("asked for %x: Vulkan's %x pairs with CUDA's %d", c.asked, got, dev.CUDA().Device().Ordinal)
		}
		OK(t, adopted.Close(), dev.Close())
	}
	Fails(t, Err(interop.Open(interop.Options{UUID: integrated.UUID})), interop.ErrNoDevice, "Options.UUID", "aa00", "bb00")
}

// Case D2.
func TestNoPairIsDiagnosed(t *testing.T) {
	blank := standin.NVIDIA("RTX", 0)
	for _, c := range []struct {
		cause, visible string
		vulkan, cuda   gpus
	}{
		{`CUDA_VISIBLE_DEVICES="1"`, "1", gpus{gpuA}, gpus{gpuB}},
		{`CUDA_VISIBLE_DEVICES="-1"`, "-1", gpus{gpuA}, nil},
		{"all-zero UUID", "", gpus{blank}, gpus{blank}},
		{"MIG instance", "", gpus{gpuA}, gpus{standin.NVIDIA("H100 MIG 1g.10gb", 3)}},
		{"WSL2", "", gpus{standin.NVIDIA("Microsoft Direct3D12 (RTX)", 4)}, gpus{gpuA}},
		{"NVIDIA_DRIVER_CAPABILITIES", "", gpus{{Name: "llvmpipe", UUID: [16]byte{5}, VendorID: 0x10005}}, gpus{gpuA}},
		{"nvidia-smi", "", gpus{gpuA}, nil},
		{"different GPUs", "", gpus{gpuA}, gpus{gpuB}},
	} {
		t.Run(c.cause, func(t *testing.T) {
			if t.Setenv("CUDA_VISIBLE_DEVICES", c.visible); c.visible == "" {
				OK(t, os.Unsetenv("CUDA_VISIBLE_DEVICES"))
			}
			standin.Install(t, standin.Config{Vulkan: c.vulkan, CUDA: c.cuda})
			words := []string{c.cause}
			for _, gpu := range slices.Concat(c.vulkan, c.cuda) {
				words = append(words, fmt.Sprintf("%q %x", gpu.Name, gpu.UUID))
			}
			Fails(t, Err(interop.Open(interop.Options{})), interop.ErrNoDevice, words...)
		})
	}
}

// Case D4.
func TestOpenWithoutADriver(t *testing.T) {
	defer cuapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libcuda-absent.so.1") })()
	Fails(t, Err(interop.Open(interop.Options{})), interop.ErrNoDriver, "NVIDIA driver")
	Fails(t, Err(interop.Open(interop.Options{Validate: true})), interop.ErrInvalid, "Logger")
}

// Case D5.
func TestAdoptNamesWhatToEnable(t *testing.T) {
	r := newRig(t)
	for word, change := range map[string]func(*vk.Host){
		"VK_KHR_external_semaphore_fd": func(h *vk.Host) { h.Extensions = h.Extensions[:1] },
		"timelineSemaphore":            func(h *vk.Host) { h.TimelineSemaphores = false },
		"apiVersion 1.2":               func(h *vk.Host) { h.APIVersion = 1<<22 | 1<<12 },
	} {
		host := r.Vulkan().Host()
		change(&host)
		Fails(t, Err(interop.Adopt(interop.Host{Vulkan: host})), interop.ErrNotSupported, word)
	}
}

func TestAdoptUsesTheQueueLockAndLeavesTheDevice(t *testing.T) {
	spy := Spy(t)
	owner := openRig(t)
	host, lock := owner.Vulkan().Host(), new(sync.Mutex)
	host.QueueLock = lock
	spy.Override("vkQueueSubmit", func(a intercept.Args, next intercept.Func) uintptr {
		if lock.TryLock() {
			lock.Unlock()
			t.Error("submitted without the queue's lock")
		}
		return next(a)
	})
	r := rigOn(t, Must(interop.Adopt(interop.Host{Vulkan: host}))(t))
	ring, reader := r.ring(2, interop.InOrder, rgba(9, 9)), r.reader(9, 9)
	OK(t, r.produce(ring, 0), reader.consume(ring))
	reader.expect(1)
	Fails(t, Err(owner.NewHandover(r.ctx, ring.Image(0, 0))), interop.ErrInvalid, "another device")
	calls := spy.Calls(func() { OK(t, r.Close()) })
	if slices.Contains(calls, "vkDeviceWaitIdle") || slices.Contains(calls, "vkDestroyDevice") {
		t.Errorf("closing called %v", calls)
	}
	spy.Override("vkQueueSubmit", nil)
	owner.crossBothWays(rgba(9, 9))
}
