//go:build linux

package gputest

import (
	"math/bits"
	"slices"
	"testing"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/internal/gpu/compute"
	"github.com/vkcuda/vkcuda/vk"
)

// An Engine is a renderer that makes its own device, memory, buffers and images, with none of
// package vk's help. What it makes lasts until the test that is passed in ends.
type Engine struct {
	Host vk.Host
	// Queues has one queue of each family that can copy; its index is the family.
	Queues []vk.QueueHandle

	api      *vkapi.Device
	families []uint32
	memory   vkapi.VkPhysicalDeviceMemoryProperties
}

// NewEngine makes a device on the first of NVIDIA's GPUs. It is validated, except in a benchmark.
func NewEngine(tb testing.TB) *Engine {
	tb.Helper()
	_, timed := tb.(*testing.B)
	instance := Must(vk.NewInstance(vk.InstanceDesc{Validate: !timed}))(tb)
	tb.Cleanup(func() { OK(tb, instance.Close()) })
	if !timed {
		OK(tb, instance.LogValidation(Logger(tb)))
	}
	e := &Engine{Host: vk.Host{
		GetInstanceProcAddr: Must(vkapi.GetInstanceProcAddr())(tb),
		Instance:            instance.Handle(),
		APIVersion:          vk.Version12,
		Extensions:          slices.Concat(vk.SharingExtensions(), vk.QueueRouteExtensions()),
		TimelineSemaphores:  true,
		BufferAddresses:     true,
	}}
	for _, physical := range Must(instance.PhysicalDevices())(tb) {
		if physical.VendorID == 0x10de && e.Host.PhysicalDevice == 0 {
			e.Host.PhysicalDevice = physical.Handle
		}
	}
	e.createDevice(tb, vkapi.LoadInstance(vkapi.Resolver(e.Host.GetInstanceProcAddr, uintptr(instance.Handle()))))
	return e
}

func (e *Engine) createDevice(tb testing.TB, api *vkapi.Instance) {
	physical := uintptr(e.Host.PhysicalDevice)
	count := uint32(3)
	families := make([]vkapi.VkQueueFamilyProperties, 3)
	api.VkGetPhysicalDeviceMemoryProperties(physical, &e.memory)
	// The first three families are enough, as NVIDIA's later ones are for video.
	api.VkGetPhysicalDeviceQueueFamilyProperties(physical, &count, &families[0])
	var queues []vkapi.VkDeviceQueueCreateInfo
	for family := range count {
		e.families = append(e.families, family)
		queues = append(queues, vkapi.VkDeviceQueueCreateInfo{
			SType:            vkapi.VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
			QueueFamilyIndex: family,
			QueueCount:       1,
			PQueuePriorities: new(float32(1)),
		})
	}
	var device uintptr
	check(tb, api.VkCreateDevice(physical, &vkapi.VkDeviceCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, QueueCreateInfoCount: count, PQueueCreateInfos: &queues[0],
		EnabledExtensionCount: uint32(len(e.Host.Extensions)), PpEnabledExtensionNames: ffi.CStrings(e.Host.Extensions),
		PNext: unsafe.Pointer(&vkapi.VkPhysicalDeviceTimelineSemaphoreFeatures{
			SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, TimelineSemaphore: 1,
			PNext: unsafe.Pointer(&vkapi.VkPhysicalDeviceBufferDeviceAddressFeatures{
				SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, BufferDeviceAddress: 1,
			}),
		}),
	}, nil, &device))
	e.Host.Device = vk.DeviceHandle(device)
	e.api = vkapi.LoadDevice(compute.Resolver(e.Host))
	tb.Cleanup(func() { e.api.VkDestroyDevice(device, nil) })
	for family := range count {
		var queue uintptr
		e.api.VkGetDeviceQueue(device, family, 0, &queue)
		e.Queues = append(e.Queues, vk.QueueHandle(queue))
	}
	e.Host.Queue = e.Queues[0]
}

func check(tb testing.TB, status ffi.Status) {
	if status.Code != 0 {
		tb.Fatalf("%s: %v", status.Call, vk.Result(status.Code))
	}
}

// TypeBits has the bit of the memory type that Allocate uses: the first device-local one.
func (e *Engine) TypeBits() uint32 {
	index := 0
	for e.memory.MemoryTypes[index].PropertyFlags&vkapi.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT == 0 {
		index++
	}
	return 1 << index
}

const opaqueFD = vkapi.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT

// Allocate makes an exportable block.
func (e *Engine) Allocate(tb testing.TB, size int) vk.MemoryHandle { return e.allocate(tb, size, nil) }

