package video

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/poll"
	"github.com/vkcuda/vkcuda/interop"
)

// A TrackSource is a [Source] that describes its stream, as a demux.Reader and an rtsp.Source do.
type TrackSource interface {
	Source
	Track() Track
}

// PlayerDesc describes a player. The zero value plays a file once, at its own rate.
type PlayerDesc struct {
	// Image and Convert are those of [FeedDesc], for a feed that makes all the [Corrections].
	Image   interop.ImageDesc
	Convert func(turn interop.CUDATurn, frame Frame) error
	// Paused shows the first frame, and waits for [Player.Play].
	Paused bool
	// Loop starts again at the end. The source must be able to seek.
	Loop bool
	// Live shows each frame as soon as it is decoded, as a camera needs. The player then goes on after a packet that
	// cannot be decoded, and a pause drops the frames that come meanwhile.
	Live bool
	// ManualClock makes time pass only in [Player.Advance], so that every run shows the same frames.
	ManualClock bool
}

// A PlayerStatus is the state of a player at one moment.
type PlayerStatus struct {
	// Position is the time of the frame that is shown. Duration is the track's, or 0 if that is unknown.
	Position, Duration time.Duration
	Paused             bool
	// Ended says that no more frames will come unless there is a seek. Err then has the failure, if there was one. For
	// a live source that has not ended, Err is why no frame has been decoded since the one that is shown.
	Ended bool
	Err   error
}

// A Player reads a source on a goroutine of its own, and keeps the frame that is due in its feed: upright, in its right
// shape, deinterlaced and in the standard range. It is safe for concurrent use, and closing the device closes it.
//
// The player makes rings as a [Feed] does, so do not hold vk.Host.QueueLock while you call it.
type Player struct {
	feed   *Feed
	source TrackSource
	live   bool
	disown func()
	// closed ends when Close begins, and stopped is closed when the player's goroutine has returned.
	closed  context.Context
	cancel  context.CancelFunc
	stopped chan struct{}
	closing sync.Once
	// requests and changed wake the player's goroutine.
	requests chan playerRequest
	changed  poll.Notifier

	// mu guards the fields below. No other lock is taken while it is held.
	mu     sync.Mutex
	status PlayerStatus
	loop   bool
	clock  playerClock
}

var errPlayerClosed = fmt.Errorf("video: the player is %w", errs.ErrClosed)

// NewPlayer starts to play a source. Unless it fails, the player owns the source. If that is an [io.Closer], the
// player's Close closes it, which may be during a call of Next.
func NewPlayer(dev *interop.Device, source TrackSource, desc PlayerDesc) (*Player, error) {
	if source == nil {
		return nil, errs.Invalid("video: the player's source is nil")
	}
	if desc.Live && desc.ManualClock {
		return nil, errs.Invalid("video: PlayerDesc.ManualClock cannot hold back a source that is Live")
	}
	track := source.Track()
	feed, err := NewFeed(dev, FeedDesc{
		Decoder: DecoderDesc{Codec: track.Codec, LowLatency: desc.Live, Track: &track},
		Image:   desc.Image, Mode: interop.Latest, Convert: desc.Convert, Corrections: allCorrections,
	})
	if err != nil {
		return nil, err
	}
	p := &Player{
		feed: feed, source: source, live: desc.Live, loop: desc.Loop,
		stopped: make(chan struct{}), requests: make(chan playerRequest), changed: poll.NewNotifier(),
		status: PlayerStatus{Duration: track.Duration, Paused: desc.Paused},
		clock:  playerClock{manual: desc.ManualClock},
	}
	p.closed, p.cancel = context.WithCancel(context.Background())
	p.clock.setPaused(desc.Paused)
	run := newPlayback(p)
	p.mu.Lock()
	p.disown, err = dev.Own(p)
	p.mu.Unlock()
	if err != nil {
		p.cancel()
		return nil, errors.Join(err, feed.Close())
	}
	go run.run()
	return p, nil
}

// Feed returns the feed to take the frames from, with BeginVulkan, a [Group] or package present. Its mode is
// interop.Latest and it does not end with the source, so the last frame can be drawn again. Only the player may
// give it packets, reset it or close it.
func (p *Player) Feed() *Feed { return p.feed }

