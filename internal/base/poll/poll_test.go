package poll

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/inner"
)

func never() (bool, error) { return false, nil }

// A wait that went on spinning, or on blocking in the driver, would burn a core or hold a thread.
func TestALongWaitPollsRarelyAndNeverBlocks(t *testing.T) {
	condition := Condition{Met: never, MetWithin: func(time.Duration) (bool, error) {
		t.Error("a long wait blocked in the driver")
		return false, nil
	}}
	for waited := frameWait; waited < time.Hour; waited += waited / 3 {
		_, heldThread, _ := condition.watch(waited)
		period := sleepPeriod(waited)
		if heldThread || period < 2*time.Millisecond || period > waited/sleepDivisor || period > longestSleep {
			t.Errorf("after %v, a wait polls every %v; it holds a thread: %t", waited, period, heldThread)
		}
	}
}

// Sleeping on one of Go's timers would make a short wait up to a millisecond late.
func TestAShortWaitIsExactAmongManyLongerOnes(t *testing.T) {
	for range cap(frameWaiters) {
		frameWaiters <- struct{}{}
		defer func() { <-frameWaiters }()
	}
	inDriver := Condition{Met: never, MetWithin: func(timeout time.Duration) (bool, error) { return timeout > 0, nil }}
	met, heldThread, err := inDriver.watch(0)
	if !met || !heldThread || err != nil {
		t.Errorf("a new wait did not block in the driver: %t, %t, %v", met, heldThread, err)
	}
	_, heldThread, _ = Condition{Met: never}.watch(0)
	if !heldThread {
		t.Error("a new wait did not spin")
	}
}

// Each goroutine that blocks in a driver takes a thread, and Go never gives a thread back.
func TestManyWaitsHoldFewThreads(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*frameWait)
	defer cancel()
	var blocked atomic.Int32
	condition := Condition{Met: never, MetWithin: func(timeout time.Duration) (bool, error) {
		now := blocked.Add(1)
		defer blocked.Add(-1)
		if int(now) > cap(shortWaiters)+cap(frameWaiters) {
			t.Errorf("%d waits are in the driver at once", now)
		}
		time.Sleep(timeout)
		return false, nil
	}}
	var group sync.WaitGroup
	for range 64 {
		group.Go(func() {
			if err := Until(ctx, nil, condition); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("the wait ended with %v", err)
			}
		})
	}
	group.Wait()
}

func TestAWaitCanEndEarlyInEveryPhase(t *testing.T) {
	failure := errors.New("the driver failed")
	for _, delay := range []time.Duration{0, 2 * shortWait, frameWait + driverSlice} {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(delay, cancel)
		if err := Until(ctx, nil, Condition{Met: never}); !errors.Is(err, context.Canceled) {
			t.Errorf("a wait that was cancelled after %v gave %v", delay, err)
		}

		stop := make(chan struct{})
		time.AfterFunc(delay, func() { close(stop) })
		if err := Until(t.Context(), stop, Condition{Met: never}); !errors.Is(err, inner.ErrStopped) {
			t.Errorf("a wait that was stopped after %v gave %v", delay, err)
		}

		start := time.Now()
		failing := Condition{Met: func() (bool, error) {
			if time.Since(start) < delay {
				return false, nil
			}
			return false, failure
		}}
		if err := Until(t.Context(), nil, failing); !errors.Is(err, failure) {
			t.Errorf("a wait whose poll failed after %v gave %v", delay, err)
		}
	}
}

func TestNoPhaseAllocates(t *testing.T) {
	wait := func() {
		start := time.Now()
		over := func() (bool, error) { return time.Since(start) > frameWait+time.Millisecond, nil }
		if err := Until(t.Context(), nil, Condition{Met: over}); err != nil {
			t.Error(err)
		}
	}
	// Under the race detector a pool drops what it holds at random, so one clean run is enough.
	for range 30 {
		if testing.AllocsPerRun(1, wait) == 0 {
			return
		}
	}
	t.Error("every wait allocated")
}
