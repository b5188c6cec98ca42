package cu_test

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// CUDA keeps the current context for each thread, and goroutines change threads. A call that left its context
// behind would redirect the next call on that thread, or another library's.
func TestEveryCallRestoresTheThreadsContext(t *testing.T) {
	Use(t)
	primary, _ := open(t)
	private := Must(primary.Device().NewContext())(t)
	defer private.Close()
	api := cuapi.LoadDriver(Must(cuapi.Library.Load())(t))
	expect := func(want uintptr) error {
		var current uintptr
		api.CuCtxGetCurrent(&current)
		if current != want {
			return fmt.Errorf("context %#x is current, want %#x", current, want)
		}
		return nil
	}
	var group sync.WaitGroup
	for g := range 64 {
		own, other := primary, private
		if g%2 == 1 {
			own, other = private, primary
		}
		stream := Must(own.NewStream())(t)
		memory := Must(own.NewMemory(4))(t)
		group.Go(func() {
			for i := range Sweep(1000, Pick(64, 200)) {
				call := func() error { return stream.Fill(memory.Ptr(), byte(i), 4) }
				var err error
				if i%2 == 0 { // This call runs on any thread, and no thread has a context of its own.
					err = errors.Join(call(), expect(0))
				} else {
					err = other.Do(func() error { return errors.Join(call(), expect(other.Handle())) })
				}
				if err != nil {
					t.Error(err)
					return
				}
				runtime.Gosched()
				if i%100 == g {
					runtime.GC()
				}
			}
		})
	}
	group.Wait()
}

// atDepth calls f with a stack that has just grown, or is about to.
func atDepth(depth int, f func()) byte {
	var frame [96]byte
	if depth == 0 {
		f()
		return 0
	}
	frame[depth%len(frame)] = atDepth(depth-1, f)
	return frame[0]
}

// A goroutine's stack moves when it grows. A driver that was given an address on it would write to the old place.
func TestOutParametersSurviveStackGrowth(t *testing.T) {
	Use(t)
	c, _ := open(t)
	_, want, err := c.MemoryInfo()
	OK(t, err)
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	var group sync.WaitGroup
	for i := range Sweep(100_000, Pick(1_000, 20_000)) {
		group.Go(func() {
			atDepth(i%128, func() {
				if free, total, err := c.MemoryInfo(); err != nil || total != want || free == 0 {
					t.Errorf("got %d of %d, %v; want some of %d", free, total, err, want)
				}
			})
		})
		if i%16 == 0 {
			group.Wait()
		}
	}
	group.Wait()
}
