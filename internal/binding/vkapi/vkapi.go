// Package vkapi is the raw binding of the part of Vulkan that vkcuda uses, under its C names.
package vkapi

import (
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

//go:generate go run ../../generate/bindgen

// Library is the Vulkan loader.
var Library = ffi.Library{Files: map[string]string{
	"linux": "libvulkan.so.1", "windows": "vulkan-1.dll", "darwin": "libvulkan.1.dylib",
}}

// GetInstanceProcAddr returns the address of the loader's vkGetInstanceProcAddr.
func GetInstanceProcAddr() (uintptr, error) {
	resolve, err := Library.Load()
	if err != nil {
		return 0, errs.New(errs.ErrNoDriver,
			"vk: cannot load the Vulkan loader (libvulkan1 on Debian and Ubuntu): %w", err)
	}
	address := resolve("vkGetInstanceProcAddr")
	if address == 0 {
		return 0, errs.New(errs.ErrNoDriver, "vk: the Vulkan loader has no vkGetInstanceProcAddr")
	}
	return address, nil
}

// Resolver looks functions up by calling getProcAddr, which is vkGetInstanceProcAddr or
// vkGetDeviceProcAddr, on an instance or a device.
func Resolver(getProcAddr, handle uintptr) ffi.Resolver {
	return func(name string) uintptr {
		return (&Loader{getProcAddr}).VkGetInstanceProcAddr(handle, ffi.CString(name))
	}
}

// DeviceResolver looks up the functions of one of an instance's devices.
func DeviceResolver(getInstanceProcAddr, instance, device uintptr) ffi.Resolver {
	return Resolver(Resolver(getInstanceProcAddr, instance)("vkGetDeviceProcAddr"), device)
}
