package poll

import (
	"time"

	"golang.org/x/sys/unix"
)

// nap blocks the thread in the kernel, whose timers are far finer than Go's.
func nap(duration time.Duration) {
	request := unix.NsecToTimespec(int64(duration))
	_ = unix.Nanosleep(&request, nil) // A signal only makes the next poll come early.
}
