package video

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
)

var errNoDecoder = errs.Invalid("video: this feed shows the frames of a batch, and takes no packets")

// Decode takes a packet, and writes the frames that are then due into the ring. In mode InOrder it blocks
// while the ring is full. After an error the feed can go on, as a [Decoder] can.
func (f *Feed) Decode(ctx context.Context, packet Packet) error {
	return f.produce(ctx, func(ctx context.Context) error { return f.decoder.Decode(ctx, packet, f.deliver) })
}

// Flush writes the frames that the decoder still has. Another stream may follow.
func (f *Feed) Flush(ctx context.Context) error {
	return f.produce(ctx, func(ctx context.Context) error { return f.decoder.Flush(ctx, f.deliver) })
}

// End flushes the feed and ends it. Whether or not the flush fails, the consumer gets io.EOF after the last
// frame.
func (f *Feed) End(ctx context.Context) error {
	if f.decoder == nil {
		return errNoDecoder
	}
	defer f.endUnlessReset(f.resetCount(), io.EOF)
	return f.Flush(ctx)
}

// A Source gives packets and then io.EOF, as a demux.Reader does.
type Source interface{ Next() (Packet, error) }

// Play decodes a source to its end or its first error, and ends the feed. The consumer gets that error
// too, after the frames before it. After [Feed.Reset] the feed can play again.
func (f *Feed) Play(ctx context.Context, from Source) error {
	if f.decoder == nil {
		return errNoDecoder
	}
	f.mu.Lock()
	f.resetEmptiesRing = true
	f.mu.Unlock()
	resets, err := f.decodeAll(ctx, from)
	flushErr := f.Flush(ctx) // The frames before a failure are still worth having.
	if errors.Is(err, io.EOF) {
		err = flushErr
	}
	f.endUnlessReset(resets, cmp.Or(err, io.EOF))
	return err
}

// decodeAll returns the first error, which is io.EOF at the end of the source. It also returns the count of resets
// before that error, so that a caller who cancels Play and then resets the feed does not find it ended.
func (f *Feed) decodeAll(ctx context.Context, from Source) (resets uint64, err error) {
	resets = f.resetCount()
	for {
		packet, err := from.Next()
		if count := f.resetCount(); ctx.Err() == nil {
			resets = count
		}
		if err != nil {
			return resets, err
		}
		if err := f.Decode(ctx, packet); err != nil {
			return resets, err
		}
	}
}

func (f *Feed) resetCount() uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.resets
}

// endUnlessReset is end, unless the feed has been reset since it had that count of resets.
func (f *Feed) endUnlessReset(resets uint64, reason error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.resets == resets {
		f.ended = cmp.Or(f.ended, reason)
		f.notifyBothSides()
	}
}

// end sets the error that the consumer gets after the last frame, unless the feed has already ended.
func (f *Feed) end(reason error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = cmp.Or(f.ended, reason)
	f.notifyBothSides()
}

// whyEnded returns the error that the producer gets once the feed has ended, or nil. The feed must be locked.
func (f *Feed) whyEnded() error {
	if errors.Is(f.ended, io.EOF) {
		return errs.Invalid("video: the feed has ended")
	}
	return f.ended
}

// produce runs the decoder's Decode or Flush in a context that Reset and Close can end.
func (f *Feed) produce(ctx context.Context, decode func(context.Context) error) error {
	if f.decoder == nil {
		return errNoDecoder
	}
	f.producing.Lock()
	defer f.producing.Unlock()
	f.mu.Lock()
	err := f.whyEnded()
	resets := f.resets
	interruptible := f.interrupter.within(ctx)
	f.mu.Unlock()
	if err != nil {
		return err
	}
	if resets != f.decoderResets {
		f.decoderResets = resets
		if err := f.decoder.Reset(); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil { // The derived context may learn of this a moment later.
		return joinErrors(err, f.decoder.Reset())
	}
	return f.concludeProducing(ctx, interruptible, decode(interruptible))
}

// concludeProducing takes the error of the producer's work, which ran in the interruptible context, and returns the
// error for the caller who passed ctx.
func (f *Feed) concludeProducing(ctx, interruptible context.Context, err error) error {
	if isFatal(err) {
		f.end(err)
	}
	if errors.Is(err, context.Canceled) && interruptible.Err() != nil && ctx.Err() == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.whyEnded() // This is nil after a reset.
	}
	return err
}

// isFatal reports whether an error means that the device can do no more work.
func isFatal(err error) bool {
	return errors.Is(err, interop.ErrDeviceLost) || errors.Is(err, interop.ErrKernelFault)
}

