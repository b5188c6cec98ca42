package video_test

import (
	"errors"
	"io"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
)

func newGroup(t *testing.T, dev *interop.Device, count int, mode interop.Mode, deadline time.Duration) *video.Group {
	g := &video.Group{Deadline: deadline}
	for range count {
		g.Feeds = append(g.Feeds, Must(video.NewFeed(dev, video.FeedDesc{Decoder: video.DecoderDesc{Codec: video.H264, LowLatency: true}, Image: exactly, Mode: mode}))(t))
	}
	return g
}

// V10
func TestOneStreamStallsAndOneReconnects(t *testing.T) {
	const stalling, reconnecting = 0, 1
	dev := open(t)
	g, v := newGroup(t, dev, 16, interop.InOrder, 5*time.Millisecond), newViewer(t, dev)
	want, got := make([][]testvideo.Shot, len(g.Feeds)), make([][]still, len(g.Feeds))
	var played []func(time.Duration) error
	want[stalling] = shots(64, 48, 0, 1)
	OK(t, g.Feeds[stalling].Decode(t.Context(), packetOf(want[stalling][0])))
	for i := range Pick(100, 20) {
		want[reconnecting] = append(want[reconnecting], shots(64+2*i, 48+2*(i%7), 2*i, 2)...)
	}
	played = append(played, Start(t, func() (err error) {
		for feed, rest := g.Feeds[reconnecting], packetsOf(want[reconnecting]); len(rest) > 0 && err == nil; rest = rest[2:] {
			err = errors.Join(feed.Reset(), feed.Decode(t.Context(), rest[0]), feed.Decode(t.Context(), rest[1]))
		}
		return errors.Join(err, g.Feeds[reconnecting].End(t.Context()))
	}))
	left := len(want[stalling]) + len(want[reconnecting])
	for i := reconnecting + 1; i < len(g.Feeds); i++ {
		want[i] = shots(64, 48, 1000*i, Pick(600, 20))
		left, played = left+len(want[i]), append(played, play(t, g.Feeds[i], packetsOf(want[i])))
	}
	for left > 0 {
		for _, s := range v.read(Must(g.BeginVulkan(t.Context(), v.cmd))(t)...) {
			got[s.Feed], left = append(got[s.Feed], s), left-1
		}
	}
	for _, wait := range played {
		OK(t, wait(hang))
	}
	for i := range want {
		expect(t, got[i], want[i])
	}
	OK(t, g.Feeds[stalling].Close())
	Fails(t, Err(g.BeginVulkan(t.Context(), v.cmd)), io.EOF)
}

// V10
func TestAGroupWaitsForAllOrItsDeadline(t *testing.T) {
	dev, ctx, list := open(t), t.Context(), shots(64, 48, 0, 3)
	for _, mode := range []interop.Mode{interop.InOrder, interop.Latest} {
		g, v := newGroup(t, dev, 2, mode, time.Hour), newViewer(t, dev)
		var turns video.Turns
		begin := func() (err error) {
			turns, err = g.BeginVulkan(ctx, v.cmd)
			return err
		}
		begun := Start(t, begin)
		OK(t, g.Feeds[1].Decode(ctx, packetOf(list[0])))
		time.Sleep(50 * time.Millisecond)
		OK(t, g.Feeds[0].Decode(ctx, packetOf(list[0])), begun(hang))
		expect(t, v.read(turns...), []testvideo.Shot{list[0], list[0]})

		g.Deadline = 100 * time.Millisecond
		start := time.Now()
		OK(t, g.Feeds[1].Decode(ctx, packetOf(list[1])), Start(t, begin)(hang))
		if expect(t, v.read(turns...), list[1:2]); turns[0].Feed != 1 || time.Since(start) < g.Deadline {
			t.Errorf("feed %d came after %v", turns[0].Feed, time.Since(start))
		}

		g.Deadline = time.Hour
		OK(t, g.Feeds[1].Decode(ctx, packetOf(list[2])), g.Feeds[0].End(ctx), Start(t, begin)(hang))
		expect(t, v.read(turns...), list[2:])
	}
}
