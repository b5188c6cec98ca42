package video

import (
	"context"
	"time"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// A Turn is Vulkan's hold on a feed's frame, which is in Image(0). Finish it as any Vulkan turn.
type Turn struct {
	interop.VulkanTurn
	// Format and Time are the frame's. An image of planes is one texel larger than an odd size.
	Format Format
	Time   time.Duration
	// Ring has the images that this frame and the next ones come in. Make views of them when it
	// changes; the earlier ring's images are not given again. The feed owns it.
	Ring *interop.Ring
	// Feed is the feed's index in a [Group].
	Feed int
}

// BeginVulkan starts a turn on the next frame, as interop.Ring.BeginVulkan does. In order it waits for
// one. As Latest it gives the newest, which may be the same again, or interop.ErrNoFrame before the
// first. After [Feed.End] and the last frame it returns io.EOF.
func (f *Feed) BeginVulkan(ctx context.Context, cmd vk.CommandBufferHandle) (Turn, error) {
	for news := alarm(nil); ; {
		switch o := f.offer(news); {
		case o.fresh, o.reel != nil && o.ended == nil && f.desc.Mode == interop.Latest:
			return f.begin(ctx, o.reel, cmd)
		case o.ended != nil:
			return Turn{}, o.ended
		case f.desc.Mode == interop.Latest:
			return Turn{}, interop.ErrNoFrame
		case ctx.Err() != nil:
			return Turn{}, ctx.Err()
		case news == nil:
			news = make(alarm, 1)
		default:
			news.wait(ctx, nil)
		}
	}
}

// An offer is what a feed has for its consumer.
type offer struct {
	reel  *reel     // nil before the first frame
	fresh bool      // whether it has a frame that has not been taken
	since time.Time // when that came
	ended error
}

// offer also says which alarm to ring when there is more.
func (f *Feed) offer(news alarm) offer {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.consumer = news
	if f.next != nil && f.next.published > 0 && (f.shown == nil || f.desc.Mode == interop.Latest || f.shown.taken() >= f.shown.published) {
		f.spent, f.shown, f.next = f.shown, f.next, nil
		f.producer.ring()
	}
	o := offer{reel: f.shown, ended: f.ended}
	if r := o.reel; r != nil {
		taken := r.taken()
		if o.fresh, o.since = taken < r.published, r.arrivals[0]; f.desc.Mode == interop.InOrder {
			o.since = r.arrivals[taken%uint64(len(r.arrivals))]
		}
	}
	return o
}

func (r *reel) taken() uint64 { return r.ring.Stage(1).Sequence() }

func (f *Feed) begin(ctx context.Context, r *reel, cmd vk.CommandBufferHandle) (Turn, error) {
	turn, err := r.ring.BeginVulkan(ctx, cmd)
	if err != nil {
		return Turn{}, err
	}
	if f.desc.Mode == interop.Latest {
		f.mu.Lock()
		defer f.mu.Unlock()
		if turn.Sequence() >= r.published {
			r.arrivals[0] = time.Time{}
		}
	}
	note := r.frames[turn.Slot()]
	return Turn{VulkanTurn: turn, Format: note.format, Time: note.time, Ring: r.ring}, nil
}
