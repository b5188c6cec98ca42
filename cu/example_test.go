package cu_test

import (
	"context"
	"fmt"
	"log"

	"github.com/vkcuda/vkcuda/cu"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Compile a kernel, run it on the first GPU, and read what it wrote.
func Example() {
	gpu := must(must(cu.Devices())[0].Open())
	defer gpu.Close()
	const source = `extern "C" __global__ void count(char *out) { out[threadIdx.x] = threadIdx.x; }`
	compiled := must(cu.Compile(cu.Source{Code: []byte(source)}))
	module := must(gpu.LoadModule(compiled.PTX))
	kernel := must(module.Kernel("count"))
	memory := must(gpu.NewMemory(8))
	stream := must(gpu.NewStream())

	grid := cu.Grid{Blocks: cu.Dim{X: 1}, Threads: cu.Dim{X: 8}}
	if err := stream.Launch(kernel, grid, memory); err != nil {
		fmt.Println(err)
		return
	}
	counts := make([]byte, 8)
	err := stream.Read(context.Background(), counts, memory.Ptr())
	fmt.Printf("% x %v\n", counts, err)
}

func ExampleArrayDesc_Level() {
	level := cu.ArrayDesc{Width: 300, Height: 200, Format: cu.FormatUint8, Channels: 4}.Level(3)
	fmt.Println(level.Width, level.Height, level.Bytes())
	// Output: 37 25 3700
}
