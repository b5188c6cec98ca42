package vk

import (
	"fmt"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// Errors to test for with [errors.Is]. Packages cu and interop use the same values.
var (
	// ErrClosed means that an object, or its parent, has been closed.
	ErrClosed = errs.ErrClosed
	// ErrInvalid means that an argument is wrong.
	ErrInvalid = errs.ErrInvalid
	// ErrNotSupported means that this platform, driver or GPU lacks a feature.
	ErrNotSupported = errs.ErrNotSupported
	// ErrNoDriver means that there is no Vulkan loader, or that it found no driver.
	ErrNoDriver = errs.ErrNoDriver
	// ErrOutOfMemory means that an allocation did not fit. The device is still usable.
	ErrOutOfMemory = errs.ErrOutOfMemory
	// ErrDeviceLost means that the device has failed. Close it and make a new one.
	ErrDeviceLost = errs.ErrDeviceLost
)

// Result is a VkResult other than success. Errors from the driver wrap one, for [errors.As].
type Result int32

// Error returns the code's name in the Vulkan specification.
func (r Result) Error() string {
	if name, ok := vkapi.ResultNames[int32(r)]; ok {
		return name
	}
	return fmt.Sprintf("VkResult %d", int32(r))
}

// Is matches the code with this package's errors.
func (r Result) Is(target error) bool { return target == resultKinds[r] }

var resultKinds = map[Result]error{
	vkapi.VK_ERROR_OUT_OF_HOST_MEMORY:    ErrOutOfMemory,
	vkapi.VK_ERROR_OUT_OF_DEVICE_MEMORY:  ErrOutOfMemory,
	vkapi.VK_ERROR_DEVICE_LOST:           ErrDeviceLost,
	vkapi.VK_ERROR_INCOMPATIBLE_DRIVER:   ErrNoDriver,
	vkapi.VK_ERROR_EXTENSION_NOT_PRESENT: ErrNotSupported,
	vkapi.VK_ERROR_FEATURE_NOT_PRESENT:   ErrNotSupported,
	vkapi.VK_ERROR_FORMAT_NOT_SUPPORTED:  ErrNotSupported,
}

// check turns the outcome of a driver call into an error that names the call.
func check(status ffi.Status) error {
	switch status.Code {
	case vkapi.VK_SUCCESS:
		return nil
	case ffi.Missing:
		return errs.New(ErrNotSupported,
			"vk: %s is missing; its extension or Vulkan version is not enabled", status.Call)
	default:
		return fd.Explain(fmt.Errorf("vk: %s: %w", status.Call, Result(status.Code)))
	}
}

// enumerate runs Vulkan's two-call pattern, again if the list grows in between.
func enumerate[T any](list func(count *uint32, items *T) ffi.Status) ([]T, error) {
	for {
		var count uint32
		if err := check(list(&count, nil)); err != nil {
			return nil, err
		}
		if count == 0 {
			return nil, nil
		}
		items := make([]T, count)
		status := list(&count, &items[0])
		if status.Code != vkapi.VK_INCOMPLETE {
			return items[:count], check(status)
		}
	}
}
