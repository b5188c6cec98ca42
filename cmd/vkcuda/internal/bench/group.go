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

// A groupReader has the shader read the frames of several feeds, a group at a time.
type groupReader struct {
	*rig
	group video.Group
	// consumers has the shader for each feed, once the feed has a ring.
	consumers []*compute.Program
	buffers   []*vk.CommandBuffer
	// turns has one turn of the last submission of each command buffer, to wait for before reusing it.
	turns  []video.Turn
	groups int
	// written and read count the frames of one run.
	written atomic.Int64
	read    int
}

// videoLoop decodes in feeds, and has the shader read every frame.
func (s *reference) videoLoop(r *rig, streams int) (loop, error) {
	const groupsInFlight = 4
	w := &groupReader{
		rig:       r,
		consumers: make([]*compute.Program, streams),
		buffers:   r.commandBuffers(groupsInFlight),
		turns:     make([]video.Turn, groupsInFlight),
	}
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
		texels := r.lastFrame()
		if r.Err != nil {
			return r.Err
		}
		if !bytes.Equal(texels, s.last) {
			return errors.New("the last frame has a wrong texel")
		}
		return s.checkCount(w.read, streams)
	}
	return func(count int) error { return w.run(s.Clip, count) }, r.Err
}

func (w *groupReader) run(clip Clip, count int) (err error) {
	playing, stop := context.WithCancel(w.ctx)
	defer stop()
	w.written.Store(0)
	w.read = 0
	w.group.Deadline = 5 * time.Millisecond
	played := make(chan error, 1)
	go func() {
		defer stop()
		played <- together(len(w.group.Feeds), func(i int) error {
			feed := w.group.Feeds[i]
			decode := func(p video.Packet) error { return feed.Decode(playing, p) }
			flush := func() error { return feed.Flush(playing) }
			return clip.play(count, decode, flush)
		})
	}()
	for err == nil {
		err = w.readGroup(playing)
	}
	stop()
	playErr := <-played
	if !errors.Is(err, context.Canceled) { // The producers cancel the reading when they finish.
		return err
	}
	if playErr != nil {
		return playErr
	}
	w.group.Deadline = 0 // No more frames are coming, so those that are left need not wait.
	for w.read < int(w.written.Load()) {
		if err := w.readGroup(w.ctx); err != nil {
			return err
		}
	}
	return w.turns[w.groups%len(w.turns)].Wait(w.ctx)
}

func (w *groupReader) readGroup(ctx context.Context) error {
	flight := (w.groups + 1) % len(w.buffers)
	commands := w.buffers[flight]
	cmd := commands.Handle()
	if err := w.turns[flight].Wait(ctx); err != nil {
		return err
	}
	if err := commands.Begin(); err != nil {
		return err
	}
	turns, err := w.group.BeginVulkan(ctx, cmd)
	if err != nil {
		endErr := commands.End() // The next call begins these commands again.
		return cmp.Or(endErr, err)
	}
	defer turns.Abandon()
	for _, turn := range turns {
		if err := w.readFrame(cmd, turn); err != nil {
			return err
		}
	}
	if err := turns.Release(cmd); err != nil {
		return err
	}
	if err := commands.End(); err != nil {
		return err
	}
	w.groups++
	w.read += len(turns)
	w.turns[flight] = turns[0]
	return w.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, turns.Vulkan()...)
}

// readFrame records the shader on a turn's frame. At a feed's first frame it prepares the shader for the ring.
func (w *groupReader) readFrame(cmd vk.CommandBufferHandle, turn video.Turn) error {
	if w.consumers[turn.Feed] == nil {
		var images []vk.ImageHandle
		for slot := range turn.Ring.Depth() {
			images = append(images, turn.Ring.Image(slot, 0).Vulkan())
		}
		w.readFrom(images...)
		if w.Err != nil {
			return w.Err
		}
		w.consumers[turn.Feed] = w.consumer
	}
	w.consumer = w.consumers[turn.Feed]
	w.consume(cmd, turn.Slot())
	return w.vulkan.Barrier(cmd, vk.Barrier{Narrow: true}) // Every frame's shader writes the same image.
}
