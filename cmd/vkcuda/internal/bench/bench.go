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
	// Latency is from the start of a lone frame until the host knows it finished.
	Latency    float64 `json:"latency_us,omitempty"`
	LatencyP99 float64 `json:"latency_p99_us,omitempty"`
	// Streams is how many videos a video row decodes at once. Its times are for one frame of any.
	Streams int `json:"streams,omitempty"`
	// InC is PerFrame for the baseline, if that was run.
	InC float64 `json:"c_us_per_frame,omitempty"`
}

// A Plan says how much to measure.
type Plan struct {
	Width, Height  int
	Rounds, Frames int
}

// A loop makes frames, and returns when the GPU has finished the last.
type loop func(frames int) error

type method struct {
	name string
	open func(*rig) (loop, error)
	// slowness divides the number of frames.
	slowness int
	latency  bool
	device   func(Devices) *interop.Device // which is nil if there is none for it
}

// Devices are one GPU, with a queue that draws and, unless it is nil, with one that only computes.
type Devices struct{ Graphics, Compute *interop.Device }

func graphics(d Devices) *interop.Device { return d.Graphics }

func withQueueRoute(dev *interop.Device) *interop.Device {
	if dev == nil || dev.Vulkan().Host().CheckQueueRoute() != nil {
		return nil
	}
	return dev
}

var methods = []method{
	{"host", hostLoop, 30, false, graphics},
	{"sample", sampleLoop, 1, true, graphics},
	{"stream", ringLoop(interop.RouteStream, 3), 1, true, graphics},
	{"stream-8", ringLoop(interop.RouteStream, 8), 1, false, graphics},
	{"queue", ringLoop(interop.RouteQueue, 3), 1, true, func(d Devices) *interop.Device { return withQueueRoute(d.Graphics) }},
	{"queue-compute", ringLoop(interop.RouteQueue, 3), 1, true, func(d Devices) *interop.Device { return withQueueRoute(d.Compute) }},
	{"floor", floorLoop, 1, false, graphics},
}

// A trial is a method being measured.
type trial struct {
	method
	rig           *rig
	run           loop
	times, allocs []float64
}

// Run measures every method that the devices have. The methods take
// turns round by round, so that a drift in the GPU's speed touches all alike.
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
			if err := t.round(max(plan.Frames/t.slowness, 1)); err != nil {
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

func (t *trial) round(frames int) error {
	if err := t.run(max(frames/10, 1)); err != nil { // to warm up
		return err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	elapsed, err := t.time(frames)
	runtime.ReadMemStats(&after)
	t.times, t.allocs = append(t.times, elapsed/float64(frames)), append(t.allocs, float64(after.Mallocs-before.Mallocs)/float64(frames))
	return err
}

func (t *trial) time(frames int) (microseconds float64, err error) {
	start := time.Now()
	err = t.run(frames)
	return time.Since(start).Seconds() * 1e6, err
}

func (t *trial) finish(plan Plan) (Result, error) {
	result := Result{Name: t.name, Width: plan.Width, Height: plan.Height, PerFrame: quantile(t.times, 0.5), AllocsPerFrame: quantile(t.allocs, 0.5)}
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
