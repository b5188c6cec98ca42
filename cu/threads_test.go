package cu_test

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// Case S6.
func TestEveryCallRestoresTheThreadsContext(t *testing.T) {
	Use(t)
	primary, _ := open(t)
	private := Must(primary.Device().NewContext())(t)
	defer private.Close()
	contexts, api := []*cu.Context{primary, private}, cuapi.LoadDriver(Must(cuapi.Library.Load())(t))
	expect := func(want uintptr) error {
		var current uintptr
		if api.CuCtxGetCurrent(&current); current != want {
			return fmt.Errorf("context %#x is current, want %#x", current, want)
		}
		return nil
	}
	var group sync.WaitGroup
	for g := range 64 {
		own, other := contexts[g%2], contexts[1-g%2]
		stream, memory := Must(own.NewStream())(t), Must(own.NewMemory(4))(t)
		group.Go(func() {
			for i := range Pick(1000, 200) {
				call := func() error { return stream.Fill(memory.Ptr(), byte(i), 4) }
				var err error
				if i%2 == 0 { // on whichever thread, which has no context
					err = errors.Join(call(), expect(0))
				} else {
					err = other.Do(func() error { return errors.Join(call(), expect(other.Handle())) })
				}
				if err != nil {
					t.Error(err)
					return
				}
				if runtime.Gosched(); i%100 == g {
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

// Case S7.
func TestOutParametersSurviveStackGrowth(t *testing.T) {
	Use(t)
	c, _ := open(t)
	_, want, err := c.MemoryInfo()
	OK(t, err)
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	var group sync.WaitGroup
	for i := range Pick(100_000, 20_000) {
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
