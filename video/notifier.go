package video

import (
	"context"
	"time"
)

// A notifier wakes a goroutine that waits for a change. It has room for one notification, which it keeps
// until somebody waits.
type notifier chan struct{}

func newNotifier() notifier { return make(notifier, 1) }

// notify never blocks, and does nothing on a nil notifier.
func (n notifier) notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// wait returns when there is a notification, when ctx ends, or when timeout fires. timeout may be nil.
func (n notifier) wait(ctx context.Context, timeout <-chan time.Time) {
	select {
	case <-n:
	case <-timeout:
	case <-ctx.Done():
	}
}
