package video_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/vk"
)

// V4
func TestStreamsOfDifferentSizesJoined(t *testing.T) {
	dev := open(t)
	list := slices.Concat(shots(64, 530, 0, 12), shots(64, 532, 12, 3), shots(176, 144, 15, 1), shots(50, 50, 16, 1), shots(64, 530, 17, 11))
	for i := range list[17:] {
		list[17+i].Left, list[17+i].Top = 6, 2
	}
	for name, desc := range map[string]video.FeedDesc{
		"as it is":    {Decoder: h264, Image: exactly},
		"low latency": {Decoder: video.DecoderDesc{Codec: video.H264, LowLatency: true}, Image: exactly, Depth: 1},
		"scaled":      {Decoder: h264, Image: interop.ImageDesc{Width: 90, Height: 70, Format: vk.FormatR8G8B8A8Unorm}},
	} {
		t.Run(name, func(t *testing.T) {
			stills := decodeAll(t, dev, desc, packetsOf(list))
			expect(t, stills, list)
			if same := stills[0].Ring == stills[len(stills)-1].Ring; same != (name == "scaled") {
				t.Errorf("the ring stayed the same: %v", same)
			}
		})
	}
}

// V4
func TestAFrameHeldAcrossAChangeOfSize(t *testing.T) {
	for _, mode := range []interop.Mode{interop.InOrder, interop.Latest} {
		t.Run(fmt.Sprint(mode), func(t *testing.T) {
			dev, ctx, list := open(t), t.Context(), slices.Concat(shots(64, 48, 0, 1), shots(96, 64, 1, 1))
			feed, v := Must(video.NewFeed(dev, video.FeedDesc{Decoder: h264, Image: exactly, Mode: mode}))(t), newViewer(t, dev)
			OK(t, feed.Decode(ctx, packetOf(list[0])), feed.Flush(ctx))
			held := Must(feed.BeginVulkan(ctx, v.cmd))(t)
			OK(t, feed.Decode(ctx, packetOf(list[1])), feed.End(ctx))
			expect(t, append(v.read(held), v.rest(feed)...), list)
		})
	}
}

// V5
func TestDelaysOnEitherSide(t *testing.T) {
	dev, list := open(t), shots(64, 48, 0, 40)
	converter, slow := Must(video.NewConverter(dev))(t), Must(dev.LoadKernel(PTX, "increment"))(t)
	counter := Must(dev.NewBuffer(t.Context(), interop.BufferDesc{Size: 4}))(t)
	// With room for every frame, nothing but the decoder's own care keeps it from running ahead.
	expect(t, decodeAll(t, dev, video.FeedDesc{Decoder: h264, Image: exactly, Depth: len(list), Convert: func(turn interop.CUDATurn, frame video.Frame) error {
		return errors.Join(turn.Launch(slow, cu.Grid1D(1), counter, int32(1), uint32(5000)), converter.ToImage(turn, turn.Image(0), frame.Picture))
	}}, packetsOf(list)), list)

	feed, v := Must(video.NewFeed(dev, video.FeedDesc{Decoder: h264, Image: exactly}))(t), newViewer(t, dev)
	gate, played := Must(dev.Vulkan().NewTimeline(vk.TimelineDesc{}))(t), play(t, feed, packetsOf(list))
	var stills []still
	for value := range uint64(len(list)) {
		turn := Must(feed.BeginVulkan(t.Context(), v.cmd))(t)
		opened := Start(t, func() error {
			time.Sleep(5 * time.Millisecond)
			return gate.Signal(value + 1)
		})
		v.waits = []vk.Point{gate.At(value + 1)}
		stills = append(stills, v.read(turn)...)
		OK(t, opened(hang))
	}
	OK(t, played(hang))
	expect(t, stills, list)
}

func TestASlowConsumerHoldsTheDecoderBack(t *testing.T) {
	dev, list := open(t), shots(64, 48, 0, 4)
	feed := Must(video.NewFeed(dev, video.FeedDesc{Decoder: video.DecoderDesc{Codec: video.H264, LowLatency: true}, Image: exactly}))(t)
	v := newViewer(t, dev)
	brief := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	Fails(t, Err(feed.BeginVulkan(brief(), v.cmd)), context.DeadlineExceeded)
	for _, shot := range list[:3] {
		OK(t, feed.Decode(t.Context(), packetOf(shot)))
	}
	Fails(t, feed.Decode(brief(), packetOf(list[3])), context.DeadlineExceeded)
	Must(feed.BeginVulkan(t.Context(), v.cmd))(t).Abandon()
	OK(t, v.commands.End(), v.commands.Begin(), feed.End(t.Context()))
	expect(t, v.rest(feed), list[:3])
	Fails(t, feed.Decode(t.Context(), packetOf(list[0])), interop.ErrInvalid, "ended")
}

func TestALiveFeedGivesTheLatestFrame(t *testing.T) {
	spy := Spy(t)
	dev, ctx := openDevice(t), t.Context()
	feed := Must(video.NewFeed(dev, video.FeedDesc{Decoder: video.DecoderDesc{Codec: video.H264, LowLatency: true}, Image: exactly, Mode: interop.Latest}))(t)
	v := newViewer(t, dev)
	Fails(t, Err(feed.BeginVulkan(ctx, v.cmd)), interop.ErrNoFrame)
	var before map[string]int
	for round := range 3 {
		list := slices.Concat(shots(64, 48, 100*round, 9), shots(80, 48, 100*round+10, 1), shots(96, 48, 100*round+20, 9))
		for _, shot := range list {
			OK(t, feed.Decode(ctx, packetOf(shot)))
		}
		if live := spy.Live(); round == 2 && !maps.Equal(live, before) {
			t.Errorf("the handles went from %v to %v", before, live)
		}
		before = spy.Live()
		expect(t, []still{v.next(feed), v.next(feed)}, slices.Repeat(list[len(list)-1:], 2))
	}
	OK(t, feed.End(ctx))
	Fails(t, Err(feed.BeginVulkan(ctx, v.cmd)), io.EOF)
}

