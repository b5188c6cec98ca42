// Package diagnose says why a machine cannot share between Vulkan and CUDA, and how to mend that.
package diagnose

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/vk"
)

// A Finding is an error that knows its remedy.
type Finding struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`
}

func (f Finding) Error() string { return f.Cause + "; " + f.Fix }

// Driver explains why CUDA did not start.
func Driver(err error) Finding {
	var code cu.Result
	switch errors.As(err, &code); {
	case code == cuapi.CUDA_ERROR_STUB_LIBRARY:
		return Finding{"the toolkit's stub libcuda was loaded in place of the driver", "take its folder off LD_LIBRARY_PATH"}
	case code == cuapi.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
		return Finding{"libcuda and the kernel module differ in version", "reboot, as after any update of the driver"}
	case errors.Is(err, errs.ErrNotSupported):
		return Finding{"this platform or driver lacks what sharing needs", "use 64-bit Linux with a current NVIDIA driver"}
	case code != 0:
		return Finding{"the NVIDIA driver does not start", "see what nvidia-smi says, and that the module nvidia_uvm is loaded"}
	}
	return Finding{"there is no NVIDIA driver", "install it; in a container, pass the GPU in, as with docker's --gpus all"}
}

const vendorNVIDIA = 0x10de

// NoPair explains why no device is in both lists.
func NoPair(vulkan []vk.PhysicalDevice, cuda []cu.Device) Finding {
	inVulkan := func(test func(vk.PhysicalDevice) bool) bool { return slices.ContainsFunc(vulkan, test) }
	inCUDA := func(test func(cu.Device) bool) bool { return slices.ContainsFunc(cuda, test) }
	visible, hiding := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	nvidia := inVulkan(func(p vk.PhysicalDevice) bool { return p.VendorID == vendorNVIDIA })
	switch {
	case inVulkan(func(p vk.PhysicalDevice) bool { return strings.Contains(p.Name, "Direct3D12") }):
		return Finding{"Vulkan runs on WSL2's Direct3D translation layer, which cannot share with CUDA", "use native Linux"}
	case inCUDA(func(d cu.Device) bool { return strings.Contains(d.Name, "MIG") }):
		return Finding{"CUDA sees a MIG instance, which Vulkan cannot use", "use a GPU that has MIG off"}
	case inCUDA(func(d cu.Device) bool { return d.UUID == [16]byte{} }),
		inVulkan(func(p vk.PhysicalDevice) bool { return p.VendorID == vendorNVIDIA && p.UUID == [16]byte{} }):
		return Finding{"a driver reports an all-zero UUID, so its GPU cannot be identified", "update the driver"}
	case hiding && (nvidia || len(cuda) == 0):
		return Finding{fmt.Sprintf("CUDA_VISIBLE_DEVICES=%q may be hiding the GPU from CUDA", visible), "unset it"}
	case len(cuda) == 0:
		return Finding{"CUDA sees no GPU", "check nvidia-smi, and in a container that the GPU is passed in"}
	case !nvidia:
		return NoNVIDIAInVulkan()
	}
	return Finding{"the two APIs see different GPUs", "pass the same ones to both; a container or a device filter may be hiding some"}
}

// Devices lists both sides' devices, for an error.
func Devices(vulkan []vk.PhysicalDevice, cuda []cu.Device) string {
	var inVulkan, inCUDA []string
	for _, p := range vulkan {
		inVulkan = append(inVulkan, fmt.Sprintf("%q %x", p.Name, p.UUID))
	}
	for _, d := range cuda {
		inCUDA = append(inCUDA, fmt.Sprintf("%q %x", d.Name, d.UUID))
	}
	return "Vulkan: " + cmp.Or(strings.Join(inVulkan, ", "), "none") + "; CUDA: " + cmp.Or(strings.Join(inCUDA, ", "), "none")
}
