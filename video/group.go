package video

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// A Group takes a frame from each of several feeds for one submission. The GPU then switches between
// CUDA and Vulkan once for them all, and several streams decode faster than it could for each frame.
//
// It owns nothing and belongs to the one goroutine that consumes its feeds, which may change its
// fields between calls.
type Group struct {
	Feeds []*Feed
	// Deadline is the longest that a frame waits for the other feeds' frames.
	Deadline time.Duration

	news   alarm
	offers []offer
	turns  Turns
}

// Turns are a group's turns, in the order of its feeds.
type Turns []Turn

// BeginVulkan waits until every feed has a new frame or has ended, or one frame has waited for the
// deadline. It then starts a turn on each feed that has one. When all the feeds have ended, failed or
// been closed, it returns io.EOF. The next call reuses the slice.
func (g *Group) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (Turns, error) {
	if slices.Contains(g.Feeds, nil) {
		return nil, errs.Invalid("video: Group.Feeds has a nil feed")
	}
	turns := g.turns[:0]
	for len(turns) == 0 {
		if err := g.gather(ctx); err != nil {
			return nil, err
		}
		for i, o := range g.offers {
			if !o.fresh {
				continue
			}
			switch turn, err := g.Feeds[i].begin(ctx, o.reel, cmd); {
			case err == nil:
				turn.Feed = i
				turns = append(turns, turn)
			case !errors.Is(err, interop.ErrClosed) || g.Feeds[i].offer(g.news).fresh:
				turns.Abandon()
				return nil, err
			}
		}
	}
	g.turns = turns
	return turns, nil
}

func (g *Group) gather(ctx context.Context) error {
	if g.news == nil {
		g.news = make(alarm, 1)
	}
	for ctx.Err() == nil {
		fresh, awaited, left := 0, 0, g.Deadline
		g.offers = g.offers[:0]
		for _, f := range g.Feeds {
			o := f.offer(g.news)
			switch g.offers = append(g.offers, o); {
			case o.fresh:
				fresh, left = fresh+1, min(left, g.Deadline-time.Since(o.since))
			case o.ended == nil:
				awaited++
			case isFatal(o.ended):
				return o.ended
			}
		}
		switch {
		case fresh+awaited == 0:
			return io.EOF
		case fresh == 0:
			g.news.wait(ctx, nil)
		case awaited == 0 || left <= 0:
			return nil
		default:
			g.news.wait(ctx, time.After(left))
		}
	}
	return ctx.Err()
}

// Release releases every turn.
func (turns Turns) Release(cmd vk.CommandBufferHandle) (err error) {
	for _, turn := range turns {
		err = errors.Join(err, turn.Release(cmd))
	}
	return err
}

// Abandon abandons the turns that have not been submitted, whose frames then come again.
func (turns Turns) Abandon() {
	for _, turn := range turns {
		turn.Abandon()
	}
}

// Vulkan returns the turns as interop.Device.Submit takes them.
func (turns Turns) Vulkan() []interop.VulkanTurn {
	plain := make([]interop.VulkanTurn, len(turns))
	for i, turn := range turns {
		plain[i] = turn.VulkanTurn
	}
	return plain
}
