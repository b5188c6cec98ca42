package cu

import (
	"time"

	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// An Event marks a point in a stream, to wait for or to time.
type Event struct {
	object
	handle uintptr
}

// NewEvent makes an event, which counts as reached until it is first recorded.
func (c *Context) NewEvent() (*Event, error) {
	obj, handle, err := newChild(c.object, "event", func(api *cuapi.Driver, handle *uintptr) error {
		return check(api.CuEventCreate(handle, 0))
	}, (*cuapi.Driver).CuEventDestroy)
	if err != nil {
		return nil, err
	}
	return &Event{obj, handle}, nil
}

// Handle returns the CUevent.
func (e *Event) Handle() uintptr { return life.IfOpen(e.life, e.handle) }

// Record sets the event at the stream's present end.
func (s *Stream) Record(e *Event) error {
	if e == nil {
		return errNilObject
	}
	return s.using(e.object, func(api *cuapi.Driver) error { return check(api.CuEventRecord(e.handle, s.handle)) })
}

// WaitEvent makes the stream's later work wait, on the GPU, until the event is reached.
func (s *Stream) WaitEvent(e *Event) error {
	if e == nil {
		return errNilObject
	}
	return s.using(e.object, func(api *cuapi.Driver) error {
		return check(api.CuStreamWaitEvent(s.handle, e.handle, 0))
	})
}

// Since returns the GPU's time from start to e. Both must have been reached.
func (e *Event) Since(start *Event) (time.Duration, error) {
	if start == nil {
		return 0, errNilObject
	}
	if err := start.life.Enter(); err != nil {
		return 0, err
	}
	defer start.life.Leave()
	var milliseconds float32
	err := e.do(func(api *cuapi.Driver) error {
		return check(api.CuEventElapsedTime(&milliseconds, start.handle, e.handle))
	})
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), err
}
