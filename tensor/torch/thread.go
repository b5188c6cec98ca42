package torch

import (
	"runtime"
	"time"
)

// A thread runs functions on one thread of the system. The zero thread runs them on the caller's.
//
// libtorch keeps its cuDNN plans and its cuBLAS workspace for each thread. A goroutine moves among many threads, and
// on each of them a model that calls those libraries would pay again, in time and in GPU memory.
type thread struct {
	work chan func()
	done chan struct{}
	// patience is how long each side watches its channel before it sleeps. Waking a thread can take a tenth as long as
	// a small model does, so runs that follow one another closely do without sleep.
	patience time.Duration
}

func startThread() thread {
	t := thread{work: make(chan func(), 1), done: make(chan struct{}, 1)}
	// With fewer processors, the side that watches would hold up the rest of the program, or the other side.
	const enoughProcessors = 4
	if runtime.GOMAXPROCS(0) >= enoughProcessors {
		t.patience = time.Millisecond
	}
	go func() {
		// The thread is never unlocked, so it ends with the goroutine, and libtorch then takes back what it kept.
		runtime.LockOSThread()
		for f := receive(t.work, t.patience); f != nil; f = receive(t.work, t.patience) {
			f()
			t.done <- struct{}{}
		}
	}()
	return t
}

// receive takes a value from a buffered channel, and spins for a while before it blocks.
func receive[T any](channel <-chan T, patience time.Duration) T {
	for start := time.Now(); time.Since(start) < patience; {
		if len(channel) > 0 {
			break
		}
	}
	return <-channel
}

// do calls f and waits for it. Calls must not overlap.
func (t thread) do(f func()) {
	if t.work == nil {
		f()
		return
	}
	t.work <- f
	runtime.Gosched() // If the thread was asleep, it is next in line for this processor.
	receive(t.done, t.patience)
}

func (t thread) stop() {
	if t.work != nil {
		close(t.work)
	}
}
