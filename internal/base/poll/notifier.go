package poll

import (
	"context"
	"time"
)

// A Notifier wakes a goroutine that waits for a change. It has room for one notification, which it keeps
// until somebody waits.
type Notifier chan struct{}

// NewNotifier returns a notifier that has no notification.
func NewNotifier() Notifier { return make(Notifier, 1) }

// Notify never blocks, and does nothing on a nil notifier.
func (n Notifier) Notify() {
	select {
	case n <- struct{}{}:
	default:
	}
}

// Wait returns when there is a notification, when ctx ends, or when timeout fires. timeout may be nil.
func (n Notifier) Wait(ctx context.Context, timeout <-chan time.Time) {
	select {
	case <-n:
	case <-timeout:
	case <-ctx.Done():
	}
}
