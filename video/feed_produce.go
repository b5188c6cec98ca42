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

// Decode takes a packet, and writes the frames that are then due into the ring. In order, it blocks
// while the ring is full. After an error it can go on as [Decoder.Decode] can.
func (f *Feed) Decode(ctx context.Context, packet Packet) error {
	return f.produce(ctx, func(ctx context.Context, deliver func(Frame) error) error {
		return f.decoder.Decode(ctx, packet, deliver)
	})
}

// Flush writes the frames that the decoder still has. Another stream may follow.
func (f *Feed) Flush(ctx context.Context) error { return f.produce(ctx, f.decoder.Flush) }

// Reset is [Decoder.Reset]. The frames that are already in the ring still come.
func (f *Feed) Reset() error { return f.decoder.Reset() }

// End flushes. Whether or not that fails, the consumer gets io.EOF after the last frame.
func (f *Feed) End(ctx context.Context) error {
	defer f.end(io.EOF)
	return f.Flush(ctx)
}

// A Source gives packets and then io.EOF, as a demux.Reader does.
type Source interface{ Next() (Packet, error) }

// Play decodes a source to its end or its first error, and ends the feed. The consumer gets that error
// too, after the frames before it.
func (f *Feed) Play(ctx context.Context, from Source) error {
	var err error
	for err == nil {
		var packet Packet
		if packet, err = from.Next(); err == nil {
			err = f.Decode(ctx, packet)
		}
	}
	if flushed := f.Flush(ctx); errors.Is(err, io.EOF) {
		err = flushed
	}
	f.end(cmp.Or(err, io.EOF))
	return err
}

func (f *Feed) end(reason error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = cmp.Or(f.ended, reason)
	f.announce()
}

// whyEnded is for the producer. The feed must be locked.
func (f *Feed) whyEnded() error {
	if errors.Is(f.ended, io.EOF) {
		return errs.Invalid("video: the feed has ended")
	}
	return f.ended
}

func (f *Feed) produce(ctx context.Context, decode func(context.Context, func(Frame) error) error) error {
	f.mu.Lock()
	err := f.whyEnded()
	if f.mu.Unlock(); err != nil {
		return err
	}
	err = decode(ctx, func(frame Frame) error { return f.write(ctx, frame) })
	if isFatal(err) {
		f.end(err)
	}
	return err
}

func isFatal(err error) bool {
	return errors.Is(err, interop.ErrDeviceLost) || errors.Is(err, interop.ErrKernelFault)
}

func (f *Feed) write(ctx context.Context, frame Frame) error {
	r, err := f.reelFor(ctx, f.desc.imageFor(frame.Format))
	if err != nil {
		return err
	}
	turn, err := f.decoder.Stream().BeginCUDA(ctx, r.ring)
	if err != nil {
		return err
	}
	defer turn.Abandon()
	if err := f.desc.Convert(turn, frame); err != nil {
		return err
	}
	r.frames[turn.Slot()] = frameNote{frame.Format, frame.Time}
	if err := turn.End(); err != nil {
		return err
	}
	if f.desc.Mode == interop.Latest { // whose ring gives only what the GPU has finished
		if err := turn.Wait(ctx); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.published = turn.Sequence(); f.desc.Mode == interop.InOrder {
		r.arrivals[turn.Slot()] = time.Now()
	} else if r.arrivals[0].IsZero() {
		r.arrivals[0] = time.Now()
	}
	f.consumer.ring()
	return nil
}

// reelFor returns the ring to write into. The producer closes the rings that are done with, as that
// waits for the GPU.
func (f *Feed) reelFor(ctx context.Context, image interop.ImageDesc) (*reel, error) {
	fitting, done, err := f.makeWay(ctx, image)
	if err := errors.Join(err, closeReels(done[:]...)); err != nil || fitting != nil {
		return fitting, err
	}
	r := &reel{image: image, frames: make([]frameNote, f.desc.Depth), arrivals: make([]time.Time, f.desc.Depth)}
	if r.ring, err = f.dev.NewRing(ctx, interop.RingDesc{Depth: f.desc.Depth, Mode: f.desc.Mode, Images: []interop.ImageDesc{image}}); err != nil {
		return nil, err
	}
	f.mu.Lock()
	if err = f.whyEnded(); err == nil {
		f.next = r
	}
	if f.mu.Unlock(); err != nil {
		return nil, errors.Join(err, r.ring.Close())
	}
	return r, nil
}

// makeWay returns the ring that has such images, or else waits until there may be a new one.
func (f *Feed) makeWay(ctx context.Context, image interop.ImageDesc) (fitting *reel, done [2]*reel, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		if err := cmp.Or(f.whyEnded(), ctx.Err()); err != nil {
			return nil, done, err
		}
		switch newest := cmp.Or(f.next, f.shown); {
		case newest != nil && newest.image == image:
			fitting = newest
		case f.next == nil || f.next.published == 0 || f.desc.Mode == interop.Latest:
			done[1], f.next = f.next, nil
		default:
			f.mu.Unlock()
			f.producer.wait(ctx, nil)
			f.mu.Lock()
			continue
		}
		done[0], f.spent = f.spent, nil
		return fitting, done, nil
	}
}
