package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
)

// A player decodes a file over and over, and holds each frame back until the demo's clock reaches it.
type player struct {
	path    string
	file    *os.File
	packets *demux.Reader

	// mu guards the fields below, and changed is signalled when one of them changes.
	mu      sync.Mutex
	changed sync.Cond
	// now is the time on the demo's clock.
	now time.Duration
	// frames counts the frames that have been decoded.
	frames int
	// stamp is the time stamp that the latest frame has in its file.
	stamp time.Duration
	// due is when the latest frame is to be shown, on the demo's clock.
	due time.Duration
	// step is the time between the latest frame and the frame before it.
	step time.Duration
	// stopped is why playing has stopped, or nil. It is io.EOF at the end of a pipe.
	stopped error
}

func openPlayer(path string) (_ *player, err error) {
	p := &player{path: path, file: os.Stdin}
	p.changed.L = &p.mu
	if path != "-" {
		if p.file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("-video: %w", err)
		}
	}
	if p.packets, err = demux.NewReader(p.file); err != nil {
		return nil, errors.Join(fmt.Errorf("-video %s: %w", path, err), p.Close())
	}
	return p, nil
}

// play decodes the file again and again, and returns why it could not go on.
func (p *player) play(feed *video.Feed) error {
	for {
		if err := p.playOnce(feed); err != nil {
			return err
		}
		if _, err := p.file.Seek(0, io.SeekStart); err != nil {
			return io.EOF // a pipe can be played only once
		}
		packets, err := demux.NewReader(p.file)
		if err != nil {
			return err
		}
		p.packets = packets
	}
}

func (p *player) playOnce(feed *video.Feed) error {
	ctx := context.Background()
	packet, readErr := p.packets.Next()
	for readErr == nil {
		if err := feed.Decode(ctx, packet); err != nil {
			return err
		}
		packet, readErr = p.packets.Next()
	}
	// The frames that the decoder still holds are shown even if the file ends in damage.
	if err := feed.Flush(ctx); err != nil {
		return err
	}
	if !errors.Is(readErr, io.EOF) {
		return readErr
	}
	if p.frames == 0 {
		return errors.New("the stream has no picture that can be decoded")
	}
	return nil
}

// waitFor blocks until the frame with a time stamp is due. Where the stamps jump, as at the start of
// another lap, the last step is taken again.
func (p *player) waitFor(stamp time.Duration) error {
	const usualStep, longestStep = 40 * time.Millisecond, time.Minute
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.frames > 0 {
		if step := stamp - p.stamp; step > 0 && step < longestStep {
			p.step = step
		}
		p.due += cmp.Or(p.step, usualStep)
	}
	p.frames++
	p.stamp = stamp
	p.changed.Broadcast()
	for p.due > p.now && p.stopped == nil {
		p.changed.Wait()
	}
	return p.stopped
}

// advance sets the clock. With wait, it returns once every frame that is due has been written.
func (p *player) advance(seconds float64, wait bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now = time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
	p.changed.Broadcast()
	for wait && p.due <= p.now && p.stopped == nil {
		p.changed.Wait()
	}
	if p.stopped == nil || errors.Is(p.stopped, io.EOF) {
		return nil
	}
	return fmt.Errorf("-video %s: %w", p.path, p.stopped)
}

func (p *player) stop(reason error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = cmp.Or(p.stopped, reason)
	p.changed.Broadcast()
}

// Close closes the file, and wakes the decoder if it is in waitFor. Close the video's feed afterwards.
func (p *player) Close() error {
	p.stop(os.ErrClosed)
	if err := p.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
