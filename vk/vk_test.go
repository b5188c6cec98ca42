package vk_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/vk"
)

// open returns a device whose validation messages go to logger. The drivers must have been set up.
func open(t *testing.T, logger *slog.Logger) (*vk.Instance, *vk.Device) {
	t.Helper()
	instance := Must(vk.NewInstance(vk.InstanceDesc{Validate: true}))(t)
	t.Cleanup(func() { OK(t, instance.Close()) })
	OK(t, instance.LogValidation(logger))
	return instance, Must(instance.NewDevice(sharingDevice(t, instance), vk.DeviceDesc{}))(t)
}

// sharingDevice returns the first GPU that can share with CUDA.
func sharingDevice(tb testing.TB, instance *vk.Instance) vk.PhysicalDevice {
	tb.Helper()
	for _, physical := range Must(instance.PhysicalDevices())(tb) {
		if physical.CheckSharing() == nil {
			return physical
		}
	}
	tb.Fatal("no Vulkan device can share")
	return vk.PhysicalDevice{}
}

func TestCopiesWaitForATimeline(t *testing.T) {
	Use(t)
	_, d := open(t, Logger(t))
	const size = 5 * 3 * 4
	staging := Must(d.NewBuffer(vk.BufferDesc{Size: 3 * size, Memory: vk.MemoryHost}))(t)
	at := func(i int) vk.BufferOffset { return vk.BufferOffset{Buffer: staging.Handle(), Offset: i * size} }
	img := Must(d.NewImage(vk.ImageDesc{Width: 11, Height: 7, Levels: 2, Format: vk.FormatR8G8B8A8Unorm}))(t)
	level := vk.ImageLevel{Image: img.Handle(), Layout: vk.LayoutGeneral, Level: 1, Width: 5, Height: 3}
	commands := Must(d.NewCommandBuffer())(t)
	timeline := Must(d.NewTimeline(vk.TimelineDesc{Initial: 4}))(t)
	cmd := commands.Handle()
	copy(staging.Bytes(), Pattern(5, 3, 1))
	OK(t, commands.Begin(),
		d.Barrier(cmd, vk.Barrier{Images: []vk.Transition{{Image: img.Handle(), To: vk.LayoutGeneral}}}),
		d.CopyToImage(cmd, level, at(0)), d.Barrier(cmd, vk.Barrier{}),
		d.CopyFromImage(cmd, at(1), level), d.Barrier(cmd, vk.Barrier{}),
		d.CopyBuffer(cmd, at(2), at(1), size), d.Barrier(cmd, vk.Barrier{}),
		commands.End())
	OK(t, d.Submit(vk.Submission{
		Waits:    []vk.Point{timeline.At(5)},
		Commands: []vk.CommandBufferHandle{cmd},
		Signals:  []vk.Point{timeline.At(6)},
	}))

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	Fails(t, timeline.Wait(ctx, 6), context.DeadlineExceeded)
	OK(t, timeline.Signal(5), timeline.Wait(t.Context(), 6))
	if !IsPattern(staging.Bytes()[2*size:], 5, 3, 1) || Must(timeline.Value())(t) != 6 {
		t.Error("the copies did not arrive")
	}
}

// Every other test's freedom from validation messages means something only if they arrive.
func TestValidationMessagesArrive(t *testing.T) {
	Use(t)
	var log bytes.Buffer
	_, d := open(t, slog.New(slog.NewTextHandler(&log, nil)))
	buffer := Must(d.NewBuffer(vk.BufferDesc{Size: 16}))(t)
	commands := Must(d.NewCommandBuffer())(t)
	whole := vk.BufferOffset{Buffer: buffer.Handle()}
	OK(t, commands.Begin(), d.CopyBuffer(commands.Handle(), whole, whole, 32))
	if !strings.Contains(log.String(), "VUID-vkCmdCopyBuffer") {
		t.Errorf("a copy past the buffer's end logged %q", log.String())
	}
}

func TestBadInputIsRefused(t *testing.T) {
	Use(t)
	_, d := open(t, Logger(t))
	buffer := Must(d.NewBuffer(vk.BufferDesc{Size: 16}))(t)
	Fails(t, Err(buffer.Export()), vk.ErrInvalid, "MemoryExportable")
	Fails(t, Err(Must(d.NewTimeline(vk.TimelineDesc{}))(t).Export()), vk.ErrInvalid, "Exportable")
	unknownUsage := vk.BufferDesc{Size: 1, Usage: vk.BufferUsageVertex | 1<<20}
	Fails(t, Err(d.NewBuffer(unknownUsage)), vk.ErrNotSupported, "Usage", "Vertex|0x100000")
	Fails(t, Err(d.NewImage(vk.ImageDesc{Width: 1, Height: 1})), vk.ErrInvalid, "Format", "UNDEFINED")
	hostImage := vk.ImageDesc{Width: 1, Height: 1, Format: vk.FormatR8Unorm, Memory: vk.MemoryHost}
	Fails(t, Err(d.NewImage(hostImage)), vk.ErrInvalid, "Memory")
	Fails(t, d.Barrier(0, vk.Barrier{}), vk.ErrInvalid, "null")
	Fails(t, d.Submit(vk.Submission{Waits: []vk.Point{{}}}), vk.ErrInvalid, "null")
	Fails(t, Err(vk.BorrowDevice(vk.Host{})), vk.ErrInvalid, "Host.Instance")
	host := d.Host()
	host.QueueFamily = 99
	Fails(t, Err(vk.BorrowDevice(host)), vk.ErrInvalid, "QueueFamily")
	OK(t, d.Close(), d.Close(), buffer.Close())
	Fails(t, d.Submit(vk.Submission{}), vk.ErrClosed)
	if buffer.Handle() != 0 {
		t.Error("a closed buffer still has a handle")
	}
}

// Whichever driver call of a constructor fails, the error must name it, and no handle or descriptor may be left.
func TestFailedConstructorsLeakNothing(t *testing.T) {
	spy := Spy(t)
	instance, d := open(t, Logger(t))
	image := vk.ImageDesc{Width: 8, Height: 8, Format: vk.FormatR8Unorm, Memory: vk.MemoryExportable}
	staging := vk.BufferDesc{Size: 8, Memory: vk.MemoryHost}
	for name, construct := range map[string]func() (io.Closer, error){
		"Device":        func() (io.Closer, error) { return instance.NewDevice(d.Physical(), vk.DeviceDesc{}) },
		"Borrow":        func() (io.Closer, error) { return vk.BorrowDevice(d.Host()) },
		"Buffer":        func() (io.Closer, error) { return d.NewBuffer(staging) },
		"Image":         func() (io.Closer, error) { return d.NewImage(image) },
		"Timeline":      func() (io.Closer, error) { return d.NewTimeline(vk.TimelineDesc{Exportable: true}) },
		"CommandBuffer": func() (io.Closer, error) { return d.NewCommandBuffer() },
	} {
		t.Run(name, func(t *testing.T) { FailEachCall(t, spy, construct) })
	}
}
