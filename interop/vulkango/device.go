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

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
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
// added to info, and those of the queue route if the device offers them. apiVersion is what the instance was made with.
//
// The Host describes the first queue in info. Set its QueueLock if more than one goroutine will
// use that queue, this library's calls included. The caller destroys the device.
func CreateDevice(instance vulkan.Instance, apiVersion vk.Version, physical vulkan.PhysicalDevice, info vulkan.DeviceCreateInfo) (vulkan.Device, vk.Host, error) {
	if len(info.PQueueCreateInfos) == 0 {
		return nil, vk.Host{}, errs.Invalid("vulkango: the DeviceCreateInfo has no queue")
	}
	host := vk.Host{
		Instance: InstanceHandle(instance), PhysicalDevice: PhysicalDeviceHandle(physical),
		QueueFamily: int(info.PQueueCreateInfos[0].QueueFamilyIndex), APIVersion: apiVersion,
		Extensions: vk.SharingExtensions(), TimelineSemaphores: true,
	}
	offers, err := describe(host)
	if err != nil {
		return nil, vk.Host{}, err
	}
	if offers.CheckQueueRoute() == nil {
		host.Extensions = append(host.Extensions, vk.QueueRouteExtensions()...)
	}
	for _, name := range info.PpEnabledExtensionNames {
		if name = strings.TrimRight(name, "\x00"); !slices.Contains(host.Extensions, name) {
			host.Extensions = append(host.Extensions, name)
		}
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	chain, err := withFeatures(info, offers.CheckQueueRoute() == nil, &host, &pinner)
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

// describe returns the host's physical device, if both can share.
func describe(host vk.Host) (none vk.PhysicalDevice, err error) {
	if err := host.CheckSharing(); err != nil {
		return none, err
	}
	instance, err := vk.BorrowInstance(host.Instance, 0)
	if err != nil {
		return none, err
	}
	defer instance.Close()
	devices, err := instance.PhysicalDevices()
	if err != nil {
		return none, err
	}
	for _, device := range devices {
		if device.Handle == host.PhysicalDevice {
			return device, device.CheckSharing()
		}
	}
	return none, errs.Invalid("vulkango: the physical device is not one of the instance's")
}

// withFeatures returns a pNext chain that enables timeline semaphores and, if asked, buffer
// addresses, and notes in host what is enabled. Vulkan allows only one struct in a chain to mention
// a feature, so the caller's word stands.
func withFeatures(info vulkan.DeviceCreateInfo, addresses bool, host *vk.Host, pinner *runtime.Pinner) (unsafe.Pointer, error) {
	for _, features := range info.PEnabledFeatures {
		host.Anisotropy, host.CubeArrays = features.SamplerAnisotropy != 0, features.ImageCubeArray != 0
	}
	chain := info.PNext
	var timelines, addressed *uint32
	for link := (*vkapi.VkBaseOutStructure)(chain); link != nil; link = link.PNext {
		switch at := unsafe.Pointer(link); link.SType {
		case vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES:
			timelines = &(*vkapi.VkPhysicalDeviceTimelineSemaphoreFeatures)(at).TimelineSemaphore
		case vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES:
			addressed = &(*vkapi.VkPhysicalDeviceBufferDeviceAddressFeatures)(at).BufferDeviceAddress
		case vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES:
			features := (*vkapi.VkPhysicalDeviceVulkan12Features)(at)
			timelines, addressed = &features.TimelineSemaphore, &features.BufferDeviceAddress
		case vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2:
			features := &(*vkapi.VkPhysicalDeviceFeatures2)(at).Features
			host.Anisotropy, host.CubeArrays = features.SamplerAnisotropy != 0, features.ImageCubeArray != 0
		}
	}
	if timelines == nil {
		chain = unsafe.Pointer(&vkapi.VkPhysicalDeviceTimelineSemaphoreFeatures{
			SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, PNext: chain, TimelineSemaphore: 1,
		})
		pinner.Pin(chain)
	} else if *timelines == 0 {
		return nil, errs.Invalid("vulkango: a struct in DeviceCreateInfo.PNext has timelineSemaphore off; sharing needs it on")
	}
	// Vulkan forbids the feature together with the older extension for it.
	if addressed == nil && addresses && !slices.Contains(host.Extensions, "VK_EXT_buffer_device_address") {
		features := &vkapi.VkPhysicalDeviceBufferDeviceAddressFeatures{
			SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES, PNext: chain, BufferDeviceAddress: 1,
		}
		pinner.Pin(features)
		chain, addressed = unsafe.Pointer(features), &features.BufferDeviceAddress
	}
	host.BufferAddresses = addressed != nil && *addressed != 0
	return chain, nil
}
