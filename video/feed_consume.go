package video

import (
	"context"
	"errors"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/poll"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// A Turn is Vulkan's hold on a feed's frame, which is in Image(0). Finish it as any Vulkan turn.
type Turn struct {
	interop.VulkanTurn
	// Format describes the frame after any corrections. With corrections its size is the image's. Without, its size is
	// the stream's, even if the frame was scaled to fill an RGB image; and an image with planes is one texel larger
	// than an odd size. For RGB, the bits, sampling, matrix and range are those that it was made from.
	Format Format
	Time   time.Duration
	// Spoilt is as in [Frame].
	Spoilt bool
	// Ring has the images that this frame and the next ones come in. Make views of the images when Ring
	// changes; those of the earlier ring are not given again. The feed owns the ring.
	Ring *interop.Ring
	// Feed is the feed's index in a [Group].
	Feed int
}

// BeginVulkan starts a turn on the next frame, as interop.Ring.BeginVulkan does. In mode InOrder it waits
// for a frame. In mode Latest it gives the newest frame, which may be the same one again, or
// interop.ErrNoFrame before the first. After [Feed.End] and the last frame it returns io.EOF.
func (f *Feed) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (Turn, error) {
	latest := f.desc.Mode == interop.Latest
	var changed poll.Notifier // It is made only when there is a wait, so that a ready frame allocates nothing.
	for {
		status := f.poll(changed)
		canRepeat := latest && status.canRepeat && status.ended == nil
		switch {
		case status.hasNewFrame, canRepeat:
			return f.begin(ctx, status.ring, cmd)
		case status.ended != nil:
			return Turn{}, status.ended
		case latest:
			return Turn{}, interop.ErrNoFrame
		case ctx.Err() != nil:
			return Turn{}, ctx.Err()
		case changed == nil:
			changed = poll.NewNotifier() // The next poll registers it, before any wait.
		default:
			changed.Wait(ctx, nil)
		}
	}
}

// BeginLatest starts a turn on the newest frame of a feed in mode Latest, even after the feed has ended, so that a
// window can draw that frame again. It returns interop.ErrNoFrame before the first frame, and after a reset until the
// next.
func (f *Feed) BeginLatest(ctx context.Context, cmd vk.CommandBufferHandle) (Turn, error) {
	if f.desc.Mode != interop.Latest {
		return Turn{}, errs.Invalid("video: BeginLatest needs a FeedDesc.Mode of Latest")
	}
	status := f.poll(nil)
	switch {
	case errors.Is(status.ended, errFeedClosed), isFatal(status.ended):
		return Turn{}, status.ended
	case !status.canRepeat:
		return Turn{}, interop.ErrNoFrame
	}
	return f.begin(ctx, status.ring, cmd)
}

// A feedStatus is what a feed has for its consumer at one moment.
type feedStatus struct {
	// ring is nil before the first frame.
	ring *feedRing
	// hasNewFrame says that the ring has a frame that the consumer has not taken, which came at arrived.
	hasNewFrame bool
	arrived     time.Time
	// canRepeat says that no reset has dropped the ring's newest frame.
	canRepeat bool
	ended     error
}

// poll moves the consumer on to the next ring if it is time to, and returns the feed's status. The feed
// notifies changed, which may be nil, when there is more.
func (f *Feed) poll(changed poll.Notifier) feedStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.consumer = changed
	if f.shouldChangeRing() {
		f.retired, f.current, f.next = f.current, f.next, nil
		f.producer.Notify()
	}
	r := f.current
	if r == nil {
		return feedStatus{ended: f.ended}
	}
	arrived := r.oldestUnread
	if f.desc.Mode == interop.InOrder {
		arrived = r.arrivals[r.taken()%uint64(len(r.arrivals))]
	}
	return feedStatus{
		ring: r, hasNewFrame: f.hasNewFrame(r), arrived: arrived, canRepeat: r.published > r.staleUpTo, ended: f.ended,
	}
}

// hasNewFrame reports whether a ring has a frame that the consumer is yet to take. The feed must be locked.
func (f *Feed) hasNewFrame(r *feedRing) bool {
	return r.published > max(r.taken(), r.staleUpTo) && !f.blockedByStale(r)
}

// blockedByStale reports whether a ring would give dropped frames first. Such a ring is not used again. The feed must
// be locked.
func (f *Feed) blockedByStale(r *feedRing) bool {
	return f.desc.Mode == interop.InOrder && r.taken() < r.staleUpTo
}

// shouldChangeRing reports whether the next ring has a frame, and the current ring has none left that the
// consumer must see. The feed must be locked.
func (f *Feed) shouldChangeRing() bool {
	if f.next == nil || !f.hasNewFrame(f.next) {
		return false
	}
	return f.current == nil || f.desc.Mode == interop.Latest || !f.hasNewFrame(f.current)
}

// taken returns the sequence number of the last frame that the consumer has had.
func (r *feedRing) taken() uint64 { return r.ring.Stage(1).Sequence() }

func (f *Feed) begin(ctx context.Context, r *feedRing, cmd vk.CommandBufferHandle) (Turn, error) {
	turn, err := r.ring.BeginVulkan(ctx, cmd)
	if err != nil {
		return Turn{}, err
	}
	if f.desc.Mode == interop.Latest {
		f.mu.Lock()
		defer f.mu.Unlock()
		r.lastBegun = turn.Sequence()
		if turn.Sequence() >= r.published {
			r.oldestUnread = time.Time{}
		}
	}
	frame := r.frames[turn.Slot()]
	return Turn{VulkanTurn: turn, Format: frame.format, Time: frame.time, Spoilt: frame.spoilt, Ring: r.ring}, nil
}
