package nvx_test

import (
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
	"github.com/vkcuda/vkcuda/vk"
)

// open returns a device whose limits the test has changed, and a view of one of its images.
func open(t *testing.T, spy *intercept.Spy, change func(*vkapi.VkPhysicalDeviceLimits)) (*nvx.Device, nvx.ViewDesc) {
	t.Helper()
	dev := Must(interop.Open(interop.Options{Validate: true, Logger: Logger(t)}))(t)
	t.Cleanup(func() { OK(t, dev.Close()) })
	const format = vk.FormatR8G8B8A8Unorm
	image := Must(dev.Vulkan().NewImage(vk.ImageDesc{
		Width: 4, Height: 4, Format: format, Usage: vk.ImageUsageSampled | vk.ImageUsageStorage,
	}))(t)
	spy.Override("vkGetPhysicalDeviceProperties", func(a intercept.Args, next intercept.Func) uintptr {
		result := next(a)
		change(&intercept.Ptr[vkapi.VkPhysicalDeviceProperties](a[1]).Limits)
		return result
	})
	return Must(nvx.Open(dev.Vulkan().Host()))(t), nvx.ViewDesc{Image: image.Handle(), Format: format}
}

// A kernel that was given the handle 0 would use whatever image that names, or fault. The spy also fails the test
// if the view or the sampler is left behind.
func TestAViewWithoutAHandleIsAnError(t *testing.T) {
	spy := Spy(t)
	d, view := open(t, spy, func(*vkapi.VkPhysicalDeviceLimits) {})
	spy.Override("vkGetImageViewHandleNVX", func(intercept.Args, intercept.Func) uintptr { return 0 })
	Fails(t, Err(d.NewSurface(view)), vk.ErrNotSupported, "vkGetImageViewHandleNVX")
	Fails(t, Err(d.NewTexture(view, cu.TextureDesc{})), vk.ErrNotSupported, "vkGetImageViewHandleNVX")
}

// Passing one of the device's limits is undefined behaviour, which a driver need not report.
func TestTheDevicesLimitsAreKept(t *testing.T) {
	spy := Spy(t)
	d, view := open(t, spy, func(limits *vkapi.VkPhysicalDeviceLimits) {
		limits.MaxSamplerAllocationCount = 2
		limits.MaxSamplerLodBias = 2
		limits.MaxSamplerAnisotropy = 4
		limits.MaxComputeSharedMemorySize = 16 << 10
	})
	Fails(t, Err(d.NewTexture(view, cu.TextureDesc{MipBias: -2.5})), vk.ErrNotSupported, "MipBias", "-2 to 2")
	Fails(t, Err(d.NewTexture(view, cu.TextureDesc{MaxAnisotropy: 8})), vk.ErrNotSupported, "MaxAnisotropy", "4")
	if got := d.SharedBytes(); got != 16<<10 {
		t.Errorf("a block has %d bytes of shared memory", got)
	}

	newTexture := func() (*nvx.View, error) { return d.NewTexture(view, cu.TextureDesc{MipBias: 2}) }
	spy.Fail(0, func() { Fails(t, Err(newTexture()), vk.ErrOutOfMemory, "vkCreateSampler") })
	first := Must(newTexture())(t)
	second := Must(newTexture())(t)
	Fails(t, Err(newTexture()), vk.ErrOutOfMemory, "maxSamplerAllocationCount is 2")
	OK(t, first.Close())
	third := Must(newTexture())(t)
	OK(t, second.Close(), third.Close())
}
