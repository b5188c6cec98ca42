package interop

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/vk"
)

// waitSlice is how long a wait for the GPU lasts before it looks for a reason to give up.
const waitSlice = 10 * time.Millisecond

// waiters is a condition variable whose wait can be cancelled and allocates nothing.
type waiters struct{ asleep []chan struct{} }

var alarms = sync.Pool{New: func() any { return make(chan struct{}, 1) }}

// wait unlocks mu until wake is called or ctx ends.
func (w *waiters) wait(ctx context.Context, mu *sync.Mutex) (err error) {
	alarm := alarms.Get().(chan struct{})
	w.asleep = append(w.asleep, alarm)
	mu.Unlock()
	select {
	case <-alarm:
	case <-ctx.Done():
		err = ctx.Err()
	}
	mu.Lock()
	w.asleep = slices.DeleteFunc(w.asleep, func(other chan struct{}) bool { return other == alarm })
	if len(alarm) > 0 {
		<-alarm
	}
	alarms.Put(alarm)
	return err
}

func (w *waiters) wake() {
	for _, alarm := range w.asleep {
		alarm <- struct{}{}
	}
	w.asleep = w.asleep[:0]
}

// finish waits for submitted work before its objects are freed. So it outlasts one passing
// failure of the wait itself, which it still reports.
func finish(timeline *vk.Timeline, value uint64) error {
	err := timeline.Wait(context.Background(), value)
	if errors.Is(err, ErrClosed) { // only ever after its work has finished
		return nil
	}
	if err != nil && !errors.Is(err, ErrDeviceLost) {
		_ = timeline.Wait(context.Background(), value)
	}
	return err
}
