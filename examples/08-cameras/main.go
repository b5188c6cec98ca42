// Cameras runs a detector on video files and RTSP cameras, and shows its boxes on a wall. No pixel leaves the GPU.
// The model gives rows of left, top, right, bottom, score and class for each picture, as the one in shapes.py does.
package main

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/present"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/tensor/overlay"
	"github.com/vkcuda/vkcuda/tensor/torch"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
	"github.com/vkcuda/vkcuda/video/rtsp"
	"github.com/vkcuda/vkcuda/window"
)

func main() {
	labels := flag.String("labels", "red,green,blue", "the `names` of the model's classes")
	address := flag.String("serve", "", "show the wall in a browser at this `address`, such as :8080, not in a window")
	if flag.Parse(); flag.NArg() < 2 {
		log.Fatal("usage: 08-cameras [-labels NAMES] [-serve ADDRESS] MODEL.pt2 FILE-OR-RTSP-URL...")
	}
	ctx, stop := context.WithCancel(context.Background())
	dev := must(interop.Open(interop.Options{Present: *address == ""}))
	feeds := detect(ctx, stop, dev, flag.Arg(0), strings.Split(*labels, ","), flag.Args()[1:])
	if *address != "" {
		browser := must(present.NewBrowser(dev, present.BrowserDesc{Title: "Cameras"}))
		log.Print("watch at ", must(browser.Listen(*address)))
		for ticks := time.Tick(time.Second / 30); ctx.Err() == nil; <-ticks {
			check(browser.ShowVideo(ctx, feeds...))
		}
	} else {
		win := must(window.Open(window.Desc{Title: "Cameras"}))
		presenter := must(present.New(dev, win, present.Options{}))
		for ctx.Err() == nil && win.Poll() && !win.Held(window.KeyEscape) {
			check(presenter.ShowVideo(ctx, feeds...))
		}
	}
	stop()
	check(dev.Close())
}

// detect returns a feed for each named source, with boxes on its frames. It calls done when they have all ended.
func detect(ctx context.Context, done func(), dev *interop.Device, path string, labels, names []string) []*video.Feed {
	model := must(torch.Load(dev, path, torch.Options{}))
	painter := must(overlay.New(ctx, dev, overlay.Desc{Labels: labels}))
	inputs := model.Inputs()
	if len(inputs) != 1 || len(inputs[0].Max) != 4 || inputs[0].Max[1] != 3 {
		log.Fatalf("%s must take one tensor of [N 3 height width], but takes %+v", path, inputs)
	}
	input := inputs[0]
	batcher := must(batch.New(ctx, dev, batch.Desc{
		Rows: min(max(len(names), input.Min[0]), input.Max[0]), Height: input.Max[2], Width: input.Max[3],
		Type: input.Type, Fit: batch.Letterbox, Padding: [3]uint8{114, 114, 114}, Deadline: 40 * time.Millisecond,
	}))
	var feeds []*video.Feed
	for _, name := range names {
		source, live := open(ctx, name)
		stream := must(batcher.Add(batch.StreamDesc{Live: live, Paced: !live,
			Show: &batch.ShowDesc{Mode: interop.Latest}}))
		feeds = append(feeds, stream.Feed())
		go func() {
			if err := stream.Play(ctx, source); err != nil && ctx.Err() == nil {
				log.Printf("%s: %v", rtsp.Redact(name), err)
			}
		}()
	}
	annotate := func(b *batch.Batch) error {
		outputs, err := model.Run(b.Turn, b.Padded.Slice(0, 0, max(len(b.Rows), input.Min[0])))
		for i := 0; i < len(b.Rows) && err == nil; i++ {
			err = b.Show(ctx, i, func(turn interop.CUDATurn) error {
				return painter.Boxes(turn, turn.Image(0), outputs[0].Index(i), b.Rows[i].Mapping)
			})
		}
		return err
	}
	go func() {
		defer done()
		for err := error(nil); !errors.Is(err, io.EOF) && ctx.Err() == nil; err = batcher.Next(ctx, annotate) {
			check(err)
		}
	}()
	return feeds
}

func open(ctx context.Context, name string) (source video.TrackSource, live bool) {
	if strings.Contains(name, "://") {
		return must(rtsp.Open(ctx, name, rtsp.Options{RetryFor: -1})), true
	}
	return must(demux.NewReader(must(os.Open(name)))), false
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}
