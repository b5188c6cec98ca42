package interop_test

import (
	"context"
	"fmt"
	"log"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/shaders"
	"github.com/vkcuda/vkcuda/vk"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// CUDA fills a buffer, and Vulkan reads it.
func Example() {
	ctx := context.Background()
	dev := must(interop.Open(interop.Options{}))
	defer dev.Close()
	buffer := must(dev.NewBuffer(ctx, interop.BufferDesc{Size: 4}))
	handover := must(dev.NewHandover(ctx, buffer))
	turn := must(handover.BeginCUDA(ctx))
	check(turn.Do(func(s *cu.Stream) error { return s.Fill(buffer.Ptr(), 7, 4) }))
	check(turn.End())
	fmt.Printf("% x\n", must(buffer.Read(ctx, 0, 4)))
}

// A kernel paints frames, and Vulkan takes each in a command buffer.
func ExampleRing() {
	const size = 512
	ctx := context.Background()
	dev := must(interop.Open(interop.Options{}))
	defer dev.Close()
	kernel := must(dev.LoadKernel(shaders.Hello, "hello"))
	commands := must(dev.Vulkan().NewCommandBuffer())
	frame := interop.ImageDesc{Width: size, Height: size, Format: vk.FormatR8G8B8A8Unorm}
	ring := must(dev.NewRing(ctx, interop.RingDesc{Images: []interop.ImageDesc{frame}}))
	for range 60 {
		painting := must(ring.BeginCUDA(ctx))
		check(painting.Launch(kernel, cu.Grid2D(size, size), painting.Image(0).Surface(0), int32(size)))
		check(painting.End())

		check(commands.Begin())
		cmd := commands.Handle()
		drawing := must(ring.BeginVulkan(ctx, cmd))
		// Commands that use drawing.Image(0).Vulkan() go here.
		check(drawing.Release(cmd))
		check(commands.End())
		check(dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, drawing))
		// This wait lets the next frame reuse the command buffer. With several buffers, it is not needed.
		check(drawing.Wait(ctx))
		fmt.Println(drawing.Sequence())
	}
}
