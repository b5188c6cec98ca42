package vk_test

import (
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/vk"
)

// A machine without Vulkan must get an error that says what to install, and no panic.
func TestNoLoader(t *testing.T) {
	defer vkapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libvulkan-absent.so.1") })()
	Fails(t, Err(vk.NewInstance(vk.InstanceDesc{})), vk.ErrNoDriver, "Vulkan loader", "libvulkan1")
}

// NVIDIA's driver can be loaded only about 30 times in a process, so it has to stay loaded between instances.
func TestInstancesCanBeMadeAgainAndAgain(t *testing.T) {
	Need(t)
	isNVIDIA := func(p vk.PhysicalDevice) bool { return p.CheckSharing() == nil && p.VendorID == 0x10de }
	for range Sweep(50, 2) {
		instance := Must(vk.NewInstance(vk.InstanceDesc{}))(t)
		devices := Must(instance.PhysicalDevices())(t)
		OK(t, instance.Close())
		if !slices.ContainsFunc(devices, isNVIDIA) {
			t.Fatal("NVIDIA's driver has gone")
		}
	}
}

// Some drivers offer the queue route's extensions and then refuse a device that has them. That used to cost the
// whole device, and not only the route.
func TestADeviceIsMadeWithoutTheExtensionsThatTheDriverRefuses(t *testing.T) {
	spy := Spy(t)
	instance := Must(vk.NewInstance(vk.InstanceDesc{}))(t)
	defer instance.Close()
	physical := sharingDevice(t, instance)
	const refusal = vkapi.VK_ERROR_INITIALIZATION_FAILED
	spy.Override("vkCreateDevice", func(a intercept.Args, next intercept.Func) uintptr {
		info := intercept.Ptr[vkapi.VkDeviceCreateInfo](a[1])
		for _, name := range unsafe.Slice(info.PpEnabledExtensionNames, info.EnabledExtensionCount) {
			if slices.Contains(vk.QueueRouteExtensions(), ffi.GoString(name)) {
				return intercept.Code(refusal)
			}
		}
		return next(a)
	})
	host := Must(instance.NewDevice(physical, vk.DeviceDesc{}))(t).Host()
	OK(t, host.CheckSharing())
	Fails(t, host.QueueRouteRefused, vk.Result(refusal), "vkCreateDevice")
	Fails(t, host.CheckQueueRoute(), vk.ErrNotSupported, "VK_ERROR_INITIALIZATION_FAILED")
	if !slices.Equal(host.Extensions, vk.SharingExtensions()) {
		t.Errorf("the host lists the extensions %q", host.Extensions)
	}

	spy.Override("vkCreateDevice", func(intercept.Args, intercept.Func) uintptr { return intercept.Code(refusal) })
	Fails(t, Err(instance.NewDevice(physical, vk.DeviceDesc{})), vk.Result(refusal), "failed too")
}

// A description that a user fills in cannot say whether timelines can be shared, and is not refused for that.
func TestAUsersOwnPhysicalDeviceCanShare(t *testing.T) {
	OK(t, vk.PhysicalDevice{APIVersion: vk.Version12, Extensions: vk.SharingExtensions()}.CheckSharing())
}

// Once an allocation has failed, NVIDIA's driver fails its like until some memory is freed.
func TestAFailedAllocationDoesNotStick(t *testing.T) {
	spy := Spy(t)
	_, d := open(t, Logger(t))
	for _, code := range []int32{vkapi.VK_ERROR_OUT_OF_DEVICE_MEMORY, vkapi.VK_ERROR_OUT_OF_HOST_MEMORY} {
		for _, kind := range []vk.MemoryKind{vk.MemoryDevice, vk.MemoryExportable, vk.MemoryHost} {
			const size = 4096
			stuck := true
			spy.Override("vkAllocateMemory", func(a intercept.Args, next intercept.Func) uintptr {
				if stuck && intercept.Ptr[vkapi.VkMemoryAllocateInfo](a[1]).AllocationSize >= size {
					return intercept.Code(code)
				}
				return next(a)
			})
			spy.Override("vkFreeMemory", func(a intercept.Args, next intercept.Func) uintptr {
				stuck = false
				return next(a)
			})
			OK(t, Must(d.NewBuffer(vk.BufferDesc{Size: size, Memory: kind}))(t).Close())
		}
	}
}

// A driver reports a lack of file descriptors as a lack of memory, and NVIDIA's went on refusing host memory
// afterwards.
func TestADeviceNamesAndSurvivesALackOfDescriptors(t *testing.T) {
	if !InChild(t) { // A driver may not recover, which should not fail the other tests too.
		return
	}
	Use(t)
	_, d := open(t, Logger(t))
	timeline := Must(d.NewTimeline(vk.TimelineDesc{Exportable: true}))(t)
	staging := vk.BufferDesc{Size: 4096, Memory: vk.MemoryHost}

	restore := intercept.ExhaustFiles(t, 0)
	_, exportErr := timeline.Export()
	_, stagingErr := d.NewBuffer(staging)
	restore()

	words := []string{"file descriptors", fmt.Sprint("limit of ", intercept.FileLimit)}
	Fails(t, exportErr, nil, words...)
	if stagingErr != nil { // Not every driver needs a descriptor for host memory.
		Fails(t, stagingErr, nil, words...)
	}
	Must(d.NewBuffer(staging))(t)
	Must(d.NewBuffer(vk.BufferDesc{Size: 4096, Memory: vk.MemoryExportable}))(t)
	OK(t, Must(timeline.Export())(t).Close())
}
