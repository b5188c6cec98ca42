package video

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/base/poll"
	"github.com/vkcuda/vkcuda/interop"
)

// FeedDesc describes a feed.
type FeedDesc struct {
	Decoder DecoderDesc
	// Image describes what the frames are written into. With no Width and Height it follows the
	// stream's size, and with no Format it is NV12, P010 or P016, as the stream's bits need. For 4:4:4 it is then
	// R8G8B8A8Uint or R16G16B16A16Uint, as [Converter.ToImage] describes. All the levels of an RGB image are written.
	Image interop.ImageDesc
	// Mode is interop.InOrder to hold the decoder back for a slow consumer, as a file needs, or
	// interop.Latest to drop frames, as a live stream does.
	Mode interop.Mode
	// Depth is the number of images; 0 means 3.
	Depth int
	// Convert queues the work that writes a frame into the turn's image; nil means [Converter.ToImage].
	// The rules for the deliver function of [Decoder.Decode] hold for it. It must not end the turn.
	Convert func(turn interop.CUDATurn, frame Frame) error
	// Corrections need an RGB image, and make RGBA8 the default. An image that follows the stream has the corrected
	// size. A Convert function must apply them itself, as [Converter.ToImageCorrected] does.
	Corrections Corrections
}

// A Feed decodes one stream into a ring of images. One goroutine, the producer, gives it packets. Another,
// the consumer, takes its frames in Vulkan turns. Any goroutine may call Reset, Err, Stats and Close.
//
// When the stream needs other images, the feed makes a new ring. The old ring lasts until the consumer has
// moved on, and the feed keeps no more than two. Making a ring submits to the device's queue from the
// producer's goroutine, so hold vk.Host.QueueLock when you submit, present or wait for idle yourself.
//
// Closing the device closes the feed.
type Feed struct {
	offer
	dev       *interop.Device
	desc      FeedDesc
	decoder   *Decoder   // This is nil in a feed that package tensor/batch writes to.
	converter *Converter // This is nil if the caller gave a Convert function.
	disown    func()
	// deliver is made once, so that a frame allocates nothing.
	deliver func(Frame) error
	// stopWatching stops the watch for the device's failure.
	stopWatching func() bool

	// producing is held for the whole of a Decode or Flush, and is taken before mu. It guards decoderResets, which is
	// the value that resets had when the decoder was last reset.
	producing     sync.Mutex
	decoderResets uint64

	mu sync.Mutex
	// resets counts the calls of Reset.
	resets           uint64
	resetEmptiesRing bool
	interrupter      interrupter
	stats            FeedStats
	// The consumer has finished with retired, reads from current, and will go on to next. Any may be nil.
	retired, current, next *feedRing
	// lastPublished is the ring of the newest frame, in mode Latest. It may have been closed.
	lastPublished *feedRing
	// ended is the error that the consumer gets after the last frame. It is nil until the feed ends.
	ended error
	// producer and consumer wake their side after a change that it may be waiting for.
	producer, consumer poll.Notifier
}

// A feedRing is one of a feed's rings, and what the feed knows of the frames in it.
type feedRing struct {
	ring  *interop.Ring
	image interop.ImageDesc
	// frames describes the frame in each slot. Only the holder of a slot's turn may touch its entry.
	frames []frameInfo
	// published is the sequence number of the last frame that the consumer may have.
	published uint64
	// staleUpTo is the sequence number of the last frame that a reset has dropped.
	staleUpTo uint64
	// lastBegun is the sequence number of the last frame that the consumer has begun a turn on.
	lastBegun uint64
	// arrivals has the time at which each slot's frame was published, in mode InOrder.
	arrivals []time.Time
	// oldestUnread is the time at which the oldest unread frame was published, in mode Latest. It is zero
	// when the consumer has had the newest frame.
	oldestUnread time.Time
}

type frameInfo struct {
	format Format
	time   time.Duration
	spoilt bool
}

// FeedStats counts a feed's frames since it was made. Hidden pictures and those that a reset drops are in no count.
type FeedStats struct {
	// Frames were written into the ring, and Spoilt of them were flagged as [Frame.Spoilt].
	Frames, Spoilt int
	// Dropped frames were replaced by a newer one before the consumer took them, in mode Latest.
	Dropped int
	// Skipped packets gave no frame, because they came before a point at which decoding can start.
	Skipped int
}

// Stats returns the counts so far.
func (f *Feed) Stats() FeedStats {
	f.mu.Lock()
	defer f.mu.Unlock()
	stats := f.stats
	if f.decoder != nil {
		stats.Skipped = int(f.decoder.skipped.Load())
	}
	return stats
}

