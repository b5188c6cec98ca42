// Package poll waits for the GPU without burning a core or holding a thread for long.
//
// The drivers' own waits do both. CUDA's spin and cannot be cancelled, and NVIDIA's vkWaitSemaphores spins
// for about half a millisecond in every call. Go's timers cost nothing, but they can be a millisecond late,
// which is more than a whole frame may take. So a wait goes through three phases:
//
//  1. A short wait is exact. It blocks in the driver, or spins if the driver has no wait with a timeout.
//  2. A wait as long as a frame blocks in the driver too, or takes naps that the operating system times.
//  3. A long wait sleeps on Go's timers, for a share of the time that it has already waited.
//
// The first two phases hold a thread, so only a few waits at a time may be in each. The others sleep as a long
// wait does until there is room. No phase allocates.
package poll

import (
	"context"
	"math/bits"
	"runtime"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/inner"
)

// A Condition is what a wait waits for.
type Condition struct {
	// Met reports whether the wait is over. It must not block.
	Met func() (bool, error)
	// MetWithin is like Met, but sleeps in the driver for up to timeout. It is nil if the driver cannot do that.
	MetWithin func(timeout time.Duration) (bool, error)
}

const (
	// shortWait and frameWait are the times at which the first and the second phase end.
	shortWait = 2 * time.Millisecond
	frameWait = 50 * time.Millisecond

	// spinSlice is how long a wait spins before it lets other goroutines run.
	spinSlice = 100 * time.Microsecond
	// driverSlice is how long a wait stays in the driver, where it cannot be cancelled.
	driverSlice = 10 * time.Millisecond

	// A nap and a sleep last for the time already waited, divided by these. That bounds how late a wait ends.
	napDivisor   = 32
	sleepDivisor = 16

	// The bounds of a sleep are powers of two, of about 0.26 ms and 17 ms.
	shortestSleep time.Duration = 1 << 18
	longestSleep  time.Duration = 1 << 24
)

// Each channel holds one token for every wait that holds a thread in its phase. The phases have separate room,
// so that many waits for frames cannot make a short wait late.
var (
	shortWaiters = make(chan struct{}, 8)
	frameWaiters = make(chan struct{}, 4)
)

// epoch is the moment from which all waits read the clock.
var epoch = time.Now()

// Until blocks until the condition is met or fails, or ctx is done. Once the channel stop is closed, it returns
// [inner.ErrStopped]. stop may be nil. The caller should not have locked its thread, which would then stay held.
func Until(ctx context.Context, stop <-chan struct{}, condition Condition) error {
	start := time.Since(epoch)
	for {
		waited := time.Since(epoch) - start
		met, heldThread, err := condition.watch(waited)
		if met || err != nil {
			return err
		}
		if heldThread {
			err = interrupted(ctx, stop)
		} else {
			err = sleep(ctx, stop, sleepPeriod(waited))
		}
		if err != nil {
			return err
		}
	}
}

// watch follows the condition closely for a while, if the wait is young enough and its phase has room.
// Otherwise it asks only once, and heldThread is false.
func (c Condition) watch(waited time.Duration) (met, heldThread bool, err error) {
	var waiters chan struct{} // A nil channel never has room.
	switch {
	case waited < shortWait:
		waiters = shortWaiters
	case waited < frameWait:
		waiters = frameWaiters
	}
	select {
	case waiters <- struct{}{}:
		defer func() { <-waiters }()
		met, err = c.holdThread(waited)
		return met, true, err
	default:
		met, err = c.Met()
		return met, false, err
	}
}

// holdThread waits for a slice of time in one of the first two phases.
func (c Condition) holdThread(waited time.Duration) (met bool, err error) {
	switch {
	case waited < shortWait && c.MetWithin != nil:
		return c.MetWithin(shortWait - waited)
	case waited < shortWait:
		return c.spin()
	case c.MetWithin != nil:
		return c.MetWithin(driverSlice)
	default:
		nap(waited / napDivisor)
		return c.Met()
	}
}

func (c Condition) spin() (met bool, err error) {
	end := time.Since(epoch) + spinSlice
	for {
		met, err = c.Met()
		if met || err != nil {
			return met, err
		}
		if time.Since(epoch) >= end {
			runtime.Gosched()
			return false, nil
		}
	}
}

// interrupted returns the reason why the wait must end early, or nil.
func interrupted(ctx context.Context, stop <-chan struct{}) error {
	select {
	case <-stop:
		return inner.ErrStopped
	default:
		return ctx.Err()
	}
}

// sleepPeriod returns the time between two polls. It is a power of two, so every period divides the longer ones.
func sleepPeriod(waited time.Duration) time.Duration {
	period := min(max(waited/sleepDivisor, shortestSleep), longestSleep)
	return 1 << (bits.Len64(uint64(period)) - 1)
}

var timers = sync.Pool{New: func() any { return time.NewTimer(longestSleep) }}

// sleep returns when the clock next shows a multiple of period. All long waits therefore wake together, and share
// the cost of waking a thread, which is far more than that of a poll.
func sleep(ctx context.Context, stop <-chan struct{}, period time.Duration) error {
	timer := timers.Get().(*time.Timer)
	defer timers.Put(timer)
	timer.Reset(period - time.Since(epoch)%period)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-stop:
		return inner.ErrStopped
	}
}
