package interop_test

import (
	"cmp"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// A frameLoop is a renderer's loop at its smallest: a kernel writes an RGBA8 image through a
// surface, and a compute shader reads every texel of it into another image.
type frameLoop struct {
	*rig
	width, height int
	ring          *interop.Ring
	kernel        *interop.Kernel
	consumer      *Consumer
	result        *vk.Image
	inFlight      []recording
	frame         uint32
}

type recording struct {
	commands *vk.CommandBuffer
	turn     interop.VulkanTurn
}

func newFrameLoop(r *rig, width, height, depth int) *frameLoop {
	desc := rgba(width, height)
	desc.Usage = vk.ImageUsageStorage
	l := &frameLoop{
		rig: r, width: width, height: height, ring: r.ring(depth, interop.InOrder, desc), kernel: Must(r.LoadKernel(PTX, "pattern_wide"))(r.t),
		result: Must(r.Vulkan().NewImage(vk.ImageDesc{Width: width, Height: height, Format: desc.Format, Usage: desc.Usage}))(r.t),
	}
	var frames []vk.ImageHandle
	for slot := range depth {
		frames = append(frames, l.ring.Image(slot, 0).Vulkan())
	}
	l.consumer = NewConsumer(r.t, r.Vulkan().Host(), frames, l.result.Handle())
	for range 2 * depth { // the ring lets the host run two laps ahead
		l.inFlight = append(l.inFlight, recording{commands: Must(r.Vulkan().NewCommandBuffer())(r.t)})
	}
	l.once(func(cmd vk.CommandBufferHandle) error {
		return r.Vulkan().Barrier(cmd, vk.Barrier{Images: []vk.Transition{{Image: l.result.Handle(), To: vk.LayoutGeneral}}})
	})
	return l
}

// once runs commands after all the frames so far, and waits for them.
func (l *frameLoop) once(record func(vk.CommandBufferHandle) error) {
	d := l.Vulkan()
	commands, done := Must(d.NewCommandBuffer())(l.t), Must(d.NewTimeline(vk.TimelineDesc{}))(l.t)
	cmd := commands.Handle()
	OK(l.t, commands.Begin(), d.Barrier(cmd, vk.Barrier{}), record(cmd), d.Barrier(cmd, vk.Barrier{}), commands.End(),
		d.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}, Signals: []vk.Point{done.At(1)}}),
		done.Wait(l.ctx, 1), commands.Close(), done.Close())
}

func (l *frameLoop) step() error {
	l.frame++
	produced, err := l.ring.BeginCUDA(l.ctx)
	if err != nil {
		return err
	}
	next := &l.inFlight[int(l.frame)%len(l.inFlight)]
	cmd := next.commands.Handle()
	err = cmp.Or(
		produced.Launch(l.kernel, cu.Grid2D(l.width/4, l.height), produced.Image(0).Surface(0), int32(l.width), int32(l.height), l.frame),
		produced.End(), next.turn.Wait(l.ctx), next.commands.Begin())
	if err != nil {
		return err
	}
	if next.turn, err = l.ring.BeginVulkan(l.ctx, cmd); err != nil {
		return err
	}
	l.consumer.Record(cmd, next.turn.Slot(), l.width, l.height)
	return cmp.Or(next.turn.Release(cmd), next.commands.End(), l.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, next.turn))
}

// run returns the time a frame over some frames, until the GPU has finished the last.
func (l *frameLoop) run(frames int) time.Duration {
	start := time.Now()
	var err error
	for range frames {
		err = errors.Join(err, l.step())
	}
	if err := errors.Join(err, l.inFlight[int(l.frame)%len(l.inFlight)].turn.Wait(l.ctx)); err != nil {
		l.t.Fatal(err)
	}
	return time.Since(start) / time.Duration(frames)
}

func (l *frameLoop) checkLastFrame() {
	rows := Must(l.Vulkan().NewBuffer(vk.BufferDesc{Size: 4 * l.width * l.height, Memory: vk.MemoryHost}))(l.t)
	defer rows.Close()
	l.once(func(cmd vk.CommandBufferHandle) error {
		level := vk.ImageLevel{Image: l.result.Handle(), Layout: vk.LayoutGeneral, Width: l.width, Height: l.height}
		return l.Vulkan().CopyFromImage(cmd, vk.BufferOffset{Buffer: rows.Handle()}, level)
	})
	if !IsPattern(rows.Bytes(), l.width, l.height, l.frame) {
		l.t.Errorf("frame %d did not reach the shader", l.frame)
	}
}

func TestBenchmarkedFrameIsValid(t *testing.T) {
	Need(t)
	l := newFrameLoop(newRig(t), 3840, 2160, 3)
	l.run(20)
	l.checkLastFrame()
}

func allocations() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// BenchmarkFrame compares a ring of 3 with a ring of 1. Each iteration runs 300 frames on one and
// then on the other; the figures are the medians over the iterations.
func BenchmarkFrame(b *testing.B) {
	Need(b)
	const frames = 300
	for _, size := range []struct {
		name          string
		width, height int
	}{{"1080p", 1920, 1080}, {"4K", 3840, 2160}} {
		b.Run(size.name, func(b *testing.B) {
			r := rigOn(b, Must(interop.Open(interop.Options{}))(b))
			loops := []*frameLoop{newFrameLoop(r, size.width, size.height, 1), newFrameLoop(r, size.width, size.height, 3)}
			var times [2][]float64
			var allocs []float64
			for _, l := range loops {
				l.run(frames)
			}
			for b.Loop() {
				for i, l := range loops {
					before := allocations()
					perFrame := l.run(frames)
					allocs = append(allocs, float64(allocations()-before)/frames)
					times[i] = append(times[i], perFrame.Seconds()*1e6)
				}
			}
			for _, l := range loops {
				l.checkLastFrame()
			}
			b.ReportMetric(median(times[0]), "ring1-µs/frame")
			b.ReportMetric(median(times[1]), "ring3-µs/frame")
			b.ReportMetric(median(times[0])/median(times[1]), "speedup")
			b.ReportMetric(median(allocs), "allocs/frame")
		})
	}
}
