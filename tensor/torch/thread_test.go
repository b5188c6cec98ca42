//go:build linux

package torch

import (
	"runtime"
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
		if len(calls) == 0 {
			t.Error("no call was made")
		}
		for id, count := range calls {
			if count != 20 {
				t.Errorf("with %d processors, thread %d made %d of the 20 calls", processors, id, count)
			}
		}
	}
}
