package interop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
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

// findTwins is pair for all the devices that CUDA sees.
func findTwins(vulkan []vk.PhysicalDevice) ([]GPU, error) {
	cuda, err := cudaDevices()
	if err != nil {
		return nil, err
	}
	return pair(vulkan, cuda)
}

// pair returns the GPUs that are in both lists and can share, or else an error that says why there is none.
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
		if err := cmp.Or(physical.CheckSharing(), innerCU.CheckTimelines(cuda[twin])); err != nil {
			unusable = errors.Join(unusable, err)
			continue
		}
		gpus = append(gpus, GPU{physical, cuda[twin]})
	}
	if len(gpus) > 0 {
		return gpus, nil
	}
	if unusable != nil {
		finding := diagnose.Finding{Cause: unusable.Error(), Fix: "use a current driver on 64-bit Linux"}
		return nil, noDevice(finding, unusable, vulkan, cuda)
	}
	return nil, noDevice(diagnose.NoPair(vulkan, cuda), nil, vulkan, cuda)
}

// noDevice returns an error that matches ErrNoDevice, and also cause if that is not nil.
func noDevice(finding diagnose.Finding, cause error, vulkan []vk.PhysicalDevice, cuda []cu.Device) error {
	kind := errors.Join(ErrNoDevice, cause)
	return errs.New(kind, "interop: %v: %w (%s)", ErrNoDevice, finding, diagnose.Devices(vulkan, cuda))
}

// cudaDevices is cu.Devices with an error that always wraps a finding.
func cudaDevices() ([]cu.Device, error) {
	cuda, err := cu.Devices()
	switch {
	case err == nil:
		return cuda, nil
	case errors.Is(err, cu.Result(cuapi.CUDA_ERROR_NO_DEVICE)):
		return nil, errs.New(ErrNoDevice, "interop: %w", err)
	case errors.As(err, new(diagnose.Finding)):
		return nil, fmt.Errorf("interop: %w", err)
	}
	return nil, fmt.Errorf("interop: %w (%w)", diagnose.Driver(err), err)
}

// noVulkan explains a failure to make an instance or to list its devices.
func noVulkan(err error, cuda []cu.Device) error {
	if !errors.Is(err, ErrNoDriver) && !errors.Is(err, vk.Result(vkapi.VK_ERROR_INITIALIZATION_FAILED)) {
		return err
	}
	if errors.As(err, new(diagnose.Finding)) {
		return fmt.Errorf("interop: %w (%s)", err, diagnose.Devices(nil, cuda))
	}
	return fmt.Errorf("interop: %w (%w; %s)", diagnose.NoPair(nil, cuda), err, diagnose.Devices(nil, cuda))
}
