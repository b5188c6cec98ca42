// Renderer draws with vulkan-go, lets cuBLAS work on the picture where it lies, draws on, and reads
// the result on a second queue. Two frames are in flight, and every pixel of each is checked.
package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"image"
	"log"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/examples/internal/engine"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/interop/vulkango"
	"github.com/vkcuda/vkcuda/vk"
)

const (
	width, height  = 200, 120
	frames         = 30
	framesInFlight = 2
	texelBytes     = 16
)

// A filter works on count RGBA texels of floats, in a stream.
type filter func(stream *cu.Stream, texels cu.DevicePtr, count int) error

func main() {
	blas, err := loadCUBLAS()
	engine.Check(err)
	e := engine.New(nil)
	defer e.Close()
	engine.Check(render(e, blas.swapRedAndBlue, blas.close))
	log.Println(frames, "frames are right")
}

// A flight is what one frame needs until the GPU has finished it.
type flight struct {
	before, after, reading commands
	pixels                 *vk.Buffer
	last                   interop.VulkanTurn
}

// render calls release, with the CUDA context current, when it no longer needs swapRedAndBlue.
func render(e *engine.Engine, swapRedAndBlue filter, release func() error) error {
	ctx := context.Background()
	dev := engine.Must(interop.Adopt(interop.Host{Vulkan: e.Host}))
	e.Defer(func() { engine.Check(dev.Close()) })
	copyQueue := interop.QueueDesc{Queue: vulkango.QueueHandle(e.CopyQueue), Family: e.CopyFamily}
	copying := engine.Must(dev.BorrowQueue(copyQueue))
	// A linear picture is a plain pointer to CUDA, which is what libraries take.
	ring := engine.Must(dev.NewRing(ctx, interop.RingDesc{
		Depth: framesInFlight, Stages: []interop.Side{interop.Vulkan, interop.CUDA, interop.Vulkan, interop.Vulkan},
		Images: []interop.ImageDesc{{
			Width: width, Height: height, Format: format, Linear: true, Usage: vk.ImageUsageColorAttachment,
		}},
	}))
	p := newPainter(e, ring)
	var flights [framesInFlight]flight
	pixelsDesc := vk.BufferDesc{Size: width * height * texelBytes, Memory: vk.MemoryHost}
	for i := range flights {
		flights[i] = flight{
			before:  newCommands(e, e.Host.QueueFamily),
			after:   newCommands(e, e.Host.QueueFamily),
			reading: newCommands(e, e.CopyFamily),
			pixels:  engine.Must(dev.Vulkan().NewBuffer(pixelsDesc)),
		}
	}
	draw := func(stage int, c commands, shapes ...shape) {
		turn := engine.Must(ring.Stage(stage).BeginVulkan(ctx, c.begin()))
		p.draw(c.buffer, turn.Slot(), shapes)
		engine.Check(turn.Release(c.handle()))
		engine.Check(dev.Submit(c.end(), turn))
	}

	// The loop goes round framesInFlight more times, to check the last frames.
	var wrong error
	for frame := range frames + framesInFlight {
		f := &flights[frame%framesInFlight]
		engine.Check(f.last.Wait(ctx))
		if frame >= framesInFlight && wrong == nil {
			wrong = check(frame-framesInFlight, f.pixels.Bytes())
		}
		if frame >= frames {
			continue
		}
		draw(0, f.before, backdrop(frame), box(frame))

		turn := engine.Must(ring.BeginCUDA(ctx))
		rows := engine.Must(turn.Image(0).Rows())
		engine.Check(turn.Do(func(stream *cu.Stream) error {
			return swapRedAndBlue(stream, rows.Start.Ptr(), (height-1)*rows.Pitch/texelBytes+width)
		}))
		engine.Check(turn.End())

		draw(2, f.after, cursor(frame))

		cmd := f.reading.begin()
		f.last = engine.Must(copying.BeginVulkan(ctx, ring.Stage(3), cmd))
		picture := vk.ImageLevel{
			Image: f.last.Image(0).Vulkan(), Layout: vk.LayoutGeneral, Width: width, Height: height,
		}
		engine.Check(copying.Vulkan().CopyFromImage(cmd, vk.BufferOffset{Buffer: f.pixels.Handle()}, picture))
		engine.Check(copying.Vulkan().Barrier(cmd, vk.Barrier{})) // so that the host sees the copy
		engine.Check(f.last.Release(cmd))
		engine.Check(copying.Submit(f.reading.end(), f.last))
	}
	engine.Check(vulkan.Error(vulkan.DeviceWaitIdle(e.Device)))
	engine.Check(dev.CUDA().Do(release))
	return wrong
}

func backdrop(frame int) shape {
	return shape{image.Rect(0, 0, width, height), [4]float32{float32(frame), 0.5, 0.25, 1}}
}

func box(frame int) shape {
	return shape{image.Rect(frame, 20, frame+80, 100), [4]float32{1, 0, 0, 1}}
}

func cursor(frame int) shape {
	return shape{image.Rect(60, frame, 140, frame+40), [4]float32{1, 1, 0, 1}}
}

// check expects red and blue to have changed places in all but what was drawn last.
func check(frame int, pixels []byte) error {
	got := make([][4]float32, width*height)
	engine.Must(binary.Decode(pixels, binary.NativeEndian, got))
	for i := range got {
		at := image.Pt(i%width, i/width)
		want := backdrop(frame).color
		if at.In(box(frame).area) {
			want = box(frame).color
		}
		want[0], want[2] = want[2], want[0]
		if at.In(cursor(frame).area) {
			want = cursor(frame).color
		}
		if got[i] != want {
			return fmt.Errorf("frame %d has %v at %v, not %v", frame, got[i], at, want)
		}
	}
	return nil
}
