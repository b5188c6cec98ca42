package main

import (
	"errors"
	"image"
	"slices"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/interop/vulkango"
	"github.com/vkcuda/vkcuda/vk"
)

const (
	swapchainExtension = "VK_KHR_swapchain"
	// outputFormat is used with and without a window, so that both run the same draw code.
	outputFormat  = vk.FormatB8G8R8A8Unorm
	layoutPresent = vk.Layout(vulkan.ImageLayoutPresentSrc)
	outputUsage   = vulkan.ImageUsageFlags(vulkan.ImageUsageColorAttachmentBit |
		vulkan.ImageUsageTransferSrcBit | vulkan.ImageUsageTransferDstBit)
)

// errOutOfDate means that the window has changed, and all that has its size must be made anew.
var errOutOfDate = errors.New("the swapchain is out of date")

// A target is an image that a frame is drawn or copied into.
type target struct {
	index int
	image vk.ImageHandle
	// drawn, for a swapchain's image, is signalled when it can be presented.
	drawn vulkan.Semaphore
}

func capabilities(gpu vulkan.PhysicalDevice, surface vulkan.Surface) (vulkan.SurfaceCapabilities, error) {
	var caps vulkan.SurfaceCapabilities
	defer caps.Free()
	err := check("asking about the window", vulkan.GetPhysicalDeviceSurfaceCapabilities(gpu, surface, &caps))
	caps.Deref()
	caps.CurrentExtent.Deref()
	return caps, err
}

// canPresent reports whether a device can show the demo's frames on a surface. A query that fails counts
// as a no, because NVIDIA's driver fails these queries on a machine with no display.
func canPresent(physical vk.PhysicalDevice, surface vulkan.Surface) bool {
	const vendorNVIDIA = 0x10de
	if physical.VendorID == vendorNVIDIA && lacksGLX() { // asking would crash the process
		return false
	}
	if !slices.Contains(physical.Extensions, swapchainExtension) {
		return false
	}
	gpu := vulkango.PhysicalDevice(physical.Handle)
	var supported vulkan.Bool32
	result := vulkan.GetPhysicalDeviceSurfaceSupport(gpu, uint32(physical.QueueFamily), surface, &supported)
	if result != vulkan.Success || supported == vulkan.False {
		return false
	}
	if caps, err := capabilities(gpu, surface); err != nil || caps.SupportedUsageFlags&outputUsage != outputUsage {
		return false
	}
	return offersOutputFormat(gpu, surface)
}

func offersOutputFormat(gpu vulkan.PhysicalDevice, surface vulkan.Surface) bool {
	defer pauseGC()()
	var count uint32
	result := vulkan.GetPhysicalDeviceSurfaceFormats(gpu, surface, &count, nil)
	if result != vulkan.Success || count == 0 {
		return false
	}
	formats := make([]vulkan.SurfaceFormat, count)
	result = vulkan.GetPhysicalDeviceSurfaceFormats(gpu, surface, &count, formats)
	if result != vulkan.Success {
		return false
	}
	return slices.ContainsFunc(formats, func(format vulkan.SurfaceFormat) bool {
		format.Deref()
		return vk.Format(format.Format) == outputFormat && format.ColorSpace == vulkan.ColorSpaceSrgbNonlinear
	})
}

type swapchain struct {
	dev     *device
	handle  vulkan.Swapchain
	size    image.Point
	targets []target
}

// newSwapchain takes the window's present size, or size if the window leaves it open.
func newSwapchain(s *scope, d *device, surface vulkan.Surface, size image.Point) (*swapchain, error) {
	caps, err := capabilities(d.physical, surface)
	if err != nil {
		return nil, err
	}
	if caps.CurrentExtent.Width != vulkan.MaxUint32 {
		size = image.Pt(int(caps.CurrentExtent.Width), int(caps.CurrentExtent.Height))
	}
	if size.X == 0 || size.Y == 0 {
		return nil, errOutOfDate
	}
	count := caps.MinImageCount + 1
	if caps.MaxImageCount > 0 {
		count = min(count, caps.MaxImageCount)
	}
	// This keeps the lowest bit that is offered, which is the opaque mode if the surface has that.
	alpha := caps.SupportedCompositeAlpha & -caps.SupportedCompositeAlpha
	chain := &swapchain{dev: d, size: size}
	chain.handle = create(s, d, &vulkan.SwapchainCreateInfo{
		SType: vulkan.StructureTypeSwapchainCreateInfo, Surface: surface, MinImageCount: count,
		ImageFormat: vulkan.Format(outputFormat), ImageColorSpace: vulkan.ColorSpaceSrgbNonlinear,
		ImageExtent: extent(size), ImageArrayLayers: 1, ImageUsage: outputUsage, PreTransform: caps.CurrentTransform,
		CompositeAlpha: vulkan.CompositeAlphaFlagBits(alpha),
		PresentMode:    vulkan.PresentModeFifo,
	}, vulkan.CreateSwapchain, vulkan.DestroySwapchain)
	if s.err != nil {
		return nil, s.err
	}
	result := vulkan.GetSwapchainImages(d.handle, chain.handle, &count, nil)
	if err := check("vkGetSwapchainImagesKHR", result); err != nil {
		return nil, err
	}
	images := make([]vulkan.Image, count)
	s.err = check("vkGetSwapchainImagesKHR", vulkan.GetSwapchainImages(d.handle, chain.handle, &count, images))
	for index, img := range images {
		chain.targets = append(chain.targets, target{index, vulkango.ImageHandle(img), d.newSemaphore(s)})
	}
	return chain, s.err
}

func extent(size image.Point) vulkan.Extent2D {
	return vulkan.Extent2D{Width: uint32(size.X), Height: uint32(size.Y)}
}

// acquire returns the next image, which is free once the flight's semaphore is signalled.
func (c *swapchain) acquire(f *flight) (target, error) {
	var index uint32
	result := vulkan.AcquireNextImage(c.dev.handle, c.handle, vulkan.MaxUint64, f.acquired, vulkan.NullFence, &index)
	if err := checkPresentation("vkAcquireNextImageKHR", result); err != nil {
		return target{}, err
	}
	return c.targets[index], nil
}

func (c *swapchain) present(drawn target) error {
	info := vulkan.PresentInfo{
		SType:              vulkan.StructureTypePresentInfo,
		WaitSemaphoreCount: 1, PWaitSemaphores: []vulkan.Semaphore{drawn.drawn},
		SwapchainCount: 1, PSwapchains: []vulkan.Swapchain{c.handle}, PImageIndices: []uint32{uint32(drawn.index)},
	}
	defer info.Free()
	c.dev.queueLock.Lock()
	defer c.dev.queueLock.Unlock()
	return checkPresentation("vkQueuePresentKHR", vulkan.QueuePresent(c.dev.queue, &info))
}

// checkPresentation lets a suboptimal swapchain pass: the main loop sees a new size by itself.
func checkPresentation(call string, result vulkan.Result) error {
	switch result {
	case vulkan.Suboptimal:
		return nil
	case vulkan.ErrorOutOfDate:
		return errOutOfDate
	default:
		return check(call, result)
	}
}