// Err returns nil while the feed goes on. Once it has ended, Err returns what the consumer gets after the last frame:
// io.EOF, or the failure. That is how to tell why a feed of a [Group] gives no more frames.
func (f *Feed) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.ended
}

// innerInterop has the unexported calls of package interop.
var innerInterop = inner.Take((*interop.Device)(nil))

var errFeedClosed = fmt.Errorf("video: the feed is %w", errs.ErrClosed)

// NewFeed makes a feed and its decoder.
func NewFeed(dev *interop.Device, desc FeedDesc) (*Feed, error) {
	f, err := checkedFeed(dev, desc)
	if err != nil {
		return nil, err
	}
	f.deliver = func(frame Frame) error {
		return f.write(f.decoder.call.ctx, f.decoder.Stream(), frame, f.desc.Convert)
	}
	if f.decoder, err = NewDecoder(dev, desc.Decoder); err != nil {
		return nil, err
	}
	if desc.Convert == nil {
		if f.converter, err = NewConverter(dev); err != nil {
			return nil, errors.Join(err, f.decoder.Close())
		}
		f.desc.Convert = func(turn interop.CUDATurn, frame Frame) error {
			return f.converter.toAllLevels(turn, turn.Image(0), frame.Picture, desc.Corrections)
		}
	}
	if err := f.attach(); err != nil {
		return nil, err
	}
	return f, nil
}

// checkedFeed returns a feed that owns nothing yet.
func checkedFeed(dev *interop.Device, desc FeedDesc) (*Feed, error) {
	desc.Depth = cmp.Or(desc.Depth, 3)
	if err := desc.check(dev); err != nil {
		return nil, err
	}
	return &Feed{dev: dev, desc: desc, producer: poll.NewNotifier(), resetEmptiesRing: desc.Decoder.Track != nil}, nil
}

// attach makes the feed end when its device fails, and close with its device. It closes the feed if it is too late.
func (f *Feed) attach() (err error) {
	deviceEnded := innerInterop.Ended(f.dev)
	f.mu.Lock()
	f.stopWatching = context.AfterFunc(deviceEnded, func() {
		if cause := context.Cause(deviceEnded); isFatal(cause) {
			f.end(cause)
		}
	})
	f.disown, err = f.dev.Own(f)
	f.mu.Unlock()
	if err != nil {
		return errors.Join(err, f.Close())
	}
	return nil
}

// check finds the mistakes that would otherwise show only at the first frame.
func (desc FeedDesc) check(dev *interop.Device) error {
	const maxDepth = 64
	switch {
	case dev == nil:
		return errNilDevice
	case desc.Mode != interop.InOrder && desc.Mode != interop.Latest:
		return errs.Invalid("video: FeedDesc.Mode is %d, which is neither InOrder nor Latest", desc.Mode)
	case (desc.Image.Width == 0) != (desc.Image.Height == 0):
		return errs.Invalid("video: FeedDesc.Image is %dx%d; give both sizes or neither",
			desc.Image.Width, desc.Image.Height)
	}
	minDepth := 1
	if desc.Mode == interop.Latest {
		minDepth = 3
	}
	if err := errs.Range("video: FeedDesc.Depth", desc.Depth, minDepth, maxDepth); err != nil {
		return err
	}
	image := desc.imageFor(Format{Width: 64, Height: 64, Bits: 8})
	if err := desc.checkConversion(image); err != nil {
		return err
	}
	if image.Levels > 1 && desc.Image.Width == 0 {
		image.Levels = 1 // How many levels fit depends on the stream's size.
	}
	return dev.CheckImage(image)
}

// Close frees the feed. Blocked calls get interop.ErrClosed. A turn that has begun can still be submitted.
func (f *Feed) Close() error {
	f.mu.Lock()
	rings := []*feedRing{f.retired, f.current, f.next}
	disown := f.disown
	f.retired, f.current, f.next = nil, nil, nil
	f.ended = errFeedClosed
	f.stopWatching()
	f.interrupter.interrupt()
	f.notifyBothSides()
	f.mu.Unlock()
	defer disown()
	err := closeRings(rings...)
	if f.decoder != nil {
		err = errors.Join(err, f.decoder.Close())
	}
	if f.converter != nil {
		err = errors.Join(err, f.converter.Close())
	}
	return err
}

func closeRings(rings ...*feedRing) (err error) {
	for _, r := range rings {
		if r != nil {
			err = errors.Join(err, innerInterop.CloseAfterTurn(r.ring))
		}
	}
	return err
}

// notifyBothSides wakes the producer and the consumer. The feed must be locked.
func (f *Feed) notifyBothSides() {
	f.consumer.Notify()
	f.producer.Notify()
}
