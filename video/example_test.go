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

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Each frame of standard input reaches Vulkan as RGBA.
func ExampleFeed() {
	ctx, dev, packets := context.Background(), must(interop.Open(interop.Options{})), must(demux.NewReader(os.Stdin))
	defer dev.Close()
	feed := must(video.NewFeed(dev, video.FeedDesc{Decoder: video.DecoderDesc{Codec: packets.Codec()}, Image: interop.ImageDesc{Format: vk.FormatR8G8B8A8Unorm}}))
	go func() { _ = feed.Play(ctx, packets) }() // BeginVulkan gets its error
	commands := must(dev.Vulkan().NewCommandBuffer())
	for cmd := commands.Handle(); commands.Begin() == nil; {
		turn, err := feed.BeginVulkan(ctx, cmd)
		if errors.Is(err, io.EOF) {
			return
		}
		// Commands that use turn.Image(0).Vulkan() go here.
		err = errors.Join(err, turn.Release(cmd), commands.End(), dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, turn.VulkanTurn), turn.Wait(ctx))
		if fmt.Println(turn.Time, turn.Format.Width, turn.Format.Height, err); err != nil {
			return
		}
	}
}