// V7
func TestAFailingSourceReachesTheConsumer(t *testing.T) {
	dev, list := open(t), shots(64, 48, 0, 7)
	feed, v := Must(video.NewFeed(dev, video.FeedDesc{Decoder: h264, Image: exactly, Depth: len(list)}))(t), newViewer(t, dev)
	Fails(t, feed.Play(t.Context(), new(failAfter(packetsOf(list)))), errors.ErrUnsupported)
	for i := range list {
		expect(t, []still{v.next(feed)}, list[i:i+1])
	}
	Fails(t, Err(feed.BeginVulkan(t.Context(), v.cmd)), errors.ErrUnsupported)
	Fails(t, Err((&video.Group{Feeds: []*video.Feed{feed}}).BeginVulkan(t.Context(), v.cmd)), io.EOF)
}

// failAfter gives its packets and then an error.
type failAfter []video.Packet

func (f *failAfter) Next() (packet video.Packet, err error) {
	if len(*f) == 0 {
		return packet, errors.ErrUnsupported
	}
	packet, *f = (*f)[0], (*f)[1:]
	return packet, nil
}

func TestClosingWakesBothSides(t *testing.T) {
	for _, whole := range []bool{false, true} {
		t.Run(fmt.Sprint("the device: ", whole), func(t *testing.T) {
			dev := open(t)
			var (
				feeds []*video.Feed
				waits []func(time.Duration) error
			)
			// One waits for room in its ring, one to make a third ring, and one for a frame.
			for _, packets := range [][]video.Packet{packetsOf(shots(64, 48, 0, 20)), packetsOf(slices.Concat(shots(64, 48, 0, 1), shots(80, 48, 1, 1))), nil} {
				feed, cmd := Must(video.NewFeed(dev, video.FeedDesc{Decoder: h264, Image: exactly}))(t), newViewer(t, dev).cmd
				if feeds = append(feeds, feed); packets != nil {
					waits = append(waits, play(t, feed, packets))
				} else {
					waits = append(waits, Start(t, func() error { return Err(feed.BeginVulkan(t.Context(), cmd)) }))
				}
			}
			time.Sleep(300 * time.Millisecond)
			if whole {
				OK(t, Start(t, dev.Close)(hang))
			}
			for i, feed := range feeds {
				OK(t, Start(t, feed.Close)(hang), feed.Close())
				Fails(t, waits[i](hang), interop.ErrClosed)
				Fails(t, feed.Reset(), interop.ErrClosed)
			}
		})
	}
}

func TestFeedsThatAreRefused(t *testing.T) {
	dev := open(t)
	for word, desc := range map[string]video.FeedDesc{
		"Codec":   {Image: exactly},
		"Mode":    {Decoder: h264, Mode: 7},
		"Depth":   {Decoder: h264, Mode: interop.Latest, Depth: 2},
		"neither": {Decoder: h264, Image: interop.ImageDesc{Width: 8}},
		"RGBA16F": {Decoder: h264, Image: interop.ImageDesc{Format: vk.FormatR8Unorm}},
	} {
		Fails(t, Err(video.NewFeed(dev, desc)), nil, word)
	}
	Fails(t, Err(video.NewFeed(nil, video.FeedDesc{Decoder: h264})), interop.ErrInvalid, "nil")
}

// L3
func TestEachCallOfAFeedFails(t *testing.T) {
	spy := Spy(t)
	dev, desc := openDevice(t), video.FeedDesc{Decoder: video.DecoderDesc{Codec: video.H264, LowLatency: true}, Image: exactly, Depth: 1}
	FailEachCall(t, spy, func() (io.Closer, error) {
		feed, err := video.NewFeed(dev, desc)
		if err != nil || Real() { // where each try would make an engine, which takes long
			return feed, err
		}
		if err := feed.Decode(t.Context(), packetOf(shots(64, 48, 0, 1)[0])); err != nil {
			return nil, errors.Join(err, feed.Close())
		}
		return feed, nil
	})
}

func TestMemoryStaysFlat(t *testing.T) {
	Use(t)
	dev := Must(interop.Open(interop.Options{}))(t) // the validation layer has memory of its own
	defer dev.Close()
	short, clip := Pick(500, 30), packetsOf(shots(Pick(640, 48), Pick(360, 16), 0, 10))
	feed, v := Must(video.NewFeed(dev, video.FeedDesc{Decoder: h264, Image: exactly}))(t), newViewer(t, dev)
	played := play(t, feed, slices.Repeat(clip, short+10))
	watch := func(frames int) Usage {
		for range frames {
			v.next(feed)
		}
		return UsageOf(t, dev.CUDA())
	}
	before, after := watch(short), watch(9*short)
	t.Logf("after %d frames %+v, after ten times as many %+v", short, before, after)
	if after.Files != before.Files || after.GPUFree < before.GPUFree-4<<20 || after.Heap > before.Heap+1<<20 || Real() && after.Resident > before.Resident+8<<20 {
		t.Error("something grew")
	}
	v.rest(feed)
	OK(t, played(hang))
}
