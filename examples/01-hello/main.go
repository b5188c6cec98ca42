// Hello has a kernel fill a shared image, reads it through Vulkan and saves hello.png.
package main

import (
	"context"
	"image/color"
	"image/png"
	"log"
	"os"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/shaders"
	"github.com/vkcuda/vkcuda/vk"
)

func main() {
	ctx := context.Background()
	dev, err := interop.Open(interop.Options{})
	check(err)
	img, err := dev.NewImage(ctx, interop.ImageDesc{Width: 256, Height: 256, Format: vk.FormatR8G8B8A8Unorm})
	check(err)
	kernel, err := dev.LoadKernel(shaders.Hello, "hello")
	check(err)
	handover, err := dev.NewHandover(ctx, img)
	check(err)

	turn, err := handover.BeginCUDA(ctx)
	check(err)
	check(turn.Launch(kernel, cu.Grid2D(256, 256), img.Surface(0), int32(256)))
	check(turn.End())
	picture, err := img.Download(ctx) // Vulkan's turn, which waits for the kernel on the GPU
	check(err)
	check(dev.Close())
	if got := picture.At(200, 100); got != (color.NRGBA{200, 100, 160, 255}) {
		log.Fatalln("wrong pixel:", got)
	}
	file, err := os.Create("hello.png")
	check(err)
	check(png.Encode(file, picture))
	check(file.Close())
	log.Println("wrote hello.png")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
