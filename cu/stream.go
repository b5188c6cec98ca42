package cu

import (
	"context"
	"errors"
	"sync"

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
	release := func(api *cuapi.Driver) error {
		err := check(api.CuStreamSynchronize(handle))
		if owned {
			err = errors.Join(err, check(api.CuStreamDestroy(handle)))
		}
		return err
	}
	drain := func(ctx context.Context) error {
		return c.bound(func(api *cuapi.Driver) error { return s.wait(ctx, api) })
	}
	s.object = object{c, life.NewQueue(c.life, "cu: stream", drain, func() error { return unlessFaulted(c.bound(release)) })}
	return s
}

// Handle returns the CUstream.
func (s *Stream) Handle() uintptr { return life.IfOpen(s.life, s.handle) }

var captureModes = sync.Pool{New: func() any { return new(uint32) }}

// Done reports whether all of the stream's work has finished. It does not disturb another stream's
// capture of a graph.
func (s *Stream) Done() (done bool, err error) {
	mode := captureModes.Get().(*uint32)
	defer captureModes.Put(mode)
	err = s.do(func(api *cuapi.Driver) (err error) {
		if *mode = cuapi.CU_STREAM_CAPTURE_MODE_RELAXED; check(api.CuThreadExchangeStreamCaptureMode(mode)) == nil {
			defer api.CuThreadExchangeStreamCaptureMode(mode)
		}
		done, err = checkReady(api.CuStreamQuery(s.handle))
		return err
	})
	return done, err
}

// Wait blocks until the work queued so far has finished.
func (s *Stream) Wait(ctx context.Context) error {
	return s.do(func(api *cuapi.Driver) error { return s.wait(ctx, api) })
}

func (s *Stream) wait(ctx context.Context, api *cuapi.Driver) error {
	if ctx.Done() == nil {
		return check(api.CuStreamSynchronize(s.handle))
	}
	if done, err := checkReady(api.CuStreamQuery(s.handle)); done || err != nil {
		return err
	}
	// Polling the stream itself would never end while another goroutine keeps it busy.
	var marker uintptr
	if err := check(api.CuEventCreate(&marker, 0)); err != nil {
		return err
	}
	defer api.CuEventDestroy(marker)
	if err := check(api.CuEventRecord(marker, s.handle)); err != nil {
		return err
	}
	return awaitEvent(ctx, api, marker)
}

// using calls f to queue work that uses another object, whose Close then waits for the stream.
func (s *Stream) using(other object, f func(*cuapi.Driver) error) error {
	if err := s.sameContext(other); err != nil {
		return err
	}
	if err := other.life.Enter(); err != nil {
		return err
	}
	defer other.life.Leave()
	other.life.UseOn(s.life)
	return s.do(f)
}
