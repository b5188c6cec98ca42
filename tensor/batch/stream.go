package batch

import (
	"cmp"
	"errors"
	"fmt"
	"image"
	"io"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
)

// StreamDesc describes a stream. The zero value suits a file of which every frame is wanted.
type StreamDesc struct {
	// Live suits a camera. The stream then has at most one row in a batch, and while the consumer is busy, a newer
	// frame takes the place of the one that waits. Other streams take any number of rows, and wait for the consumer.
	Live bool
	// Region is the part of the frame to take, in the pixels of tensor.Mapping.Frame. What lies outside the frame is
	// left out, and the zero Region means the whole frame.
	Region image.Rectangle
	// Interval, unless it is 0, takes only the first frame in each stretch of that length, by the frames' own times. It
	// needs the frames in order.
	Interval time.Duration
	// Data is the Data of the stream's rows, unless [Stream.Write] is given other data.
	Data any
	// Show, unless it is nil, gives the stream a feed for [Batch.Show]. Its rows then keep copies of their frames.
	Show *ShowDesc

	// These are for [Stream.Play]. Decoder gets its Codec and Track from the source, and LowLatency from Live. Paced
	// gives a file's frames no faster than a player would.
	Decoder video.DecoderDesc
	Paced   bool
}

// ShowDesc describes the feed in which a stream's frames go to Vulkan.
type ShowDesc struct {
	// Image is as in video.FeedDesc, with a format of RGBA8, BGRA8 or RGBA16F. The zero value is RGBA8 at the frame's
	// size.
	Image interop.ImageDesc
	// Mode is interop.InOrder if every frame must be seen. The feed then ends after the stream's last batch. A feed of
	// mode interop.Latest keeps its newest frame, and does not end with the stream.
	Mode interop.Mode
}

// A Stream is one video's way into a batcher. It is safe for concurrent use.
type Stream struct {
	batcher *Batcher
	desc    StreamDesc
	// feed is nil unless the stream is shown.
	feed *video.Feed
	// feedEnds says that the feed ends with the stream.
	feedEnds bool

	// The batcher's lock guards the fields below.
	stats Stats
	// lastStretch is the number of the interval that the last frame was taken in.
	lastStretch int64
	// rowsInBatches counts the stream's rows that the consumer has not finished with.
	rowsInBatches int
	// ended is io.EOF or the failure, once the stream has ended.
	ended  error
	closed bool
}

// Stats counts a stream's frames.
type Stats struct {
	// Frames were given to the stream. Skipped of them were left out for the interval, and Dropped were replaced by a
	// newer one. The rest come in batches.
	Frames, Skipped, Dropped int
	// Undecodable is why [Stream.Play] has had no frame from a live stream since its last, or nil.
	Undecodable error
}

var errStreamClosed = fmt.Errorf("batch: the stream is %w", errs.ErrClosed)

// Add adds a stream, at any time. Until the stream ends, each batch waits for it up to the deadline.
func (b *Batcher) Add(desc StreamDesc) (_ *Stream, err error) {
	switch {
	case desc.Interval < 0:
		return nil, errs.Invalid("batch: StreamDesc.Interval is %v; it must not be negative", desc.Interval)
	case desc.Region.Empty() && desc.Region != image.Rectangle{}:
		return nil, errs.Invalid("batch: StreamDesc.Region is %v, which is empty", desc.Region)
	}
	s := &Stream{batcher: b, desc: desc}
	if show := desc.Show; show != nil {
		if s.feed, err = innerVideo.NewFeed(b.dev, show.Image, show.Mode); err != nil {
			return nil, fmt.Errorf("batch: StreamDesc.Show: %w", err)
		}
		s.feedEnds = show.Mode == interop.InOrder
	}
	if err := b.register(s); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (b *Batcher) register(s *Stream) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.failure != nil {
		return b.failure
	}
	b.queue.open = append(b.queue.open, s)
	if s.feed != nil {
		b.shown = append(b.shown, s)
	}
	return nil
}

// Feed returns the feed that [Batch.Show] writes to, or nil if the stream has no [StreamDesc.Show]. Take its frames as
// from any feed, or give it to package present. It takes no packets, and the stream closes it.
func (s *Stream) Feed() *video.Feed { return s.feed }

// Stats returns the counts so far.
func (s *Stream) Stats() Stats {
	s.batcher.mu.Lock()
	defer s.batcher.mu.Unlock()
	return s.stats
}

// Err returns nil while the stream goes on. Once it has ended, Err returns io.EOF or the failure.
func (s *Stream) Err() error {
	s.batcher.mu.Lock()
	defer s.batcher.mu.Unlock()
	return cmp.Or(s.ended, s.batcher.failure)
}

// End says that no more frames will be written, so that no batch waits for them. [Stream.Play] does that by itself.
func (s *Stream) End() { s.end(io.EOF) }

func (s *Stream) end(reason error) {
	b := s.batcher
	b.mu.Lock()
	defer b.mu.Unlock()
	s.ended = cmp.Or(s.ended, reason)
	b.queue.open = without(b.queue.open, s)
	s.endFeedIfDrained()
	b.wakeAll()
}

// endFeedIfDrained ends the feed if no more frames can be shown in it. The batcher must be locked.
func (s *Stream) endFeedIfDrained() {
	if s.feedEnds && s.ended != nil && s.rowsInBatches == 0 {
		innerVideo.End(s.feed, s.ended)
	}
}

// Close ends the stream and closes its feed, as when a camera is taken away. The rows that it has written still come in
// their batches.
func (s *Stream) Close() error {
	b := s.batcher
	b.mu.Lock()
	s.closed = true
	b.shown = without(b.shown, s)
	b.mu.Unlock()
	s.end(errStreamClosed)
	if s.feed == nil {
		return nil
	}
	return s.feed.Close()
}

// wasClosedAlone reports whether the stream has been closed while its batcher goes on.
func (s *Stream) wasClosedAlone() bool {
	s.batcher.mu.Lock()
	defer s.batcher.mu.Unlock()
	return s.closed && s.batcher.failure == nil
}

func without[T comparable](list []T, unwanted T) []T {
	return slices.DeleteFunc(list, func(element T) bool { return element == unwanted })
}
