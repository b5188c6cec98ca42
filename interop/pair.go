package interop

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/internal/gpu/diagnose"
	"github.com/vkcuda/vkcuda/vk"
)

// A GPU is one GPU as each API sees it. It is a plain value that owns nothing.
type GPU struct {
	Vulkan vk.PhysicalDevice
	CUDA   cu.Device
}

// GPUs lists the instance's devices that can share with CUDA, in Vulkan's order. They are paired
// by UUID. If there is none, the error lists both sides' devices and the likely cause.
func GPUs(instance *vk.Instance) ([]GPU, error) {
	if instance == nil {
		return nil, errs.Invalid("interop: the instance is nil")
	}
	physical, err := instance.PhysicalDevices()
	if err != nil {
		return nil, err
	}
	return findTwins(physical)
}

func findTwins(vulkan []vk.PhysicalDevice) ([]GPU, error) {
	cuda, err := cudaDevices()
	if err != nil {
		return nil, err
	}
	return pair(vulkan, cuda)
}

func pair(vulkan []vk.PhysicalDevice, cuda []cu.Device) ([]GPU, error) {
	var (
		gpus     []GPU
		unusable error
	)
	for _, physical := range vulkan {
		twin := slices.IndexFunc(cuda, func(device cu.Device) bool { return device.UUID == physical.UUID })
		if twin < 0 || physical.UUID == [16]byte{} {
			continue
		}
		if err := physical.CheckSharing(); err != nil {
			unusable = errors.Join(unusable, err)
			continue
		}
		gpus = append(gpus, GPU{physical, cuda[twin]})
	}
	if len(gpus) > 0 {
		return gpus, nil
	}
	if unusable != nil {
		return nil, noDevice(diagnose.Finding{Cause: unusable.Error(), Fix: "use a current driver on 64-bit Linux"}, unusable, vulkan, cuda)
	}
	return nil, noDevice(diagnose.NoPair(vulkan, cuda), nil, vulkan, cuda)
}

func noDevice(finding diagnose.Finding, also error, vulkan []vk.PhysicalDevice, cuda []cu.Device) error {
	return errs.New(errors.Join(ErrNoDevice, also), "interop: %v: %w (%s)", ErrNoDevice, finding, diagnose.Devices(vulkan, cuda))
}

func cudaDevices() ([]cu.Device, error) {
	cuda, err := cu.Devices()
	if err != nil {
		return nil, fmt.Errorf("interop: %w (%w)", diagnose.Driver(err), err)
	}
	return cuda, nil
}

// noVulkan explains a failure to make an instance or to list its devices.
func noVulkan(err error, cuda []cu.Device) error {
	if !errors.Is(err, ErrNoDriver) && !errors.Is(err, vk.Result(vkapi.VK_ERROR_INITIALIZATION_FAILED)) {
		return err
	}
	return fmt.Errorf("interop: %w (%w; %s)", diagnose.NoPair(nil, cuda), err, diagnose.Devices(nil, cuda))
}
