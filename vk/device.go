package vk

import (
	"context"
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// A Device is a Vulkan device with one queue, and the parent of all that is made from it.
type Device struct {
	offer
	life         *life.Node
	host         Host
	physical     PhysicalDevice
	memory       vkapi.VkPhysicalDeviceMemoryProperties
	narrowAccess uint32
	draws        bool

	handle      uintptr
	instanceAPI *vkapi.Instance
	api         *vkapi.Device
	timelineAPI *vkapi.Timeline
	exportAPI   *vkapi.Export
	debugAPI    *vkapi.DebugUtils
}

// DeviceDesc describes a device to make.
type DeviceDesc struct {
	// ComputeOnly takes a queue of PhysicalDevice.ComputeFamily in place of QueueFamily.
	ComputeOnly bool
}

// NewDevice makes a device with one queue and what sharing needs. Where the GPU has them, it also
// enables the queue route, BC formats, cube arrays, anisotropy and YCbCr.
func (i *Instance) NewDevice(physical PhysicalDevice, desc DeviceDesc) (*Device, error) {
	if err := physical.CheckSharing(); err != nil {
		return nil, err
	}
	family := physical.QueueFamily
	if desc.ComputeOnly {
		family = physical.ComputeFamily
	}
	if family < 0 {
		return nil, errs.New(ErrNotSupported, "vk: %s has no compute queue of the kind asked for", physical.Name)
	}
	if err := i.life.Enter(); err != nil {
		return nil, err
	}
	defer i.life.Leave()
	if err := errs.Range("vk: the queue family", family, 0, len(i.queueFamilies(uintptr(physical.Handle)))-1); err != nil {
		return nil, err
	}
	host := Host{
		GetInstanceProcAddr: i.getProcAddr, Instance: InstanceHandle(i.handle), PhysicalDevice: physical.Handle,
		QueueFamily: family, APIVersion: Version12, Extensions: SharingExtensions(), TimelineSemaphores: true,
	}
	features := i.optionalFeatures(physical, &host)
	var handle, queue uintptr
	err := check(i.api.VkCreateDevice(uintptr(physical.Handle), &vkapi.VkDeviceCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
		PNext: unsafe.Pointer(&vkapi.VkPhysicalDeviceTimelineSemaphoreFeatures{
			SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES, TimelineSemaphore: 1,
			PNext: unsafe.Pointer(features),
		}),
		QueueCreateInfoCount: 1,
		PQueueCreateInfos: &vkapi.VkDeviceQueueCreateInfo{
			SType:            vkapi.VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
			QueueFamilyIndex: uint32(host.QueueFamily), QueueCount: 1, PQueuePriorities: new(float32(1)),
		},
		EnabledExtensionCount: uint32(len(host.Extensions)), PpEnabledExtensionNames: ffi.CStrings(host.Extensions),
	}, nil, &handle))
	if err != nil {
		return nil, err
	}
	host.Device = DeviceHandle(handle)
	d := i.wrapDevice(host, physical)
	d.api.VkGetDeviceQueue(handle, uint32(host.QueueFamily), 0, &queue)
	d.host.Queue = QueueHandle(queue)
	d.life = life.New(i.life, "vk: device", func() error {
		d.api.VkDestroyDevice(handle, nil)
		return nil
	})
	// So that Close waits for the queue before it destroys the device's objects.
	d.life.UseOn(life.NewQueue(d.life, "vk: queue", func(context.Context) error {
		d.host.QueueLock.Lock()
		defer d.host.QueueLock.Unlock()
		return check(d.api.VkDeviceWaitIdle(handle))
	}, nil))
	return d, nil
}

