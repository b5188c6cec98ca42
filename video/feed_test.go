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

// When a stream changes its size, even by two rows within the same coded size, every frame must be exact at
// its own size.
func TestStreamsOfDifferentSizesJoined(t *testing.T) {
	SkipIfShort(t, "TestAFrameHeldAcrossAChangeOfSize")
	dev := open(t)
	list := slices.Concat(
		shots(64, 530, 0, 12),
		shots(64, 532, 12, 3),
		shots(176, 144, 15, 1),
		shots(50, 50, 16, 1),
		shots(64, 530, 17, 11),
	)
	for i := range list[17:] {
		list[17+i].Left, list[17+i].Top = 6, 2
	}
	scaled := interop.ImageDesc{Width: 90, Height: 70, Format: vk.FormatR8G8B8A8Unorm}
	for name, desc := range map[string]video.FeedDesc{
		"as it is":    {Decoder: h264Decoder, Image: comparedImage},
		"low latency": {Decoder: lowLatencyH264, Image: comparedImage, Depth: 1},
		"scaled":      {Decoder: h264Decoder, Image: scaled},
	} {
		t.Run(name, func(t *testing.T) {
			frames := decodeAll(t, dev, desc, packetsOf(list))
			expect(t, frames, list)
			if same := frames[0].Ring == frames[len(frames)-1].Ring; same != (name == "scaled") {
				t.Errorf("the ring stayed the same: %v", same)
			}
		})
	}
}

// A frame that the consumer holds must stay valid while the feed moves to a ring of another size.
func TestAFrameHeldAcrossAChangeOfSize(t *testing.T) {
	for _, mode := range []interop.Mode{interop.InOrder, interop.Latest} {
		t.Run(fmt.Sprint(mode), func(t *testing.T) {
			dev := open(t)
			ctx := t.Context()
			list := slices.Concat(shots(64, 48, 0, 1), shots(96, 64, 1, 1))
			feed := newFeed(t, dev, h264Decoder, mode)
			v := newViewer(t, dev)
			OK(t, feed.Decode(ctx, packetOf(list[0])), feed.Flush(ctx))
			held := Must(feed.BeginVulkan(ctx, v.cmd))(t)
			OK(t, feed.Decode(ctx, packetOf(list[1])), feed.End(ctx))
			expect(t, append(v.read(held), v.rest(feed)...), list)
		})
	}
}

// Neither a slow conversion nor a slow consumer may let the decoder overwrite a frame that is yet to be read.
func TestDelaysOnEitherSide(t *testing.T) {
	SkipIfShort(t, "TestASlowConsumerHoldsTheDecoderBack")
	dev := open(t)
	list := shots(64, 48, 0, Sweep(40, Pick(20, 40)))
	converter := Must(video.NewConverter(dev))(t)
	slow := Must(dev.LoadKernel(PTX, "increment"))(t)
	counter := Must(dev.NewBuffer(t.Context(), interop.BufferDesc{Size: 4}))(t)
	convertSlowly := func(turn interop.CUDATurn, frame video.Frame) error {
		if err := turn.Launch(slow, cu.Grid1D(1), counter, int32(1), uint32(5000)); err != nil {
			return err
		}
		return converter.ToImage(turn, turn.Image(0), frame.Picture)
	}
	// With room for every frame, nothing but the decoder's own care keeps it from running ahead.
	roomy := video.FeedDesc{Decoder: h264Decoder, Image: comparedImage, Depth: len(list), Convert: convertSlowly}
	expect(t, decodeAll(t, dev, roomy, packetsOf(list)), list)

	feed := newFeed(t, dev, h264Decoder, interop.InOrder)
	v := newViewer(t, dev)
	gate := Must(dev.Vulkan().NewTimeline(vk.TimelineDesc{}))(t)
	played := play(t, feed, packetsOf(list))
	var frames []readFrame
	for value := range uint64(len(list)) {
		turn := Must(feed.BeginVulkan(t.Context(), v.cmd))(t)
		opened := Start(t, func() error {
			time.Sleep(5 * time.Millisecond)
			return gate.Signal(value + 1)
		})
		v.Waits = []vk.Point{gate.At(value + 1)}
		frames = append(frames, v.read(turn)...)
		OK(t, opened(hang))
	}
	OK(t, played(hang))
	expect(t, frames, list)
}

func TestASlowConsumerHoldsTheDecoderBack(t *testing.T) {
	dev := open(t)
	list := shots(64, 48, 0, 4)
	feed := newFeed(t, dev, lowLatencyH264, interop.InOrder)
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
	OK(t, v.Commands.End(), v.Commands.Begin(), feed.End(t.Context()))
	expect(t, v.rest(feed), list[:3])
	Fails(t, feed.Decode(t.Context(), packetOf(list[0])), interop.ErrInvalid, "ended")
}

