package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/demo/internal/scene"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// hardware is what makes, draws and shows the frames.
type hardware struct {
	backend  backend
	renderer *device
	// display is nil with no window, and is the renderer itself if that can present.
	display *device
	surface vulkan.Surface
	// copies counts the frames that passed through host memory on their way to being drawn or shown.
	copies int
}

// chooseHardware picks the devices and says where the choice is second best.
func (a *app) chooseHardware(inst *instance) (err error) {
	if a.options.backend == "cpu" && a.route == interop.RouteQueue {
		return errors.New("-route queue needs CUDA, not -backend cpu")
	}
	if needy := a.needsNVIDIA(); needy != "" && a.options.backend == "cpu" {
		return fmt.Errorf("%s needs an NVIDIA GPU, not -backend cpu", needy)
	}
	var cudaGPU *vk.PhysicalDevice
	if a.options.backend != "cpu" {
		gpus, err := interop.GPUs(inst.Instance)
		if err == nil {
			cudaGPU = &gpus[0].Vulkan
		} else if err := a.doWithoutCUDA(err); err != nil {
			return err
		}
	}
	shownOn, err := a.chooseDisplay(inst, cudaGPU)
	if err != nil {
		return err
	}
	drawnOn := *cmp.Or(cudaGPU, &shownOn)
	direct := a.window != nil && shownOn.Handle == drawnOn.Handle
	a.renderer, err = inst.newDevice(&a.scope, drawnOn, deviceNeeds{present: direct, share: cudaGPU != nil})
	if err != nil {
		return err
	}
	if direct {
		a.display = a.renderer
	} else if a.window != nil {
		a.say("%s draws, and each frame is copied to %s for display", drawnOn.Name, shownOn.Name)
		if a.display, err = inst.newDevice(&a.scope, shownOn, deviceNeeds{present: true}); err != nil {
			return err
		}
	}
	a.hardware.backend = &cpuBackend{a.renderer, &a.copies}
	if cudaGPU == nil {
		return nil
	}
	shared, err := interop.Adopt(interop.Host{Vulkan: a.renderer.Host()})
	if err != nil {
		return a.doWithoutCUDA(err)
	}
	a.cleanups = append(a.cleanups, shared.Close)
	if a.wall != nil {
		a.hardware.backend = a.wall
		return a.wall.start(&a.scope, shared, a.renderer)
	}
	a.hardware.backend = &cudaBackend{shared: shared, launchers: map[string]scene.Launcher{}}
	if err := a.setRoute(a.route); err != nil {
		return fmt.Errorf("-route %v: %w", a.route, err)
	}
	return nil
}

// setRoute chooses the route of the feeds that are opened from now on.
func (a *app) setRoute(route interop.Route) error {
	cuda, ok := a.hardware.backend.(*cudaBackend)
	if !ok {
		return errors.New("only the scenes on CUDA have routes")
	}
	if err := a.renderer.Host().CheckQueueRoute(); err != nil && route == interop.RouteQueue {
		return err
	}
	a.route = route
	cuda.route = route
	return nil
}

// needsNVIDIA names what was asked for that has no reference on the CPU, if anything.
func (a *app) needsNVIDIA() string {
	switch {
	case a.videos != nil:
		return "video"
	case a.kernelPath != "":
		return "-kernel"
	}
	return ""
}

func (a *app) doWithoutCUDA(reason error) error {
	if needy := a.needsNVIDIA(); needy != "" {
		return fmt.Errorf("%s needs an NVIDIA GPU: %w", needy, reason)
	}
	if a.options.backend == "cuda" {
		return fmt.Errorf("-backend cuda: %w", reason)
	}
	a.say("no CUDA, so the scenes' Go references run on the CPU: %v", reason)
	return nil
}

// chooseDisplay returns the best device that can show the window, or the best of all if there is
// no window. A device that -display-device rules out is never asked: that can crash its driver.
func (a *app) chooseDisplay(inst *instance, preferred *vk.PhysicalDevice) (vk.PhysicalDevice, error) {
	devices, err := inst.PhysicalDevices()
	if err != nil {
		return vk.PhysicalDevice{}, err
	}
	bestFirst := []vk.DeviceType{vk.DeviceDiscrete, vk.DeviceIntegrated, vk.DeviceVirtual, vk.DeviceOther, vk.DeviceCPU}
	rank := func(p vk.PhysicalDevice) int {
		if preferred != nil && p.Handle == preferred.Handle {
			return -1
		}
		return slices.Index(bestFirst, p.Type)
	}
	slices.SortStableFunc(devices, func(p, q vk.PhysicalDevice) int { return rank(p) - rank(q) })
	var names []string
	problem := fmt.Errorf("no Vulkan device matches -display-device %q", a.displayDevice)
	for _, p := range devices {
		names = append(names, p.Name)
		if p.QueueFamily < 0 || !strings.Contains(strings.ToLower(p.Name), strings.ToLower(a.displayDevice)) {
			continue
		}
		if a.window == nil || canPresent(p, a.surface) {
			return p, nil
		}
		problem = errors.New("no chosen Vulkan device can present to the window; " +
			"try -headless, or install lavapipe (mesa-vulkan-drivers)")
	}
	return vk.PhysicalDevice{}, fmt.Errorf("%w; the devices are %q", problem, names)
}
