// Package engine is the start-up code that any vulkan-go renderer already has, for the examples to
// share. To keep them short, it exits on an error.
package engine

import (
	"log"
	"log/slog"
	"runtime/debug"
	"slices"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/interop/vulkango"
	"github.com/vkcuda/vkcuda/vk"
)

// Check exits on an error.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Must unwraps a result, or exits.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// An Engine is a Vulkan device with a queue for drawing, which Host describes, and one for copying.
// On a GPU with one queue family they are the same.
type Engine struct {
	Physical   vulkan.PhysicalDevice
	Device     vulkan.Device
	Host       vk.Host
	CopyQueue  vulkan.Queue
	CopyFamily int

	cleanups []func()
}

// New starts Vulkan on a GPU that CUDA sees too. If validation is not nil, it receives the messages
// of the validation layer.
func New(validation *slog.Logger) *Engine {
	e := new(Engine)
	// vulkan-go lets a finalizer free the slices of a call that is still running.
	percent := debug.SetGCPercent(-1)
	e.Defer(func() { debug.SetGCPercent(percent) })
	Check(vulkango.Load())
	info := vulkan.InstanceCreateInfo{
		SType: vulkan.StructureTypeInstanceCreateInfo,
		PApplicationInfo: &vulkan.ApplicationInfo{
			SType: vulkan.StructureTypeApplicationInfo, ApiVersion: uint32(vk.Version12),
		},
	}
	if validation != nil {
		info.EnabledLayerCount, info.PpEnabledLayerNames = 1, []string{vk.ValidationLayer + "\x00"}
		info.EnabledExtensionCount, info.PpEnabledExtensionNames = 1, []string{vk.DebugUtilsExtension + "\x00"}
	}
	var instance vulkan.Instance
	Check(vulkan.Error(vulkan.CreateInstance(&info, nil, &instance)))
	Check(vulkan.InitInstance(instance))
	borrowed := Must(vk.BorrowInstance(vulkango.InstanceHandle(instance), 0))
	e.Defer(func() {
		Check(borrowed.Close())
		vulkan.DestroyInstance(instance, nil)
	})
	if validation != nil {
		Check(borrowed.LogValidation(validation))
	}
	e.createDevice(instance, Must(interop.GPUs(borrowed))[0].Vulkan)
	return e
}

func (e *Engine) createDevice(instance vulkan.Instance, gpu vk.PhysicalDevice) {
	e.Physical = vulkango.PhysicalDevice(gpu.Handle)
	var families uint32
	vulkan.GetPhysicalDeviceQueueFamilyProperties(e.Physical, &families, nil)
	e.CopyFamily = min(gpu.QueueFamily+1, int(families)-1) // on NVIDIA's GPUs, the copy engines
	info := vulkan.DeviceCreateInfo{SType: vulkan.StructureTypeDeviceCreateInfo}
	for _, family := range slices.Compact([]int{gpu.QueueFamily, e.CopyFamily}) {
		info.PQueueCreateInfos = append(info.PQueueCreateInfos, vulkan.DeviceQueueCreateInfo{
			SType: vulkan.StructureTypeDeviceQueueCreateInfo, QueueFamilyIndex: uint32(family),
			QueueCount: 1, PQueuePriorities: []float32{1},
		})
	}
	device, host, err := vulkango.CreateDevice(instance, vk.Version12, e.Physical, info)
	Check(err)
	e.Defer(func() { vulkan.DestroyDevice(device, nil) })
	var queue vulkan.Queue
	vulkan.GetDeviceQueue(device, uint32(e.CopyFamily), 0, &queue)
	e.Device = device
	e.Host = host
	e.CopyQueue = queue
}

// Create makes an object with a pair of vulkan-go's functions. It lasts until Close.
func Create[Info, Handle any](
	e *Engine, info *Info,
	construct func(vulkan.Device, *Info, *vulkan.AllocationCallbacks, *Handle) vulkan.Result,
	destroy func(vulkan.Device, Handle, *vulkan.AllocationCallbacks),
) Handle {
	var handle Handle
	Check(vulkan.Error(construct(e.Device, info, nil, &handle)))
	e.Defer(func() { destroy(e.Device, handle, nil) })
	return handle
}

// Defer makes Close call f. Close calls such functions in reverse order.
func (e *Engine) Defer(f func()) { e.cleanups = append(e.cleanups, f) }

// Close destroys everything. The GPU must have finished with it.
func (e *Engine) Close() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
}