func (e *Engine) allocate(tb testing.TB, size int, owner *vkapi.VkMemoryDedicatedAllocateInfo) vk.MemoryHandle {
	r := Scope(tb, e.Host)
	memory := compute.Create(r, &vkapi.VkMemoryAllocateInfo{
		SType:           vkapi.VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
		AllocationSize:  uint64(size),
		MemoryTypeIndex: uint32(bits.TrailingZeros32(e.TypeBits())),
		PNext: unsafe.Pointer(&vkapi.VkExportMemoryAllocateInfo{
			SType:       vkapi.VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO,
			PNext:       unsafe.Pointer(owner),
			HandleTypes: opaqueFD,
		}),
	}, e.api.VkAllocateMemory, e.api.VkFreeMemory)
	OK(tb, r.Err)
	return vk.MemoryHandle(memory)
}

// Buffer makes a buffer at an offset. If concurrent is set, all the queue families share it.
func (e *Engine) Buffer(
	tb testing.TB, memory vk.MemoryHandle, offset int, desc vk.BufferDesc, concurrent bool,
) vk.BufferHandle {
	info := vkapi.VkBufferCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, Size: uint64(desc.Size), Usage: uint32(desc.Usage),
		PNext: unsafe.Pointer(&vkapi.VkExternalMemoryBufferCreateInfo{
			SType:       vkapi.VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
			HandleTypes: opaqueFD,
		}),
	}
	if concurrent {
		info.SharingMode = vkapi.VK_SHARING_MODE_CONCURRENT
		info.QueueFamilyIndexCount = uint32(len(e.families))
		info.PQueueFamilyIndices = &e.families[0]
	}
	r := Scope(tb, e.Host)
	buffer := compute.Create(r, &info, e.api.VkCreateBuffer, e.api.VkDestroyBuffer)
	OK(tb, r.Err)
	check(tb, e.api.VkBindBufferMemory(r.Device, buffer, uintptr(memory), uint64(offset)))
	return vk.BufferHandle(buffer)
}

// A BoundImage takes the bytes from Start to End of its memory.
type BoundImage struct {
	Image      vk.ImageHandle
	Memory     vk.MemoryHandle
	Start, End int
}

// Image makes an image at the first offset, from the given one on, that Vulkan allows. If memory is
// 0, it gets a dedicated allocation.
func (e *Engine) Image(tb testing.TB, memory vk.MemoryHandle, from int, desc vk.ImageDesc) BoundImage {
	desc = inner.Take((*vk.Device)(nil)).WithDefaults(desc)
	info := vkapi.VkImageCreateInfo{
		SType:     vkapi.VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
		ImageType: vkapi.VK_IMAGE_TYPE_2D,
		Format:    uint32(desc.Format),
		Usage:     uint32(desc.Usage),
		Extent: vkapi.VkExtent3D{
			Width:  uint32(desc.Width),
			Height: uint32(desc.Height),
			Depth:  uint32(desc.Depth),
		},
		MipLevels:   uint32(desc.Levels),
		ArrayLayers: uint32(desc.Layers),
		Samples:     1,
		PNext: unsafe.Pointer(&vkapi.VkExternalMemoryImageCreateInfo{
			SType:       vkapi.VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO,
			HandleTypes: opaqueFD,
		}),
	}
	switch desc.Shape {
	case vk.Shape1D:
		info.ImageType = vkapi.VK_IMAGE_TYPE_1D
	case vk.Shape3D:
		info.ImageType = vkapi.VK_IMAGE_TYPE_3D
	case vk.ShapeCube:
		info.Flags = vkapi.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT
	}
	if desc.Linear {
		info.Tiling = vkapi.VK_IMAGE_TILING_LINEAR
	}
	r := Scope(tb, e.Host)
	image := compute.Create(r, &info, e.api.VkCreateImage, e.api.VkDestroyImage)
	OK(tb, r.Err)
	answer := vkapi.VkMemoryRequirements2{SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_REQUIREMENTS_2}
	e.api.VkGetImageMemoryRequirements2(r.Device, &vkapi.VkImageMemoryRequirementsInfo2{
		SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_MEMORY_REQUIREMENTS_INFO_2,
		Image: image,
	}, &answer)
	size, alignment := int(answer.MemoryRequirements.Size), int(answer.MemoryRequirements.Alignment)
	start := (from + alignment - 1) / alignment * alignment
	if memory == 0 {
		memory = e.allocate(tb, size, &vkapi.VkMemoryDedicatedAllocateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_MEMORY_DEDICATED_ALLOCATE_INFO,
			Image: image,
		})
		start = 0
	}
	check(tb, e.api.VkBindImageMemory(r.Device, image, uintptr(memory), uint64(start)))
	return BoundImage{vk.ImageHandle(image), memory, start, start + size}
}
