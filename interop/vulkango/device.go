// Package vulkango connects a renderer written on github.com/vulkan-go/vulkan to package
// interop, with no unsafe in the renderer. Like vulkan-go, it needs cgo.
//
// Call [Load] in place of vulkan.Init, make the device with [CreateDevice], and give the Host
// that it returns to interop.Adopt. The other functions convert handles, and each is named after
// the type that it returns. Nothing here owns anything.
//
// Submit through interop's Device.Submit, not vulkan.QueueSubmit: vulkan-go lets a finalizer
// free the slice of a call that is still running.
package vulkango

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/ffi"
	"github.com/vkcuda/vkcuda/internal/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

// Load initialises vulkan-go from the system's Vulkan loader; vulkan-go's own way needs the
// development package. Its state is global, so call this once, from package main, and call
// vulkan.InitInstance as usual.
func Load() error {
	getProcAddr, err := vkapi.GetInstanceProcAddr()
	if err != nil {
		return err
	}
	vulkan.SetGetInstanceProcAddr(ffi.Pointer(getProcAddr))
	return vulkan.Init()
}

// CreateDevice is vulkan.CreateDevice with the extensions and the feature that sharing needs
// added to info. apiVersion is what the instance was made with.
//
// The Host describes the first queue in info. Set its QueueLock if more than one goroutine will
// use that queue, this library's calls included. The caller destroys the device.
func CreateDevice(instance vulkan.Instance, apiVersion uint32, physical vulkan.PhysicalDevice, info vulkan.DeviceCreateInfo) (vulkan.Device, vk.Host, error) {
	if len(info.PQueueCreateInfos) == 0 {
		return nil, vk.Host{}, errs.Invalid("vulkango: the DeviceCreateInfo has no queue")
	}
	host := vk.Host{
		Instance: InstanceHandle(instance), PhysicalDevice: PhysicalDeviceHandle(physical),
		QueueFamily: int(info.PQueueCreateInfos[0].QueueFamilyIndex), APIVersion: vk.Version(apiVersion),
		Extensions: vk.SharingExtensions(), TimelineSemaphores: true,
	}
	for _, name := range info.PpEnabledExtensionNames {
		if name = strings.TrimRight(name, "\x00"); !slices.Contains(host.Extensions, name) {
			host.Extensions = append(host.Extensions, name)
		}
	}
	if err := canShare(host); err != nil {
		return nil, vk.Host{}, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	chain, err := withTimelines(info.PNext, &pinner)
	if err != nil {
		return nil, vk.Host{}, err
	}
	// A fresh struct, as vulkan-go ignores changes to one that it has already passed to C.
	amended := vulkan.DeviceCreateInfo{
		SType: vulkan.StructureTypeDeviceCreateInfo, PNext: chain, Flags: info.Flags,
		QueueCreateInfoCount: uint32(len(info.PQueueCreateInfos)), PQueueCreateInfos: info.PQueueCreateInfos,
		EnabledLayerCount: info.EnabledLayerCount, PpEnabledLayerNames: info.PpEnabledLayerNames,
		EnabledExtensionCount: uint32(len(host.Extensions)), PEnabledFeatures: info.PEnabledFeatures,
	}
	for _, name := range host.Extensions {
		amended.PpEnabledExtensionNames = append(amended.PpEnabledExtensionNames, name+"\x00")
	}
	defer amended.Free()
	var (
		device vulkan.Device
		queue  vulkan.Queue
	)
	if result := vulkan.CreateDevice(physical, &amended, nil, &device); result != vulkan.Success {
		return nil, vk.Host{}, fmt.Errorf("vulkango: vkCreateDevice: %w", vk.Result(result))
	}
	vulkan.GetDeviceQueue(device, uint32(host.QueueFamily), 0, &queue)
	host.Device, host.Queue = DeviceHandle(device), QueueHandle(queue)
	return device, host, nil
}

func canShare(host vk.Host) error {
	if err := host.CanShare(); err != nil {
		return err
	}
	instance, err := vk.BorrowInstance(host.Instance, 0)
	if err != nil {
		return err
	}
	defer instance.Close()
	devices, err := instance.PhysicalDevices()
	if err != nil {
		return err
	}
	for _, device := range devices {
		if device.Handle == host.PhysicalDevice {
			return device.CanShare()
		}
	}
	return errs.Invalid("vulkango: the physical device is not one of the instance's")
}

// withTimelines returns a pNext chain that enables timeline semaphores. Vulkan allows only one
// struct in a chain to mention them.
func withTimelines(chain unsafe.Pointer, pinner *runtime.Pinner) (unsafe.Pointer, error) {
	for link := (*vkapi.VkBaseOutStructure)(chain); link != nil; link = link.PNext {
		var enabled uint32
		switch link.SType {
		case vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES:
			enabled = (*vkapi.VkPhysicalDeviceTimelineSemaphoreFeatures)(unsafe.Pointer(link)).TimelineSemaphore
		case vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
			enabled = (*vkapi.VkPhysicalDeviceVulkan12Features)(unsafe.Pointer(link)).TimelineSemaphore
		default:
			continue
		}
		if enabled == 0 {
			return nil, errs.Invalid("vulkango: a struct in DeviceCreateInfo.PNext has timelineSemaphore off; sharing needs it on")
		}
		return chain, nil
	}
	features := &vkapi.VkPhysicalDeviceTimelineSemaphoreFeatures{
		SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, PNext: chain, TimelineSemaphore: 1,
	}
	pinner.Pin(features)
	return unsafe.Pointer(features), nil
}