// write converts a frame, which is ready in a stream, into the next slot of the ring, and publishes it.
func (f *Feed) write(
	ctx context.Context, stream *interop.Stream, frame Frame, convert func(interop.CUDATurn, Frame) error,
) error {
	r, err := f.ringFor(ctx, f.desc.imageFor(frame.Format))
	if err != nil {
		return err
	}
	turn, err := stream.BeginCUDA(ctx, r.ring)
	if err != nil {
		return err
	}
	defer turn.Abandon()
	if err := convert(turn, frame); err != nil {
		return err
	}
	r.frames[turn.Slot()] = frameInfo{
		format: f.desc.formatIn(r.image, frame.Format), time: frame.Time, spoilt: frame.Spoilt,
	}
	if err := turn.End(); err != nil {
		return err
	}
	if f.desc.Mode == interop.Latest {
		// Such a ring gives only the frames that the GPU has finished. It will give this one even if the wait
		// is cut short.
		err = turn.Wait(ctx)
	}
	f.publish(r, turn, frame.Spoilt)
	return err
}

// publish lets the consumer have the frame of a turn that has ended, unless a reset has overtaken that frame.
func (f *Feed) publish(r *feedRing, turn interop.CUDATurn, spoilt bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.resets != f.decoderResets && f.resetEmptiesRing {
		r.published, r.staleUpTo = turn.Sequence(), turn.Sequence()
		return
	}
	f.stats.Frames++
	if spoilt {
		f.stats.Spoilt++
	}
	if f.desc.Mode == interop.Latest {
		if last := f.lastPublished; last != nil && last.published > max(last.lastBegun, last.staleUpTo) {
			f.stats.Dropped++
		}
		f.lastPublished = r
	}
	r.published = turn.Sequence()
	if f.desc.Mode == interop.InOrder {
		r.arrivals[turn.Slot()] = time.Now()
	} else if r.oldestUnread.IsZero() {
		r.oldestUnread = time.Now()
	}
	f.consumer.Notify()
}

// ringFor returns a ring of such images to write into, which it makes if need be. It also closes the rings
// that are no longer used. Closing a ring waits for the GPU, so the producer does that and not the consumer.
func (f *Feed) ringFor(ctx context.Context, image interop.ImageDesc) (*feedRing, error) {
	fitting, unused, err := f.findRing(ctx, image)
	if err != nil {
		return nil, err
	}
	if err := closeRings(unused[:]...); err != nil {
		return nil, err
	}
	if fitting != nil {
		return fitting, nil
	}
	return f.addRing(ctx, image)
}

// addRing makes the feed's next ring.
func (f *Feed) addRing(ctx context.Context, image interop.ImageDesc) (*feedRing, error) {
	depth := f.desc.Depth
	desc := interop.RingDesc{Depth: depth, Mode: f.desc.Mode, Images: []interop.ImageDesc{image}}
	ring, err := f.dev.NewRing(ctx, desc)
	if err != nil {
		return nil, err
	}
	r := &feedRing{ring: ring, image: image, frames: make([]frameInfo, depth), arrivals: make([]time.Time, depth)}
	f.mu.Lock()
	err = f.whyEnded()
	if err == nil {
		f.next = r
	}
	f.mu.Unlock()
	if err != nil {
		return nil, errors.Join(err, ring.Close())
	}
	return r, nil
}

// findRing returns the newest ring if it has such images. Otherwise it waits until the feed has room for
// another ring, and returns nil. The caller must close the unused rings, which may be nil.
func (f *Feed) findRing(
	ctx context.Context, image interop.ImageDesc,
) (fitting *feedRing, unused [2]*feedRing, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		if err := f.whyEnded(); err != nil {
			return nil, unused, err
		}
		if err := ctx.Err(); err != nil {
			return nil, unused, err
		}
		newest := cmp.Or(f.next, f.current)
		if newest != nil && newest.image == image && !f.blockedByStale(newest) {
			unused = [2]*feedRing{f.retired}
			f.retired = nil
			return newest, unused, nil
		}
		consumerNeedsNext := f.next != nil && f.hasNewFrame(f.next) && f.desc.Mode == interop.InOrder
		if !consumerNeedsNext {
			unused = [2]*feedRing{f.retired, f.next}
			f.retired, f.next = nil, nil
			return nil, unused, nil
		}
		f.mu.Unlock()
		f.producer.Wait(ctx, nil)
		f.mu.Lock()
	}
}
