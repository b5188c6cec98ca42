//go:build linux

package torch

import (
	"maps"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"
)

func TestAThreadStaysTheSameWhetherItSpinsOrSleeps(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, processors := range []int{1, 4} {
		runtime.GOMAXPROCS(processors)
		thread := startThread()
		calls := map[int]int{}
		for i := range 20 {
			pause := time.Duration(i%2) * 2 * time.Millisecond // The long pause outlasts the patience.
			thread.do(func() {
				time.Sleep(pause)
				calls[syscall.Gettid()]++
			})
			time.Sleep(pause)
		}
		thread.stop()
		if !slices.Equal(slices.Collect(maps.Values(calls)), []int{20}) {
			t.Errorf("with %d processors, the 20 calls fell to these threads: %v", processors, calls)
		}
	}
}