func TestALiveFeedGivesTheLatestFrame(t *testing.T) {
	SkipIfShort(t, "TestAFrameHeldAcrossAChangeOfSize")
	spy := Spy(t)
	dev := openDevice(t)
	ctx := t.Context()
	feed := newFeed(t, dev, lowLatencyH264, interop.Latest)
	v := newViewer(t, dev)
	Fails(t, Err(feed.BeginVulkan(ctx, v.cmd)), interop.ErrNoFrame)
	var before map[string]int
	for round := range 3 {
		first := 100 * round
		list := slices.Concat(shots(64, 48, first, 9), shots(80, 48, first+10, 1), shots(96, 48, first+20, 9))
		for _, shot := range list {
			OK(t, feed.Decode(ctx, packetOf(shot)))
		}
		if live := spy.Live(); round == 2 && !maps.Equal(live, before) {
			t.Errorf("the handles went from %v to %v", before, live)
		}
		before = spy.Live()
		expect(t, []readFrame{v.next(feed), v.next(feed)}, slices.Repeat(list[len(list)-1:], 2))
	}
	OK(t, feed.End(ctx))
	Fails(t, Err(feed.BeginVulkan(ctx, v.cmd)), io.EOF)
}

// When a source fails, the consumer must get the good frames and then the error, and must not hang.
func TestAFailingSourceReachesTheConsumer(t *testing.T) {
	dev := open(t)
	list := shots(64, 48, 0, 7)
	feed := Must(video.NewFeed(dev, video.FeedDesc{Decoder: h264Decoder, Image: comparedImage, Depth: len(list)}))(t)
	v := newViewer(t, dev)
	Fails(t, feed.Play(t.Context(), new(failAfter(packetsOf(list)))), errors.ErrUnsupported)
	for i := range list {
		expect(t, []readFrame{v.next(feed)}, list[i:i+1])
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
	packet = (*f)[0]
	*f = (*f)[1:]
	return packet, nil
}

func TestClosingWakesBothSides(t *testing.T) {
	SkipIfShort(t, "TestAFailingSourceReachesTheConsumer")
	for _, whole := range []bool{false, true} {
		t.Run(fmt.Sprint("the device: ", whole), func(t *testing.T) {
			dev := open(t)
			var (
				feeds []*video.Feed
				waits []func(time.Duration) error
			)
			for _, packets := range [][]video.Packet{
				// This feed's producer waits for room in its ring.
				packetsOf(shots(64, 48, 0, 20)),
				// This feed's producer waits to make another ring.
				packetsOf(slices.Concat(shots(64, 48, 0, 1), shots(80, 48, 1, 1))),
				// This feed's consumer waits for a frame.
				nil,
			} {
				feed := newFeed(t, dev, h264Decoder, interop.InOrder)
				cmd := newViewer(t, dev).cmd
				feeds = append(feeds, feed)
				if packets != nil {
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
		"Codec":   {Image: comparedImage},
		"Mode":    {Decoder: h264Decoder, Mode: 7},
		"Depth":   {Decoder: h264Decoder, Mode: interop.Latest, Depth: 2},
		"neither": {Decoder: h264Decoder, Image: interop.ImageDesc{Width: 8}},
		"RGBA16F": {Decoder: h264Decoder, Image: interop.ImageDesc{Format: vk.FormatR8Unorm}},
	} {
		Fails(t, Err(video.NewFeed(dev, desc)), nil, word)
	}
	Fails(t, Err(video.NewFeed(nil, video.FeedDesc{Decoder: h264Decoder})), interop.ErrInvalid, "nil")
}

// Whichever driver call fails while a feed is made or starts to decode, the error must name the call, and no
// handle or file descriptor may leak.
func TestEachCallOfAFeedFails(t *testing.T) {
	SkipIfShort(t, "TestFeedsThatAreRefused")
	spy := Spy(t)
	dev := openDevice(t)
	desc := video.FeedDesc{Decoder: lowLatencyH264, Image: comparedImage, Depth: 1}
	FailEachCall(t, spy, func() (io.Closer, error) {
		feed, err := video.NewFeed(dev, desc)
		if err != nil || Real() { // On a GPU each try would make a hardware decoder, which takes long.
			return feed, err
		}
		if err := feed.Decode(t.Context(), packetOf(shots(64, 48, 0, 1)[0])); err != nil {
			return nil, errors.Join(err, feed.Close())
		}
		return feed, nil
	})
}

func TestMemoryStaysFlat(t *testing.T) {
	SkipIfShort(t, "TestASlowConsumerHoldsTheDecoderBack")
	Use(t)
	dev := Must(interop.Open(interop.Options{}))(t) // The validation layer would add memory of its own.
	defer dev.Close()
	short := Sweep(500, 30)
	clip := packetsOf(shots(Sweep(640, 48), Sweep(360, 16), 0, 10))
	feed := newFeed(t, dev, h264Decoder, interop.InOrder)
	v := newViewer(t, dev)
	played := play(t, feed, slices.Repeat(clip, short+10))
	watch := func(frames int) Usage {
		for range frames {
			v.next(feed)
		}
		return UsageOf(t, dev.CUDA())
	}
	before := watch(short)
	after := watch(9 * short)
	t.Logf("after %d frames %+v, after ten times as many %+v", short, before, after)
	if after.GrewFrom(before) {
		t.Error("something grew")
	}
	v.rest(feed)
	OK(t, played(hang))
}
