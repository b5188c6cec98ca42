package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/vkcuda/vkcuda/internal/gpu/compute"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/vk"
)

// A wall reads the frames of several feeds, a group at a time.
type wall struct {
	*rig
	group     video.Group
	consumers []*compute.Program // by feed, once it has a ring
	buffers   []*vk.CommandBuffer
	turns     []video.Turn // one of each buffer's last group
	groups    int
	// These count a run's frames.
	written atomic.Int64
	read    int
}

func (s *survey) videoLoop(r *rig, streams int) (loop, error) {
	const groupsInFlight = 4
	w := &wall{rig: r, consumers: make([]*compute.Program, streams), buffers: r.commandBuffers(groupsInFlight), turns: make([]video.Turn, groupsInFlight)}
	converter := own(r, func() (*video.Converter, error) { return video.NewConverter(r.dev) })
	convert := func(turn interop.CUDATurn, frame video.Frame) error {
		w.written.Add(1)
		return converter.ToImage(turn, turn.Image(0), frame.Picture)
	}
	for range streams {
		w.group.Feeds = append(w.group.Feeds, own(r, func() (*video.Feed, error) {
			return video.NewFeed(r.dev, video.FeedDesc{Decoder: s.desc, Image: r.sharedDesc(), Convert: convert})
		}))
	}
	r.check = func() error {
		if texels := r.lastFrame(); r.Err == nil && !bytes.Equal(texels, s.last) {
			return errors.New("the last frame has a wrong texel")
		}
		return cmp.Or(r.Err, s.checkCount(w.read, streams))
	}
	return func(count int) error { return w.run(s.Clip, count) }, r.Err
}

func (w *wall) run(clip Clip, count int) (err error) {
	playing, stop := context.WithCancel(w.ctx)
	defer stop()
	w.written.Store(0)
	w.read, w.group.Deadline = 0, 5*time.Millisecond
	played := make(chan error, 1)
	go func() {
		defer stop()
		played <- together(len(w.group.Feeds), func(i int) error {
			feed := w.group.Feeds[i]
			return clip.play(count, func(p video.Packet) error { return feed.Decode(playing, p) }, func() error { return feed.Flush(playing) })
		})
	}()
	for err == nil {
		err = w.readGroup(playing)
	}
	if stop(); errors.Is(err, context.Canceled) {
		err = nil
	}
	err = cmp.Or(err, <-played)
	for w.group.Deadline = 0; err == nil && w.read < int(w.written.Load()); {
		err = w.readGroup(w.ctx)
	}
	return cmp.Or(err, w.turns[w.groups%len(w.turns)].Wait(w.ctx))
}

func (w *wall) readGroup(ctx context.Context) error {
	flight := (w.groups + 1) % len(w.buffers)
	commands, cmd := w.buffers[flight], w.buffers[flight].Handle()
	if err := w.turns[flight].Wait(ctx); err != nil {
		return err
	}
	if err := commands.Begin(); err != nil {
		return err
	}
	turns, err := w.group.BeginVulkan(ctx, cmd)
	if err != nil {
		return cmp.Or(commands.End(), err)
	}
	defer turns.Abandon()
	for _, turn := range turns {
		if w.consumers[turn.Feed] == nil {
			var images []vk.ImageHandle
			for slot := range turn.Ring.Depth() {
				images = append(images, turn.Ring.Image(slot, 0).Vulkan())
			}
			if w.readFrom(images...); w.Err != nil {
				return w.Err
			}
			w.consumers[turn.Feed] = w.consumer
		}
		w.consumer = w.consumers[turn.Feed]
		w.consume(cmd, turn.Slot())
		err = cmp.Or(err, w.vulkan.Barrier(cmd, vk.Barrier{Narrow: true})) // they all write one image
	}
	w.groups, w.read, w.turns[flight] = w.groups+1, w.read+len(turns), turns[0]
	return cmp.Or(err, turns.Release(cmd), commands.End(), w.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, turns.Vulkan()...))
}
