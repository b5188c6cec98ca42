package video

import (
	"context"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/interop"
)

// offer is embedded in Feed, where inner.Take finds it.
type offer = inner.Offer[forBatch]

// The linter cannot see that package tensor/batch uses the offer.
var _ = Feed{offer: offer{}}

// forBatch has the calls that only package tensor/batch may make. That package makes all the corrections.
type forBatch struct{}

// A rawSource is all that a kernel needs to read a picture's colours, in the structs of picture.cuh.
type rawSource struct {
	components rawComponents
	color      rawColor
	correction rawCorrection
}

// Raw checks a picture, and returns it as a kernel's argument.
func (forBatch) Raw(p Picture) (rawSource, error) {
	if err := p.check(); err != nil {
		return rawSource{}, err
	}
	correction, err := allCorrections.raw(p.Format)
	return rawSource{p.rawComponents(), p.rawColor(), correction}, err
}

// UprightSize returns a picture's number of samples across and down, once it is upright.
func (forBatch) UprightSize(f Format) (width, height int) {
	return Corrections{Upright: true}.imageSize(f)
}

// ShownSize returns a picture's size once it is upright and has square pixels.
func (forBatch) ShownSize(f Format) (width, height int) { return allCorrections.imageSize(f) }

// BytesOf returns how much memory CopyPicture needs.
func (forBatch) BytesOf(p Picture) (size int) {
	for _, plane := range p.planes() {
		size += plane.count(p.Height) * p.Pitch
	}
	return size
}

// CopyPicture queues a copy of a picture to dst, and returns that copy.
func (forBatch) CopyPicture(stream *cu.Stream, dst cu.DevicePtr, src Picture) (Picture, error) {
	copied := src.pictureIn(dst, src.Pitch, src.Height, 0, 0)
	for i, plane := range src.planes() {
		lastRow := plane.count(src.Width) * plane.channels * src.sampleBytes()
		size := (plane.count(src.Height)-1)*src.Pitch + lastRow
		if err := stream.Copy(*copied.addresses()[i], *src.addresses()[i], size); err != nil {
			return Picture{}, err
		}
	}
	return copied, nil
}

// NewFeed makes a feed that has no decoder, and takes its frames from Write.
func (forBatch) NewFeed(dev *interop.Device, image interop.ImageDesc, mode interop.Mode) (*Feed, error) {
	f, err := checkedFeed(dev, FeedDesc{Image: image, Mode: mode, Corrections: allCorrections})
	if err != nil {
		return nil, err
	}
	if err := f.attach(); err != nil {
		return nil, err
	}
	return f, nil
}

// Write converts a frame into a feed's next image, in a turn on a stream. It calls draw, unless that is nil, before it
// ends the turn. One goroutine at a time may write to a feed.
func (forBatch) Write(
	ctx context.Context, f *Feed, converter *Converter, stream *interop.Stream, frame Frame,
	draw func(interop.CUDATurn) error,
) error {
	f.mu.Lock()
	interruptible := f.interrupter.within(ctx)
	f.mu.Unlock()
	err := f.write(interruptible, stream, frame, func(turn interop.CUDATurn, frame Frame) error {
		err := converter.toAllLevels(turn, turn.Image(0), frame.Picture, allCorrections)
		if err != nil || draw == nil {
			return err
		}
		return draw(turn)
	})
	return f.concludeProducing(ctx, interruptible, err)
}

// End gives a feed's consumer an error, such as io.EOF, after the last frame.
func (forBatch) End(f *Feed, reason error) { f.end(reason) }

// IsFatal reports whether an error means that the device can do no more work.
func (forBatch) IsFatal(err error) bool { return isFatal(err) }

// NewPacer returns a function that takes the time of each frame in turn, and says how long it is until a player would
// show that frame.
func (forBatch) NewPacer() func(frameTime time.Duration) time.Duration {
	var (
		clock playerClock
		last  cue
	)
	return func(frameTime time.Duration) time.Duration {
		last = last.next(frameTime)
		if clock.since.IsZero() || clock.now() > last.due+longestLag {
			clock.set(last.due)
		}
		return last.due - clock.now()
	}
}
