package video

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
)

// FeedDesc describes a feed.
type FeedDesc struct {
	Decoder DecoderDesc
	// Image describes what the frames are written into. With no Width and Height it follows the
	// stream's size, and with no Format it is NV12, P010 or P016, as the stream's bits need.
	Image interop.ImageDesc
	// Mode is interop.InOrder to hold the decoder back for a slow consumer, as a file needs, or
	// interop.Latest to drop frames, as a live stream does.
	Mode interop.Mode
	// Depth is the number of images; 0 means 3.
	Depth int
	// Convert queues the work that writes a frame into the turn's image; nil means
	// [Converter.ToImage]. It is called as deliver is by [Decoder.Decode], and does not end the turn.
	Convert func(turn interop.CUDATurn, frame Frame) error
}

// A Feed decodes one stream into a ring of images. One goroutine gives it packets, and another takes
// its frames in Vulkan turns. Close may be called from any.
//
// When the stream needs other images, it makes a new ring. The old one lasts until the consumer has
// moved on, and it keeps no more than two. Making one submits to the device's queue from the packets'
// goroutine, so hold vk.Host.QueueLock when you submit, present or wait for idle yourself.
//
// Closing the device closes the feed.
type Feed struct {
	dev       *interop.Device
	desc      FeedDesc
	decoder   *Decoder
	converter *Converter // or nil
	disown    func()

	mu sync.Mutex
	// The consumer has left spent, reads from shown, and will go on to next. Any may be nil.
	spent, shown, next *reel
	ended              error // what the consumer gets after the last frame
	// Each is told of a change that it may be waiting for.
	producer, consumer alarm
}

// A reel is a ring and what is known of its frames.
type reel struct {
	ring   *interop.Ring
	image  interop.ImageDesc
	frames []frameNote // by slot, and guarded by the slot's turns
	// published is the sequence number of the last frame that the consumer may have.
	published uint64
	// arrivals has when the waiting frames came: by slot, or for Latest only the oldest that is unread.
	arrivals []time.Time
}

type frameNote struct {
	format Format
	time   time.Duration
}

var errFeedClosed = fmt.Errorf("video: the feed is %w", errs.ErrClosed)

// NewFeed makes a feed and its decoder.
func NewFeed(dev *interop.Device, desc FeedDesc) (_ *Feed, err error) {
	desc.Depth = cmp.Or(desc.Depth, 3)
	if err := desc.check(dev); err != nil {
		return nil, err
	}
	f := &Feed{dev: dev, desc: desc, producer: make(alarm, 1)}
	if f.decoder, err = NewDecoder(dev, desc.Decoder); err != nil {
		return nil, err
	}
	if desc.Convert == nil {
		if f.converter, err = NewConverter(dev); err != nil {
			return nil, errors.Join(err, f.decoder.Close())
		}
		f.desc.Convert = func(turn interop.CUDATurn, frame Frame) error {
			return f.converter.ToImage(turn, turn.Image(0), frame.Picture)
		}
	}
	f.mu.Lock()
	disown, err := dev.Own(f)
	f.disown = disown
	if f.mu.Unlock(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// check finds now what the first frame would.
func (desc FeedDesc) check(dev *interop.Device) error {
	const maxDepth = 64
	fewest, image := map[interop.Mode]int{interop.InOrder: 1, interop.Latest: 3}[desc.Mode], desc.imageFor(Format{Width: 64, Height: 64, Bits: 8})
	switch {
	case dev == nil:
		return errNilDevice
	case fewest == 0:
		return errs.Invalid("video: FeedDesc.Mode is %d, which is neither InOrder nor Latest", desc.Mode)
	case (desc.Image.Width == 0) != (desc.Image.Height == 0):
		return errs.Invalid("video: FeedDesc.Image is %dx%d; give both sizes or neither", desc.Image.Width, desc.Image.Height)
	}
	if image.Levels > 1 && desc.Image.Width == 0 {
		image.Levels = 1 // how many fit depends on the stream
	}
	err := cmp.Or(errs.Range("video: FeedDesc.Depth", desc.Depth, fewest, maxDepth), dev.CheckImage(image))
	if err == nil && desc.Convert == nil {
		_, err = texelOf(image)
	}
	return err
}

func (desc FeedDesc) imageFor(format Format) interop.ImageDesc {
	image := desc.Image
	image.Format = cmp.Or(image.Format, format.planar())
	if image.Width == 0 {
		if image.Width, image.Height = format.Width, format.Height; image.Format.Planes() > 1 {
			image.Width, image.Height = even(format.Width), even(format.Height)
		}
	}
	return image
}

// Close frees the feed. Blocked calls get interop.ErrClosed.
func (f *Feed) Close() error {
	f.mu.Lock()
	reels, disown := []*reel{f.spent, f.shown, f.next}, f.disown
	f.spent, f.shown, f.next, f.ended = nil, nil, nil, errFeedClosed
	f.announce()
	f.mu.Unlock()
	defer disown()
	// The rings go first, as the decoder may be waiting for room in one.
	err := errors.Join(closeReels(reels...), f.decoder.Close())
	if f.converter != nil {
		err = errors.Join(err, f.converter.Close())
	}
	return err
}

func closeReels(reels ...*reel) (err error) {
	for _, r := range reels {
		if r != nil {
			err = errors.Join(err, r.ring.Close())
		}
	}
	return err
}

// announce wakes whoever waits. The feed must be locked.
func (f *Feed) announce() {
	f.consumer.ring()
	f.producer.ring()
}
