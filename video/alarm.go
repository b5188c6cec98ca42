package video

import (
	"context"
	"time"
)

// An alarm has room for one ring, which it keeps until somebody waits. Ringing a nil one does nothing.
type alarm chan struct{}

func (a alarm) ring() {
	select {
	case a <- struct{}{}:
	default:
	}
}

// wait also returns when ctx ends or timeout, which may be nil, fires.
func (a alarm) wait(ctx context.Context, timeout <-chan time.Time) {
	select {
	case <-a:
	case <-timeout:
	case <-ctx.Done():
	}
}