// Status returns the player's state.
func (p *Player) Status() PlayerStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.status
}

// Play lets the clock run. At the end it does not start again; seek for that.
func (p *Player) Play() { p.setPaused(false) }

// Pause stops the clock. A frame that is being written still appears; [Player.Step] by 0 frames waits for it.
func (p *Player) Pause() { p.setPaused(true) }

func (p *Player) setPaused(paused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status.Paused = paused
	p.clock.setPaused(paused)
	p.changed.Notify()
}

// SetLoop changes [PlayerDesc.Loop].
func (p *Player) SetLoop(loop bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.loop = loop
	p.changed.Notify()
}

// Seek goes to the frame that is on screen at a time, and stays paused or playing. It returns when that frame is in
// the feed, so no turn that begins afterwards has a frame from before the seek. Until then the old frame is shown.
//
// If the source cannot seek, the error matches interop.ErrNotSupported and the player goes on undisturbed. If ctx
// ends first, the seek may still happen.
func (p *Player) Seek(ctx context.Context, to time.Duration) error {
	if _, seekable := p.source.(SeekableSource); !seekable {
		return errCannotSeek
	}
	return p.ask(ctx, func(run *playback) error { return run.seek(to) })
}

var errCannotSeek = errs.New(errs.ErrNotSupported, "video: the player's source cannot seek")

// Step pauses, goes on by a number of frames, and returns when the last of them is in the feed. It returns io.EOF if
// there are too few. A negative number goes back, with a seek for each frame, and stops at the first frame.
func (p *Player) Step(ctx context.Context, frames int) error {
	if _, seekable := p.source.(SeekableSource); !seekable && frames < 0 {
		return errCannotSeek
	}
	p.Pause()
	if frames >= 0 {
		return p.ask(ctx, func(run *playback) error {
			run.owed = frames
			return nil
		})
	}
	for ; frames < 0; frames++ {
		var from time.Duration
		err := p.ask(ctx, func(run *playback) error {
			from = run.shown.time
			return run.seek(from - time.Microsecond)
		})
		if err != nil || p.Status().Position >= from {
			return err
		}
	}
	return nil
}

// Advance moves a manual clock on, unless the player is paused. It returns when the frame that is then due is in the
// feed, or with the failure that has ended the playing.
func (p *Player) Advance(ctx context.Context, by time.Duration) error {
	if !p.clock.manual {
		return errs.Invalid("video: Advance needs PlayerDesc.ManualClock")
	}
	if by < 0 {
		return errs.Invalid("video: the clock cannot advance by %v; seek to go back", by)
	}
	return p.ask(ctx, func(*playback) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.clock.advance(by)
		return nil
	})
}

// A playerRequest is work for the player's goroutine, which takes one at a time.
type playerRequest struct {
	start func(*playback) error
	// done gets the error of start or, once the frames that start asked for have been shown, nil.
	done chan error
}

func (p *Player) ask(ctx context.Context, start func(*playback) error) error {
	if p.closed.Err() != nil {
		return errPlayerClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	request := playerRequest{start: start, done: make(chan error, 1)}
	for requests := p.requests; ; requests = nil {
		select {
		case requests <- request:
		case err := <-request.done:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-p.closed.Done():
			return errPlayerClosed
		}
	}
}

// longestWaitForSource is how long Close waits for a Next that nothing can interrupt, such as one on an idle pipe.
const longestWaitForSource = time.Second

// Close stops the player, and closes its feed and its source. Blocked calls get interop.ErrClosed. If the source's
// Next is still blocked after a second, Close returns and leaves that call to end by itself.
func (p *Player) Close() (err error) {
	p.closing.Do(func() {
		p.cancel()
		p.mu.Lock()
		p.status.Ended = true
		p.status.Err = cmp.Or(p.status.Err, errPlayerClosed)
		disown := p.disown
		p.mu.Unlock()
		defer disown()
		err = p.feed.Close()
		if closer, canClose := p.source.(io.Closer); canClose {
			err = errors.Join(err, closer.Close())
		}
		select {
		case <-p.stopped:
		case <-time.After(longestWaitForSource):
		}
	})
	return err
}
