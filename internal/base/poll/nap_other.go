//go:build !linux

package poll

import "time"

// nap uses Go's timers on this platform.
func nap(duration time.Duration) { time.Sleep(duration) }
