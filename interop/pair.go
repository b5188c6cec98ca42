package interop

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/errs"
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
	cuda, err := cu.Devices()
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
		if err := physical.CanShare(); err != nil {
			unusable = errors.Join(unusable, err)
			continue
		}
		gpus = append(gpus, GPU{physical, cuda[twin]})
	}
	if len(gpus) > 0 {
		return gpus, nil
	}
	cause := cmp.Or(unusable, errors.New(likelyCause(vulkan, cuda)))
	return nil, errs.New(ErrNoDevice, "interop: %v: %w (%s)", ErrNoDevice, cause, listDevices(vulkan, cuda))
}

const vendorNVIDIA = 0x10de

func likelyCause(vulkan []vk.PhysicalDevice, cuda []cu.Device) string {
	inVulkan := func(test func(vk.PhysicalDevice) bool) bool { return slices.ContainsFunc(vulkan, test) }
	inCUDA := func(test func(cu.Device) bool) bool { return slices.ContainsFunc(cuda, test) }
	visible, hiding := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	nvidia := inVulkan(func(p vk.PhysicalDevice) bool { return p.VendorID == vendorNVIDIA })
	switch {
	case inVulkan(func(p vk.PhysicalDevice) bool { return strings.Contains(p.Name, "Direct3D12") }):
		return "Vulkan runs on WSL2's Direct3D translation layer, which cannot share with CUDA; use native Linux"
	case inCUDA(func(d cu.Device) bool { return strings.Contains(d.Name, "MIG") }):
		return "CUDA sees a MIG instance, which Vulkan cannot use; use a GPU that has MIG off"
	case inCUDA(func(d cu.Device) bool { return d.UUID == [16]byte{} }),
		inVulkan(func(p vk.PhysicalDevice) bool { return p.VendorID == vendorNVIDIA && p.UUID == [16]byte{} }):
		return "a driver reports an all-zero UUID, so its GPU cannot be identified; update the driver"
	case hiding && (nvidia || len(cuda) == 0):
		return fmt.Sprintf("CUDA_VISIBLE_DEVICES=%q may be hiding the GPU from CUDA", visible)
	case len(cuda) == 0:
		return "CUDA sees no GPU; check nvidia-smi, and in a container that the GPU is passed in"
	case !nvidia:
		return "the Vulkan device is not NVIDIA's; if NVIDIA's is missing, install its Vulkan driver, " +
			"and in a container add graphics to NVIDIA_DRIVER_CAPABILITIES"
	default:
		return "the two APIs see different GPUs; a container or a device filter may be hiding some"
	}
}

func listDevices(vulkan []vk.PhysicalDevice, cuda []cu.Device) string {
	var inVulkan, inCUDA []string
	for _, p := range vulkan {
		inVulkan = append(inVulkan, fmt.Sprintf("%q %x", p.Name, p.UUID))
	}
	for _, d := range cuda {
		inCUDA = append(inCUDA, fmt.Sprintf("%q %x", d.Name, d.UUID))
	}
	return "Vulkan: " + cmp.Or(strings.Join(inVulkan, ", "), "none") + "; CUDA: " + cmp.Or(strings.Join(inCUDA, ", "), "none")
}
