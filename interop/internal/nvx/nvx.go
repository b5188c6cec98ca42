// Package nvx runs CUDA kernels in a Vulkan queue, through NVIDIA's VK_NVX_binary_import and
// VK_NVX_image_view_handle. It keeps no lifetimes: its caller does.
package nvx

import (
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

// A Device is a Vulkan device that has the extensions.
type Device struct {
	host     vk.Host
	handle   uintptr
	api      *vkapi.Launch
	views    *vkapi.Renderer
	families []vkapi.VkQueueFamilyProperties
}

// Open returns the reason if the host has not enabled what is needed.
func Open(host vk.Host) (*Device, error) {
	if err := host.CheckQueueRoute(); err != nil {
		return nil, err
	}
	instance := vkapi.Resolver(host.GetInstanceProcAddr, uintptr(host.Instance))
	resolve := vkapi.DeviceResolver(host.GetInstanceProcAddr, uintptr(host.Instance), uintptr(host.Device))
	// These return no result, so a missing one would be a crash.
	for _, name := range []string{"vkCmdCuLaunchKernelNVX", "vkGetImageViewHandleNVX", "vkGetBufferDeviceAddress"} {
		if resolve(name) == 0 {
			return nil, errs.New(errs.ErrNotSupported, "vk: the queue route needs %s, which is missing although the Host lists its extension", name)
		}
	}
	count, families := uint32(32), make([]vkapi.VkQueueFamilyProperties, 32)
	vkapi.LoadInstance(instance).VkGetPhysicalDeviceQueueFamilyProperties(uintptr(host.PhysicalDevice), &count, &families[0])
	return &Device{host, uintptr(host.Device), vkapi.LoadLaunch(resolve), vkapi.LoadRenderer(resolve), families[:count]}, nil
}

func check(status ffi.Status) error {
	if status.Code == vkapi.VK_SUCCESS {
		return nil
	}
	return fmt.Errorf("vk: %s: %w", status.Call, vk.Result(status.Code))
}

// CheckFamily refuses a queue family that cannot run kernels.
func (d *Device) CheckFamily(family int) error {
	if d.families[family].QueueFlags&vkapi.VK_QUEUE_COMPUTE_BIT == 0 {
		return errs.New(errs.ErrNotSupported, "vk: queue family %d has no compute, so it cannot run kernels", family)
	}
	return nil
}

// Address returns the device address of a buffer that has one.
func (d *Device) Address(buffer vk.BufferHandle) uint64 {
	info := vkapi.VkBufferDeviceAddressInfo{SType: vkapi.VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, Buffer: uintptr(buffer)}
	return uint64(d.api.VkGetBufferDeviceAddress(d.handle, &info))
}

// A Module is compiled PTX, and owns its functions. It is not safe for concurrent use.
type Module struct {
	dev       *Device
	handle    uintptr
	functions map[string]uintptr
}

// LoadModule compiles PTX.
func (d *Device) LoadModule(ptx string) (*Module, error) {
	m := &Module{dev: d, functions: map[string]uintptr{}}
	err := check(d.api.VkCreateCuModuleNVX(d.handle, &vkapi.VkCuModuleCreateInfoNVX{
		SType: vkapi.VK_STRUCTURE_TYPE_CU_MODULE_CREATE_INFO_NVX, DataSize: uint64(len(ptx) + 1), PData: unsafe.Pointer(ffi.CString(ptx)),
	}, nil, &m.handle))
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Function returns a kernel's VkCuFunctionNVX.
func (m *Module) Function(name string) (function uintptr, err error) {
	if function = m.functions[name]; function != 0 {
		return function, nil
	}
	err = check(m.dev.api.VkCreateCuFunctionNVX(m.dev.handle, &vkapi.VkCuFunctionCreateInfoNVX{
		SType: vkapi.VK_STRUCTURE_TYPE_CU_FUNCTION_CREATE_INFO_NVX, Module: m.handle, PName: ffi.CString(name),
	}, nil, &function))
	if err != nil {
		return 0, err
	}
	m.functions[name] = function
	return function, nil
}

// Close destroys the module and its functions.
func (m *Module) Close() {
	for _, function := range m.functions {
		m.dev.api.VkDestroyCuFunctionNVX(m.dev.handle, function, nil)
	}
	m.dev.api.VkDestroyCuModuleNVX(m.dev.handle, m.handle, nil)
}

// MaxSharedBytes is a block's shared memory. The extension has no way to ask for more.
const MaxSharedBytes = 48 << 10

// launchCall is heap memory for the driver's parameters, pooled so that a frame allocates nothing.
type launchCall struct {
	info   vkapi.VkCuLaunchInfoNVX
	size   uint64
	extras [5]uintptr
}

var launchCalls = sync.Pool{New: func() any { return new(launchCall) }}

// Launch records a kernel. The grid has its defaults filled in, and args must be on the heap.
func (d *Device) Launch(cmd vk.CommandBufferHandle, function uintptr, grid cu.Grid, args []byte) {
	call := launchCalls.Get().(*launchCall)
	defer launchCalls.Put(call)
	call.info = vkapi.VkCuLaunchInfoNVX{
		SType: vkapi.VK_STRUCTURE_TYPE_CU_LAUNCH_INFO_NVX, Function: function, SharedMemBytes: uint32(grid.SharedBytes),
		GridDimX: uint32(grid.Blocks.X), GridDimY: uint32(grid.Blocks.Y), GridDimZ: uint32(grid.Blocks.Z),
		BlockDimX: uint32(grid.Threads.X), BlockDimY: uint32(grid.Threads.Y), BlockDimZ: uint32(grid.Threads.Z),
	}
	if len(args) > 0 {
		const end, bufferPointer, bufferSize = 0, 1, 2 // CU_LAUNCH_PARAM_*
		call.size = uint64(len(args))
		call.extras = [...]uintptr{bufferPointer, uintptr(unsafe.Pointer(&args[0])), bufferSize, uintptr(unsafe.Pointer(&call.size)), end}
		call.info.ExtraCount, call.info.PExtras = 1, (*unsafe.Pointer)(unsafe.Pointer(&call.extras))
	}
	d.api.VkCmdCuLaunchKernelNVX(uintptr(cmd), &call.info)
	runtime.KeepAlive(args)
}
