package cu

import (
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// A Stream runs work on the GPU in the order in which it was queued.
type Stream struct {
	object
	handle uintptr
}

// NewStream makes a stream that does not synchronise with CUDA's default stream.
func (c *Context) NewStream() (*Stream, error) {
	var s *Stream
	err := c.do(func(api *cuapi.Driver) error {
		var handle uintptr
		if err := check(api.CuStreamCreate(&handle, cuapi.CU_STREAM_NON_BLOCKING)); err != nil {
			return err
		}
		s = c.wrapStream(handle, true)
		return nil
	})
	return s, err
}

// perThreadStream is CU_STREAM_PER_THREAD.
const perThreadStream = 2

// BorrowStream wraps a CUstream of this context that the caller owns and keeps alive; 0 is the
// default stream. Closing the result waits for the stream's work and leaves the stream alone.
func (c *Context) BorrowStream(handle uintptr) (*Stream, error) {
	if handle == perThreadStream {
		return nil, errs.Invalid("cu: the per-thread default stream cannot be borrowed, as goroutines change threads")
	}
	var s *Stream
	err := c.do(func(api *cuapi.Driver) error {
		var owner uintptr
		if err := check(api.CuStreamGetCtx(handle, &owner)); err != nil {
			return err
		}
		if owner != c.handle {
			return errs.Invalid("cu: the stream to borrow belongs to another context")
		}
		s = c.wrapStream(handle, false)
		return nil
	})
	return s, err
}

func (c *Context) wrapStream(handle uintptr, owned bool) *Stream {
	s := &Stream{handle: handle}
	release := func() error {
		err := s.drain(context.Background())
		if owned {
			destroy := func(api *cuapi.Driver) error { return check(api.CuStreamDestroy(handle)) }
			err = errors.Join(err, c.bound(destroy))
		}
		return unlessFaulted(err)
	}
	s.ctx = c
	s.life = life.NewQueue(c.life, "cu: stream", s.drain, release)
	c.streams.UseOn(s.life)
	return s
}

// Handle returns the CUstream.
func (s *Stream) Handle() uintptr { return life.IfOpen(s.life, s.handle) }

// using calls f to queue work that uses another object, whose Close then waits for the stream.
func (s *Stream) using(other object, f func(*cuapi.Driver) error) error {
	if err := s.beginUse(other); err != nil {
		return err
	}
	defer other.life.Leave()
	return s.do(f)
}

// beginUse notes that the stream is about to get work that uses another object. If it succeeds, it has entered
// that object, and the caller must leave it.
func (s *Stream) beginUse(other object) error {
	if err := s.sameContext(other); err != nil {
		return err
	}
	if err := other.life.Enter(); err != nil {
		return err
	}
	other.life.UseOn(s.life)
	return nil
}
