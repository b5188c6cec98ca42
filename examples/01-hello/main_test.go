package main

import (
	"image/color"
	"image/png"
	"os"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

func TestHelloSavesTheGradient(t *testing.T) {
	Need(t)
	t.Chdir(t.TempDir())
	main()
	file := Must(os.Open("hello.png"))(t)
	defer file.Close()
	saved := Must(png.Decode(file))(t)
	for i := range 256 * 256 {
		if got := saved.At(i%256, i/256); got != (color.RGBA{uint8(i), uint8(i >> 8), 160, 255}) {
			t.Fatalf("pixel %d,%d is %v", i%256, i/256, got)
		}
	}
}
