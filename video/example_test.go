package video_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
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

// Each frame of standard input reaches Vulkan as RGBA.
func ExampleFeed() {
	ctx := context.Background()
	dev := must(interop.Open(interop.Options{}))
	defer dev.Close()
	packets := must(demux.NewReader(os.Stdin))
	feed := must(video.NewFeed(dev, video.FeedDesc{
		Decoder: video.DecoderDesc{Codec: packets.Codec()},
		Image:   interop.ImageDesc{Format: vk.FormatR8G8B8A8Unorm},
	}))
	go func() { _ = feed.Play(ctx, packets) }() // BeginVulkan returns the error of Play too.
	commands := must(dev.Vulkan().NewCommandBuffer())
	cmd := commands.Handle()
	for {
		check(commands.Begin())
		turn, err := feed.BeginVulkan(ctx, cmd)
		if errors.Is(err, io.EOF) {
			return
		}
		check(err)
		// Commands that use turn.Image(0).Vulkan() go here.
		check(turn.Release(cmd))
		check(commands.End())
		check(dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, turn.VulkanTurn))
		check(turn.Wait(ctx))
		fmt.Println(turn.Time, turn.Format.Width, turn.Format.Height)
	}
}