// optionalFeatures returns a chain that enables those that the device has, and notes them in host.
func (i *Instance) optionalFeatures(physical PhysicalDevice, host *Host) *vkapi.VkPhysicalDeviceFeatures2 {
	addresses := &vkapi.VkPhysicalDeviceBufferDeviceAddressFeatures{SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES}
	chain := &vkapi.VkPhysicalDeviceFeatures2{
		SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
		PNext: unsafe.Pointer(&vkapi.VkPhysicalDeviceSamplerYcbcrConversionFeatures{
			SType: vkapi.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SAMPLER_YCBCR_CONVERSION_FEATURES, PNext: unsafe.Pointer(addresses),
		}),
	}
	i.api.VkGetPhysicalDeviceFeatures2(uintptr(physical.Handle), chain)
	has := chain.Features
	chain.Features = vkapi.VkPhysicalDeviceFeatures{
		TextureCompressionBC: has.TextureCompressionBC, ImageCubeArray: has.ImageCubeArray, SamplerAnisotropy: has.SamplerAnisotropy,
	}
	addresses.BufferDeviceAddressCaptureReplay, addresses.BufferDeviceAddressMultiDevice = 0, 0
	host.BufferAddresses, host.Anisotropy, host.CubeArrays = addresses.BufferDeviceAddress != 0, has.SamplerAnisotropy != 0, has.ImageCubeArray != 0
	if physical.CheckQueueRoute() == nil {
		host.Extensions = append(host.Extensions, QueueRouteExtensions()...)
	}
	return chain
}

// BorrowDevice wraps a device that the caller owns and keeps alive. Closing the result closes what
// was made from it; the caller's device is neither destroyed nor waited for.
func BorrowDevice(host Host) (*Device, error) {
	if host.Instance == 0 || host.PhysicalDevice == 0 || host.Device == 0 || host.Queue == 0 {
		return nil, errs.Invalid("vk: Host.Instance, PhysicalDevice, Device and Queue must all be set")
	}
	instance, err := BorrowInstance(host.Instance, host.GetInstanceProcAddr)
	if err != nil {
		return nil, err
	}
	physical, err := instance.describe(uintptr(host.PhysicalDevice))
	families := len(instance.queueFamilies(uintptr(host.PhysicalDevice)))
	if err := errors.Join(err, errs.Range("vk: Host.QueueFamily", host.QueueFamily, 0, families-1)); err != nil {
		return nil, err
	}
	host.GetInstanceProcAddr, host.Extensions = instance.getProcAddr, slices.Clone(host.Extensions)
	d := instance.wrapDevice(host, physical)
	d.life = life.New(nil, "vk: device", nil)
	return d, nil
}

func (i *Instance) wrapDevice(host Host, physical PhysicalDevice) *Device {
	if host.QueueLock == nil {
		host.QueueLock = new(sync.Mutex)
	}
	resolve := vkapi.DeviceResolver(i.getProcAddr, i.handle, uintptr(host.Device))
	d := &Device{
		host: host, physical: physical, handle: uintptr(host.Device), instanceAPI: i.api,
		api: vkapi.LoadDevice(resolve), timelineAPI: vkapi.LoadTimeline(resolve), exportAPI: vkapi.LoadExport(resolve),
		debugAPI: vkapi.LoadDebugUtils(vkapi.Resolver(i.getProcAddr, i.handle)),
	}
	flags := i.queueFamilies(uintptr(physical.Handle))[host.QueueFamily].QueueFlags
	d.narrowAccess, d.draws = narrowAccess(flags), flags&vkapi.VK_QUEUE_GRAPHICS_BIT != 0
	i.api.VkGetPhysicalDeviceMemoryProperties(uintptr(physical.Handle), &d.memory)
	return d
}

// Host returns the device's handles and queue lock, for use with another binding.
func (d *Device) Host() Host {
	host := d.host
	host.Extensions = slices.Clone(host.Extensions)
	return life.IfOpen(d.life, host)
}

// QueueFamily returns the family of the device's queue.
func (d *Device) QueueFamily() int { return d.host.QueueFamily }

// Physical describes the GPU.
func (d *Device) Physical() PhysicalDevice { return d.physical }

// Close closes what was made from the device, and destroys it unless it was borrowed.
func (d *Device) Close() error { return d.life.Close() }
