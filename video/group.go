package video

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/poll"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// A Group takes a frame from each of several feeds for one submission. The GPU then switches between
// CUDA and Vulkan once for all the frames. Several streams make frames faster than it could switch for each.
//
// A Group owns nothing. It belongs to the one goroutine that consumes its feeds, which may change its
// fields between calls.
type Group struct {
	Feeds []*Feed
	// Deadline is the longest that a frame waits for the other feeds' frames.
	Deadline time.Duration

	changed  poll.Notifier
	statuses []feedStatus
	turns    Turns
}

// Turns are a group's turns, in the order of its feeds.
type Turns []Turn

// BeginVulkan waits until every feed has a new frame or has ended, or one frame has waited for the
// deadline. It then starts a turn on each feed that has one. When all the feeds have ended, failed or
// been closed, it returns io.EOF, and [Feed.Err] says which. The next call reuses the slice.
func (g *Group) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (Turns, error) {
	if slices.Contains(g.Feeds, nil) {
		return nil, errs.Invalid("video: Group.Feeds has a nil feed")
	}
	turns := g.turns[:0]
	for len(turns) == 0 {
		if err := g.waitForFrames(ctx); err != nil {
			return nil, err
		}
		for i, status := range g.statuses {
			if !status.hasNewFrame {
				continue
			}
			turn, err := g.Feeds[i].begin(ctx, status.ring, cmd)
			if err == nil {
				turn.Feed = i
				turns = append(turns, turn)
			} else if !g.closedSincePoll(g.Feeds[i], err) {
				turns.Abandon()
				return nil, err
			}
		}
	}
	g.turns = turns
	return turns, nil
}

// closedSincePoll reports whether a turn failed to begin only because its feed has just been closed, which
// is no error of the group's. A closed feed has no frame any more.
func (g *Group) closedSincePoll(feed *Feed, err error) bool {
	if !errors.Is(err, interop.ErrClosed) {
		return false
	}
	status := feed.poll(g.changed)
	return !status.hasNewFrame
}

// waitForFrames polls the feeds into g.statuses, until it is time to take the frames that they have.
func (g *Group) waitForFrames(ctx context.Context) error {
	if g.changed == nil {
		g.changed = poll.NewNotifier()
	}
	for ctx.Err() == nil {
		var ready, awaited int
		timeLeft := g.Deadline
		g.statuses = g.statuses[:0]
		for _, feed := range g.Feeds {
			status := feed.poll(g.changed)
			g.statuses = append(g.statuses, status)
			switch {
			case status.hasNewFrame:
				ready++
				timeLeft = min(timeLeft, g.Deadline-time.Since(status.arrived))
			case status.ended == nil:
				awaited++
			case isFatal(status.ended):
				return status.ended
			}
		}
		switch {
		case ready+awaited == 0:
			return io.EOF
		case ready == 0:
			g.changed.Wait(ctx, nil)
		case awaited == 0 || timeLeft <= 0:
			return nil
		default:
			g.changed.Wait(ctx, time.After(timeLeft))
		}
	}
	return ctx.Err()
}

// Release releases every turn, even if one of them fails.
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
