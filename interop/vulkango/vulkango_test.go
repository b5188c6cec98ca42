package vulkango_test

import (
	"runtime"
	"testing"
	"unsafe"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/interop/vulkango"
	"github.com/vkcuda/vkcuda/vk"
)

func TestCreateDevice(t *testing.T) {
	Use(t)
	OK(t, vulkango.Load())
	const version = uint32(vk.Version12)
	var instance vulkan.Instance
	OK(t, vulkan.Error(vulkan.CreateInstance(&vulkan.InstanceCreateInfo{
		SType:             vulkan.StructureTypeInstanceCreateInfo,
		PApplicationInfo:  &vulkan.ApplicationInfo{SType: vulkan.StructureTypeApplicationInfo, ApiVersion: version},
		EnabledLayerCount: 1, PpEnabledLayerNames: []string{vk.ValidationLayer + "\x00"},
		EnabledExtensionCount: 1, PpEnabledExtensionNames: []string{vk.DebugUtilsExtension + "\x00"},
	}, nil, &instance)))
	OK(t, vulkan.InitInstance(instance))
	defer vulkan.DestroyInstance(instance, nil)
	borrowed := Must(vk.BorrowInstance(vulkango.InstanceHandle(instance), 0))(t)
	defer borrowed.Close()
	OK(t, borrowed.LogValidation(Logger(t)))
	physical := vulkango.PhysicalDevice(Must(interop.GPUs(borrowed))(t)[0].Vulkan.Handle)

	features := &vkapi.VkPhysicalDeviceVulkan12Features{SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES}
	var pinner runtime.Pinner
	pinner.Pin(features)
	defer pinner.Unpin()
	create := func(version uint32, chain unsafe.Pointer) error {
		device, host, err := vulkango.CreateDevice(instance, vk.Version(version), physical, vulkan.DeviceCreateInfo{
			PNext: chain, PpEnabledExtensionNames: []string{"VK_KHR_external_memory_fd\x00"},
			PQueueCreateInfos: []vulkan.DeviceQueueCreateInfo{{SType: vulkan.StructureTypeDeviceQueueCreateInfo, QueueCount: 1, PQueuePriorities: []float32{1}}},
		})
		if err != nil {
			return err
		}
		defer vulkan.DestroyDevice(device, nil)
		if route := host.CheckQueueRoute(); len(host.Extensions) != 4 || (route == nil) != (chain == nil || features.BufferDeviceAddress != 0) {
			t.Errorf("enabled %q; the queue route: %v", host.Extensions, route)
		}
		shared := Must(interop.Adopt(interop.Host{Vulkan: host}))(t)
		defer shared.Close()
		return Err(shared.NewRing(t.Context(), interop.RingDesc{Buffers: []interop.BufferDesc{{Size: 4}}}))
	}
	OK(t, create(version, nil))
	Fails(t, create(vulkan.MakeVersion(1, 1, 0), nil), vk.ErrNotSupported, "apiVersion 1.2")
	Fails(t, create(version, unsafe.Pointer(features)), vk.ErrInvalid, "timelineSemaphore")
	features.TimelineSemaphore = 1
	OK(t, create(version, unsafe.Pointer(features)))
	features.BufferDeviceAddress = 1
	OK(t, create(version, unsafe.Pointer(features)))
}

func TestHandlesKeepTheirBits(t *testing.T) {
	for _, bits := range []vk.ImageHandle{0, 1, 0xfa21a40000000003} {
		handle := vulkango.Image(bits)
		runtime.GC()
		if got := vulkango.ImageHandle(handle); got != bits {
			t.Errorf("%#x came back as %#x", bits, got)
		}
	}
}
