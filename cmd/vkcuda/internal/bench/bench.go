// Package bench measures what a frame costs by each method of getting it from a kernel to a shader.
// docs/performance.md has the protocol, which bench/baseline.c follows too.
package bench

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/interop"
)

// A Result is one method at one size. Times are medians, in microseconds.
type Result struct {
	Name           string  `json:"name"`
	Width          int     `json:"width"`
	Height         int     `json:"height"`
	PerFrame       float64 `json:"us_per_frame"`
	AllocsPerFrame float64 `json:"allocs_per_frame"`
	// Latency is the time from the start of a lone frame until the host knows that it has finished.
	Latency    float64 `json:"latency_us,omitempty"`
	LatencyP99 float64 `json:"latency_p99_us,omitempty"`
	// Streams is how many videos a video row decodes at once. The row's times are for one frame of any of them.
	Streams int `json:"streams,omitempty"`
	// InC is PerFrame as the C baseline measured it, if that was run.
	InC float64 `json:"c_us_per_frame,omitempty"`
}

// A Plan says how much to measure.
type Plan struct {
	Width, Height  int
	Rounds, Frames int
}

// A loop makes frames, and returns when the GPU has finished the last.
type loop func(frames int) error

// A method is one way of getting frames to the shader.
type method struct {
	name string
	open func(*rig) (loop, error)
	// slowness, if set, divides the number of frames, so that a slow method does not take most of the time.
	slowness int
	// latency says that the method's latency is measured too.
	latency bool
	// device picks the device to run on, or returns nil if none has what the method needs.
	device func(Devices) *interop.Device
}

// Devices are one GPU, opened twice: with a graphics queue, and with a compute queue. Compute may be nil.
type Devices struct{ Graphics, Compute *interop.Device }

func graphics(d Devices) *interop.Device { return d.Graphics }

func graphicsWithQueueRoute(d Devices) *interop.Device { return withQueueRoute(d.Graphics) }

func computeWithQueueRoute(d Devices) *interop.Device { return withQueueRoute(d.Compute) }

func withQueueRoute(dev *interop.Device) *interop.Device {
	if dev == nil || dev.Vulkan().Host().CheckQueueRoute() != nil {
		return nil
	}
	return dev
}

var methods = []method{
	{name: "host", open: hostLoop, slowness: 30, device: graphics},
	{name: "sample", open: sampleLoop, latency: true, device: graphics},
	{name: "stream", open: ringLoop(interop.RouteStream, 3), latency: true, device: graphics},
	{name: "stream-8", open: ringLoop(interop.RouteStream, 8), device: graphics},
	{name: "queue", open: ringLoop(interop.RouteQueue, 3), latency: true, device: graphicsWithQueueRoute},
	{name: "queue-compute", open: ringLoop(interop.RouteQueue, 3), latency: true, device: computeWithQueueRoute},
	{name: "floor", open: floorLoop, device: graphics},
}

// A trial is a method being measured.
type trial struct {
	method
	rig           *rig
	run           loop
	times, allocs []float64
}

// Run measures every method that the devices have. The methods alternate round by round, so that a drift in
// the GPU's speed touches all alike.
func Run(ctx context.Context, devices Devices, plan Plan) ([]Result, error) {
	return measure(ctx, methods, devices, plan)
}

func measure(ctx context.Context, methods []method, devices Devices, plan Plan) ([]Result, error) {
	var trials []*trial
	for _, m := range methods {
		dev := m.device(devices)
		if dev == nil {
			continue
		}
		t := &trial{method: m, rig: newRig(ctx, dev, plan.Width, plan.Height)}
		defer t.rig.close()
		var err error
		if t.run, err = m.open(t.rig); err != nil {
			return nil, fmt.Errorf("%s: %w", m.name, err)
		}
		trials = append(trials, t)
	}
	for range plan.Rounds {
		for _, t := range trials {
			frames := plan.Frames / max(t.slowness, 1)
			if err := t.round(max(frames, 1)); err != nil {
				return nil, fmt.Errorf("%s: %w", t.name, err)
			}
		}
	}
	var results []Result
	for _, t := range trials {
		result, err := t.finish(plan)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.name, err)
		}
		results = append(results, result)
	}
	return results, nil
}

// round warms the method up with a tenth of the frames, and then measures it.
func (t *trial) round(frames int) error {
	if err := t.run(max(frames/10, 1)); err != nil {
		return err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	elapsed, err := t.time(frames)
	runtime.ReadMemStats(&after)
	t.times = append(t.times, elapsed/float64(frames))
	t.allocs = append(t.allocs, float64(after.Mallocs-before.Mallocs)/float64(frames))
	return err
}

func (t *trial) time(frames int) (microseconds float64, err error) {
	start := time.Now()
	err = t.run(frames)
	return time.Since(start).Seconds() * 1e6, err
}

// finish checks the last frame, and measures the latency if the method has one.
func (t *trial) finish(plan Plan) (Result, error) {
	result := Result{
		Name: t.name, Width: plan.Width, Height: plan.Height,
		PerFrame: quantile(t.times, 0.5), AllocsPerFrame: quantile(t.allocs, 0.5),
	}
	if err := t.rig.check(); err != nil || !t.latency {
		return result, err
	}
	latencies := make([]float64, 3*plan.Frames)
	for i := range latencies {
		var err error
		if latencies[i], err = t.time(1); err != nil {
			return result, err
		}
	}
	result.Latency, result.LatencyP99 = quantile(latencies, 0.5), quantile(latencies, 0.99)
	return result, t.rig.check()
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}
