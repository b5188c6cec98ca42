package interop_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/shaders"
	"github.com/vkcuda/vkcuda/vk"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// CUDA fills a buffer, and Vulkan reads it.
func Example() {
	ctx, dev := context.Background(), must(interop.Open(interop.Options{}))
	defer dev.Close()
	buffer := must(dev.NewBuffer(ctx, interop.BufferDesc{Size: 4}))
	turn := must(must(dev.NewHandover(ctx, buffer)).BeginCUDA(ctx))
	err := errors.Join(turn.Do(func(s *cu.Stream) error { return s.Fill(buffer.Ptr(), 7, 4) }), turn.End())
	fmt.Printf("% x %v\n", must(buffer.Read(ctx, 0, 4)), err)
}

// A kernel paints frames, and Vulkan takes each in a command buffer.
func ExampleRing() {
	const size = 512
	ctx, dev := context.Background(), must(interop.Open(interop.Options{}))
	defer dev.Close()
	kernel, commands := must(dev.LoadKernel(shaders.Hello, "hello")), must(dev.Vulkan().NewCommandBuffer())
	ring := must(dev.NewRing(ctx, interop.RingDesc{Images: []interop.ImageDesc{{Width: size, Height: size, Format: vk.FormatR8G8B8A8Unorm}}}))
	for range 60 {
		c := must(ring.BeginCUDA(ctx))
		err := errors.Join(c.Launch(kernel, cu.Grid2D(size, size), c.Image(0).Surface(0), int32(size)), c.End(), commands.Begin())
		cmd := commands.Handle()
		v := must(ring.BeginVulkan(ctx, cmd))
		// Commands that use v.Image(0).Vulkan() go here. With several command buffers, there is no need to wait.
		err = errors.Join(err, v.Release(cmd), commands.End(), dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, v), v.Wait(ctx))
		fmt.Println(v.Sequence(), err)
	}
}
