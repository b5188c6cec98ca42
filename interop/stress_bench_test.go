package interop_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// benchRig is a rig on a real GPU without the validation layer, whose own work would be measured.
func benchRig(b *testing.B) *rig {
	Need(b)
	Use(b)
	return rigOn(b, Must(interop.Open(interop.Options{}))(b))
}

// BenchmarkSmallRead compares a Read of 4 bytes with the bare copy through objects that are kept.
func BenchmarkSmallRead(b *testing.B) {
	r := benchRig(b)
	vulkan, buffer := r.Vulkan(), r.counter(4)
	source := Must(vulkan.NewBuffer(vk.BufferDesc{Size: 4}))(b)
	staging := Must(vulkan.NewBuffer(vk.BufferDesc{Size: 4, Memory: vk.MemoryHost}))(b)
	commands, done := Must(vulkan.NewCommandBuffer())(b), Must(vulkan.NewTimeline(vk.TimelineDesc{}))(b)
	to, from := vk.BufferOffset{Buffer: staging.Handle()}, vk.BufferOffset{Buffer: source.Handle()}
	var (
		bare, read time.Duration
		value      uint64
	)
	for b.Loop() {
		value++
		start, cmd := time.Now(), commands.Handle()
		err := errors.Join(
			commands.Begin(),
			vulkan.CopyBuffer(cmd, to, from, 4),
			vulkan.Barrier(cmd, vk.Barrier{}),
			commands.End(),
			vulkan.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}, Signals: []vk.Point{done.At(value)}}),
			done.Wait(r.ctx, value),
		)
		between := time.Now()
		_, readErr := buffer.Read(r.ctx, 0, 4)
		bare += between.Sub(start)
		read += time.Since(between)
		OK(b, err, readErr)
	}
	b.ReportMetric(float64(read.Microseconds())/float64(value), "read-µs")
	b.ReportMetric(float64(read)/float64(bare), "read/bare")
}

func processorTime(b *testing.B) time.Duration {
	var usage unix.Rusage
	OK(b, unix.Getrusage(unix.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkLongWait reports the share of one core that waiting for a kernel of 2 s takes.
func BenchmarkLongWait(b *testing.B) {
	for name, wait := range map[string]func(*interop.Ring, interop.CUDATurn) error{
		"Close": func(ring *interop.Ring, _ interop.CUDATurn) error { return ring.Close() },
		"64 goroutines": func(_ *interop.Ring, turn interop.CUDATurn) error {
			var waiting sync.WaitGroup
			failures := make([]error, 64)
			for i := range failures {
				waiting.Go(func() { failures[i] = turn.Wait(context.Background()) })
			}
			waiting.Wait()
			return errors.Join(failures...)
		},
	} {
		b.Run(name, func(b *testing.B) {
			r := benchRig(b)
			var busy, waited time.Duration
			for b.Loop() {
				ring := r.ring(1, interop.InOrder, rgba(8, 8))
				turn := Must(ring.BeginCUDA(r.ctx))(b)
				OK(b, r.paint(turn, 1, 2*time.Second), turn.End())
				start, busyBefore := time.Now(), processorTime(b)
				OK(b, wait(ring, turn))
				busy += processorTime(b) - busyBefore
				waited += time.Since(start)
			}
			b.ReportMetric(float64(busy)/float64(waited), "cores")
		})
	}
}

// BenchmarkReadBesideAFullStream times a Read while another hand-over's launches block in the driver,
// behind a kernel of 2 s.
func BenchmarkReadBesideAFullStream(b *testing.B) {
	r := benchRig(b)
	unrelated, h := r.counter(4), r.handover(r.counter(4))
	var slowest time.Duration
	for b.Loop() {
		turn := Must(h.BeginCUDA(r.ctx))(b)
		filled := Start(b, func() error {
			err := turn.Launch(r.increment, cu.Grid1D(1), turn.Buffer(0), int32(1), uint32(2_000_000))
			for range 2000 {
				err = errors.Join(err, r.raise(turn, turn.Buffer(0)))
			}
			return errors.Join(err, turn.End())
		})
		time.Sleep(300 * time.Millisecond)
		start := time.Now()
		r.count(unrelated, 0)
		slowest = max(slowest, time.Since(start))
		OK(b, filled(hang), turn.Wait(r.ctx))
	}
	b.ReportMetric(slowest.Seconds()*1000, "read-ms")
}
