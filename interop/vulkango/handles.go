package vulkango

import (
	"unsafe"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/vk"
)

// recast keeps a handle's 64 bits, which are often no address, away from Go's pointer checks.
func recast[To, From any](handle From) To { return *(*To)(unsafe.Pointer(&handle)) }

// InstanceHandle converts a handle from vulkan-go to package vk.
func InstanceHandle(h vulkan.Instance) vk.InstanceHandle { return recast[vk.InstanceHandle](h) }

// PhysicalDeviceHandle converts a handle from vulkan-go to package vk.
func PhysicalDeviceHandle(h vulkan.PhysicalDevice) vk.PhysicalDeviceHandle {
	return recast[vk.PhysicalDeviceHandle](h)
}

// DeviceHandle converts a handle from vulkan-go to package vk.
func DeviceHandle(h vulkan.Device) vk.DeviceHandle { return recast[vk.DeviceHandle](h) }

// QueueHandle converts a handle from vulkan-go to package vk.
func QueueHandle(h vulkan.Queue) vk.QueueHandle { return recast[vk.QueueHandle](h) }

// CommandBufferHandle converts a handle from vulkan-go to package vk.
func CommandBufferHandle(h vulkan.CommandBuffer) vk.CommandBufferHandle {
	return recast[vk.CommandBufferHandle](h)
}

// MemoryHandle converts a handle from vulkan-go to package vk.
func MemoryHandle(h vulkan.DeviceMemory) vk.MemoryHandle { return recast[vk.MemoryHandle](h) }

// BufferHandle converts a handle from vulkan-go to package vk.
func BufferHandle(h vulkan.Buffer) vk.BufferHandle { return recast[vk.BufferHandle](h) }

// ImageHandle converts a handle from vulkan-go to package vk.
func ImageHandle(h vulkan.Image) vk.ImageHandle { return recast[vk.ImageHandle](h) }

// SemaphoreHandle converts a handle from vulkan-go to package vk.
func SemaphoreHandle(h vulkan.Semaphore) vk.SemaphoreHandle { return recast[vk.SemaphoreHandle](h) }

// FenceHandle converts a handle from vulkan-go to package vk.
func FenceHandle(h vulkan.Fence) vk.FenceHandle { return recast[vk.FenceHandle](h) }

// PhysicalDevice converts a handle from package vk to vulkan-go.
func PhysicalDevice(h vk.PhysicalDeviceHandle) vulkan.PhysicalDevice {
	return recast[vulkan.PhysicalDevice](h)
}

// Buffer converts a handle from package vk to vulkan-go.
func Buffer(h vk.BufferHandle) vulkan.Buffer { return recast[vulkan.Buffer](h) }

// Image converts a handle from package vk to vulkan-go.
func Image(h vk.ImageHandle) vulkan.Image { return recast[vulkan.Image](h) }

// Semaphore converts a handle from package vk to vulkan-go.
func Semaphore(h vk.SemaphoreHandle) vulkan.Semaphore { return recast[vulkan.Semaphore](h) }

// Surface takes the results of GLFW's CreateWindowSurface, which gives the address of a handle
// that nothing keeps alive. Call it directly on them: Surface(window.CreateWindowSurface(...)).
func Surface(address uintptr, err error) (vulkan.Surface, error) {
	if err != nil {
		return vulkan.NullSurface, err
	}
	return *(*vulkan.Surface)(ffi.Pointer(address)), nil
}
