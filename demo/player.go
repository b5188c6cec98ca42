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

	mu      sync.Mutex
	changed sync.Cond
	now     time.Duration
	frames  int
	// The last frame has the time stamp in its file, and is due on the clock step after the one before.
	stamp, due, step time.Duration
	stopped          error // io.EOF at the end of a pipe
}

func openPlayer(path string) (_ *player, err error) {
	p := &player{path: path, file: os.Stdin}
	if p.changed.L = &p.mu; path != "-" {
		if p.file, err = os.Open(path); err != nil {
			return nil, fmt.Errorf("-video: %w", err)
		}
	}
	if p.packets, err = demux.NewReader(p.file); err != nil {
		return nil, errors.Join(fmt.Errorf("-video %s: %w", path, err), p.Close())
	}
	return p, nil
}

func (p *player) play(feed *video.Feed) {
	var err error
	for err == nil {
		if err = p.playOnce(feed); err != nil {
			break
		} else if _, unseekable := p.file.Seek(0, io.SeekStart); unseekable != nil {
			err = io.EOF
		} else {
			p.packets, err = demux.NewReader(p.file)
		}
	}
	p.stop(err)
}

func (p *player) playOnce(feed *video.Feed) error {
	ctx := context.Background()
	for {
		packet, err := p.packets.Next()
		if err == nil {
			if err := feed.Decode(ctx, packet); err != nil {
				return err
			}
			continue
		}
		if flushErr := feed.Flush(ctx); flushErr != nil || !errors.Is(err, io.EOF) {
			return cmp.Or(flushErr, err)
		} else if p.frames == 0 {
			return errors.New("the stream has no picture that can be decoded")
		}
		return nil
	}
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
	p.frames, p.stamp = p.frames+1, stamp
	for p.changed.Broadcast(); p.due > p.now && p.stopped == nil; {
		p.changed.Wait()
	}
	return p.stopped
}

// advance sets the clock. With wait, it returns once every frame that is due has been written.
func (p *player) advance(seconds float64, wait bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.now = time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
	for p.changed.Broadcast(); wait && p.due <= p.now && p.stopped == nil; {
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

// Close lets go of the decoder, which must then be closed.
func (p *player) Close() error {
	p.stop(os.ErrClosed)
	if err := p.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}
