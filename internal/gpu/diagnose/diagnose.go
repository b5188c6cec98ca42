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
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/vk"
)

// A Finding is an error that knows its remedy.
type Finding = errs.Finding

func finding(cause, fix string) Finding { return Finding{Cause: cause, Fix: fix} }

// Driver explains an error of cu.Devices that does not already wrap a Finding.
func Driver(err error) Finding {
	switch {
	case errors.Is(err, errs.ErrNotSupported):
		return finding("this platform or driver lacks what sharing needs",
			"use 64-bit Linux with a current NVIDIA driver")
	case errors.As(err, new(cu.Result)):
		return finding("the NVIDIA driver cannot describe its GPUs", "see what nvidia-smi says")
	}
	return finding("there is no NVIDIA driver",
		"install it; in a container, pass the GPU in, as with docker's --gpus all")
}

const vendorNVIDIA = 0x10de

func isNVIDIA(p vk.PhysicalDevice) bool          { return p.VendorID == vendorNVIDIA }
func isOnDirect3D(p vk.PhysicalDevice) bool      { return strings.Contains(p.Name, "Direct3D12") }
func lacksUUIDInVulkan(p vk.PhysicalDevice) bool { return isNVIDIA(p) && p.UUID == [16]byte{} }
func lacksUUIDInCUDA(d cu.Device) bool           { return d.UUID == [16]byte{} }
func isMIG(d cu.Device) bool                     { return strings.Contains(d.Name, "MIG") }

// NoPair explains why no device is in both lists.
func NoPair(vulkan []vk.PhysicalDevice, cuda []cu.Device) Finding {
	visible, hiding := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	vulkanHasNVIDIA := slices.ContainsFunc(vulkan, isNVIDIA)
	shortage, short := fd.Shortage()
	switch {
	case slices.ContainsFunc(vulkan, isOnDirect3D):
		return finding("Vulkan runs on WSL2's Direct3D translation layer, which cannot share with CUDA",
			"use native Linux")
	case slices.ContainsFunc(cuda, isMIG):
		return finding("CUDA sees a MIG instance, which Vulkan cannot use", "use a GPU that has MIG off")
	case slices.ContainsFunc(cuda, lacksUUIDInCUDA), slices.ContainsFunc(vulkan, lacksUUIDInVulkan):
		return finding("a driver reports an all-zero UUID, so its GPU cannot be identified", "update the driver")
	case short: // A driver that cannot open a GPU leaves it out of its list, with no error.
		return shortage
	case hiding && (vulkanHasNVIDIA || len(cuda) == 0):
		return finding(fmt.Sprintf("CUDA_VISIBLE_DEVICES=%q may be hiding the GPU from CUDA", visible), "unset it")
	case len(cuda) == 0:
		return finding("CUDA sees no GPU", "check nvidia-smi, and in a container that the GPU is passed in")
	case !vulkanHasNVIDIA:
		return NoNVIDIAInVulkan()
	}
	return finding("the two APIs see different GPUs",
		"pass the same ones to both; a container or a device filter may be hiding some")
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
	return "Vulkan: " + listOrNone(inVulkan) + "; CUDA: " + listOrNone(inCUDA)
}

func listOrNone(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
