//go:build linux

package torch_test

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testmodels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/torch"
)

const runsInARound = 100

// BenchmarkAgainstPython runs the same package from Go and from Python in alternate rounds, and reports the medians.
// The target for go/python, the ratio of their times, is at most 1.
func BenchmarkAgainstPython(b *testing.B) {
	b.Run("shapes-1", func(b *testing.B) { compare(b, testmodels.Shapes(b), tensor.Float16, 1, 3, 640, 640) })
	b.Run("shapes-8", func(b *testing.B) { compare(b, testmodels.Shapes(b), tensor.Float16, 8, 3, 640, 640) })
	b.Run("upscaler", func(b *testing.B) { compare(b, testmodels.Upscaler(b), tensor.Float32, 1, 3, 128, 128) })
}

func compare(b *testing.B, path string, elementType tensor.Type, shape ...int) {
	args, size := []string{"tensor/torch/testdata/timed.py", path, elementType.String()}, elementType.Bytes()
	for _, side := range shape {
		args, size = append(args, fmt.Sprint(side)), size*side
	}
	python := testmodels.Command(b, args...)
	python.Stderr = os.Stderr
	requests, answers := Must(python.StdinPipe())(b), Must(python.StdoutPipe())(b)
	OK(b, python.Start())
	defer func() { OK(b, requests.Close(), python.Wait()) }()

	r := newRig(b, size)
	model, input := r.load(path), r.view(0, elementType, shape...)
	for _, mode := range []string{"queued", "waited"} {
		waitForEach := mode == "waited"
		b.Run(mode, func(b *testing.B) {
			var inGo, inPython []time.Duration
			round := func() {
				var took time.Duration
				Must(fmt.Fprintln(requests, runsInARound, waitForEach))(b)
				Must(fmt.Fscanln(answers, &took))(b)
				inGo, inPython = append(inGo, r.timeRound(b, model, input, waitForEach)), append(inPython, took)
			}
			round() // The first runs load kernels and make plans.
			inGo, inPython = nil, nil
			for b.Loop() {
				round()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(microsecondsForARun(inGo), "go-µs/op")
			b.ReportMetric(microsecondsForARun(inPython), "python-µs/op")
			b.ReportMetric(microsecondsForARun(inGo)/microsecondsForARun(inPython), "go/python")
		})
	}
}

// timeRound stays within one turn, as Python hands nothing over to Vulkan either.
func (r rig) timeRound(b *testing.B, model *torch.Model, input tensor.Tensor, waitForEach bool) (took time.Duration) {
	wait := func(stream *cu.Stream) error { return stream.Wait(r.ctx) }
	OK(b, interop.WithCUDA(r.ctx, r.handover, func(turn interop.CUDATurn) (err error) {
		start := time.Now()
		for run := 1; run <= runsInARound && err == nil; run++ {
			_, err = model.Run(turn, input)
			if err == nil && (waitForEach || run == runsInARound) {
				err = turn.Do(wait)
			}
		}
		took = time.Since(start)
		return err
	}))
	return took
}

func microsecondsForARun(rounds []time.Duration) float64 {
	slices.Sort(rounds)
	return rounds[len(rounds)/2].Seconds() * 1e6 / runsInARound
}
