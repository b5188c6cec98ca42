package torch

import "runtime"

// A thread runs functions on one thread of the system. The zero thread runs them on the caller's.
//
// libtorch keeps its cuDNN plans and its cuBLAS workspace for each thread. A goroutine moves among many threads, and
// on each of them a model that calls those libraries would pay again, in time and in GPU memory.
type thread struct {
	work chan func()
	done chan struct{}
}

func startThread() thread {
	t := thread{work: make(chan func()), done: make(chan struct{}, 1)}
	go func() {
		// The thread is never unlocked, so it ends with the goroutine, and libtorch then takes back what it kept.
		runtime.LockOSThread()
		for f := range t.work {
			f()
			t.done <- struct{}{}
		}
	}()
	return t
}

// do calls f and waits for it. Calls must not overlap.
func (t thread) do(f func()) {
	if t.work == nil {
		f()
		return
	}
	t.work <- f
	<-t.done
}

func (t thread) stop() {
	if t.work != nil {
		close(t.work)
	}
}
