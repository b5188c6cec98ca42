package batch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/video"
)

// Play decodes a source into the stream, to its end or its first error, and then ends the stream. [Stream.Err] gives
// that error too. A live stream goes on after a packet that cannot be decoded.
//
// Play cannot interrupt the source's Next. To stop a camera at once, close it or end its context.
func (s *Stream) Play(ctx context.Context, source video.TrackSource) (err error) {
	defer func() { s.end(cmp.Or(err, io.EOF)) }()
	if source == nil {
		return errs.Invalid("batch: the source is nil")
	}
	track, desc := source.Track(), s.desc.Decoder
	desc.Codec, desc.Track = track.Codec, &track
	desc.LowLatency = desc.LowLatency || s.desc.Live
	decoder, err := video.NewDecoder(s.batcher.dev, desc)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, decoder.Close()) }()
	p := playback{stream: s, ctx: ctx, decoder: decoder, untilDue: innerVideo.NewPacer()}
	return p.run(source)
}

// A playback is one call of Play.
type playback struct {
	stream   *Stream
	ctx      context.Context
	decoder  *video.Decoder
	untilDue func(frameTime time.Duration) time.Duration
	// refusal is the stream's error for a frame, as opposed to the decoder's error for a packet.
	refusal error
}

func (p *playback) run(source video.Source) error {
	deliver := p.deliver
	for {
		packet, err := source.Next()
		if err != nil {
			flushErr := p.decoder.Flush(p.ctx, deliver) // The frames before a failure are still worth having.
			if errors.Is(err, io.EOF) {
				return flushErr
			}
			return err
		}
		if err := p.survive(p.decoder.Decode(p.ctx, packet, deliver)); err != nil {
			return err
		}
	}
}

// survive takes the result of decoding a packet, and returns the reason to stop, or nil.
func (p *playback) survive(decodeErr error) error {
	s := p.stream
	if decodeErr != nil && (!s.desc.Live || p.refusal != nil || p.ctx.Err() != nil || isLasting(decodeErr)) {
		return decodeErr
	}
	s.batcher.mu.Lock()
	defer s.batcher.mu.Unlock()
	s.stats.Undecodable = cmp.Or(decodeErr, s.stats.Undecodable)
	return s.whyRefused(p.ctx)
}

// isLasting reports whether a decoder's error would come again with any later packet.
func isLasting(err error) bool {
	return innerVideo.IsFatal(err) || errors.Is(err, errs.ErrNotSupported) || errors.Is(err, errs.ErrClosed)
}

func (p *playback) deliver(frame video.Frame) error {
	if p.stream.desc.Paced {
		p.pause(p.untilDue(frame.Time))
	}
	p.refusal = p.stream.Write(p.ctx, p.decoder.Stream(), frame, nil)
	return p.refusal
}

// pause sleeps, unless the stream would refuse the frame anyway. Closing the device waits for a frame's delivery, and
// two frames can be a minute apart, so a long pause is taken in steps.
func (p *playback) pause(length time.Duration) {
	const longestStep = 50 * time.Millisecond
	for end := time.Now().Add(length); p.ctx.Err() == nil && p.stream.Err() == nil && time.Until(end) > 0; {
		time.Sleep(min(time.Until(end), longestStep))
	}
}
