package cu_test

import (
	"context"
	"errors"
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
	compiled := must(cu.Compile(cu.Source{Code: []byte(`extern "C" __global__ void count(char *out) { out[threadIdx.x] = threadIdx.x; }`)}))
	kernel, memory, stream := must(must(gpu.LoadModule(compiled.PTX)).Kernel("count")), must(gpu.NewMemory(8)), must(gpu.NewStream())
	counts := make([]byte, 8)
	err := errors.Join(
		stream.Launch(kernel, cu.Grid{Blocks: cu.Dim{X: 1}, Threads: cu.Dim{X: 8}}, memory),
		stream.Read(context.Background(), counts, memory.Ptr()),
	)
	fmt.Printf("% x %v\n", counts, err)
}

func ExampleArrayDesc_Level() {
	level := cu.ArrayDesc{Width: 300, Height: 200, Format: cu.FormatUint8, Channels: 4}.Level(3)
	fmt.Println(level.Width, level.Height, level.Bytes())
	// Output: 37 25 3700
}
