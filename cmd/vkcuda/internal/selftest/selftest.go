// Package selftest checks the GPU at hand through the public API: all data is written in one API and
// read in the other.
package selftest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/shaders"
)

const (
	toCUDA   = "Vulkan to CUDA"
	toVulkan = "CUDA to Vulkan"
	inStream = "kernel in a stream"
	inQueue  = "kernel in the queue"
)

// Ways lists how data can cross.
var Ways = []string{toCUDA, toVulkan, inStream, inQueue}

// A Result is one thing that crossed one way.
type Result struct {
	Row, Name, Way string
	Err            error
	// Skipped says that Err is the GPU's refusal to try.
	Skipped bool
}

// A check gives an error, or nil, for each of its ways.
type check struct {
	row, name string
	ways      []string
	run       func(ctx context.Context) []error
}

// Run stops early if ctx ends or the device fails.
func Run(ctx context.Context, dev *interop.Device, progress func(done, all int)) (results []Result) {
	checks := slices.Concat(imageChecks(dev), bufferChecks(dev), []check{{"ring", "of 3", []string{inStream, inQueue}, func(ctx context.Context) []error {
		return []error{Frames(ctx, dev, interop.RouteStream), Frames(ctx, dev, interop.RouteQueue)}
	}}})
	for done, c := range checks {
		limited, cancel := context.WithTimeout(ctx, 20*time.Second)
		failures := c.run(limited)
		stuck := limited.Err() != nil
		cancel()
		for i, err := range failures {
			results = append(results, Result{c.row, c.name, c.ways[i], err, errors.Is(err, interop.ErrNotSupported)})
		}
		if err := errors.Join(failures...); stuck || errors.Is(err, interop.ErrDeviceLost) || errors.Is(err, interop.ErrKernelFault) {
			break
		}
		progress(done+1, len(checks))
	}
	return results
}

// testData returns noise or, if plain is set, long runs of one byte, which the GPU may compress,
// and then noise to show where each texel went. Any four bytes are a depth from 0 to 1 if depth is set.
func testData(random *rand.ChaCha8, size int, plain, depth bool) []byte {
	data := make([]byte, size)
	_, _ = random.Read(data) // which never fails
	for i := range data {
		if plain && i < size*3/4 {
			data[i] = data[i&^0xfff]
		}
		if depth && i%4 == 3 {
			data[i] = data[i]&0x0f | 0x20
		}
	}
	return data
}

func compare(got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	at := 0
	for at < min(len(got), len(want))-1 && got[at] == want[at] {
		at++
	}
	return fmt.Errorf("byte %d of %d is wrong", at, len(want))
}

// inCUDA runs f in a turn of CUDA's.
func inCUDA(ctx context.Context, from interop.Source, f func(interop.CUDATurn) error) error {
	turn, err := from.BeginCUDA(ctx)
	if err != nil {
		return err
	}
	defer turn.Abandon()
	if err := f(turn); err != nil {
		return err
	}
	return turn.End()
}

func onStream(ctx context.Context, from interop.Source, f func(*cu.Stream) error) error {
	return inCUDA(ctx, from, func(turn interop.CUDATurn) error { return turn.Do(f) })
}

func loadKernel(dev *interop.Device, file, name string) (*interop.Kernel, error) {
	ptx, err := shaders.Files.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return dev.LoadKernel(ptx, name)
}
