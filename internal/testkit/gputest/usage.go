//go:build linux

package gputest

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
)

// Usage is what the process holds, in bytes and counts.
type Usage struct{ Resident, Heap, GPUFree, Files, Allocations int }

// UsageOf measures after giving garbage back to the system.
func UsageOf(tb testing.TB, cuda *cu.Context) Usage {
	tb.Helper()
	var (
		pages, resident int
		stats           runtime.MemStats
	)
	debug.FreeOSMemory()
	Must(fmt.Sscan(string(Must(os.ReadFile("/proc/self/statm"))(tb)), &pages, &resident))(tb)
	free, _, err := cuda.MemoryInfo()
	OK(tb, err)
	runtime.ReadMemStats(&stats)
	return Usage{resident * os.Getpagesize(), int(stats.HeapAlloc), free, OpenFiles(tb), int(stats.Mallocs)}
}

// GrewFrom reports whether more is held than before, beyond what the allocators vary by.
func (u Usage) GrewFrom(before Usage) bool {
	gpuGrew := u.GPUFree < before.GPUFree-4<<20
	hostGrew := u.Heap > before.Heap+1<<20 || Real() && u.Resident > before.Resident+8<<20
	return u.Files != before.Files || gpuGrew || hostGrew
}

// RaceDetector reports whether the test was built with -race, which makes pools drop what they hold.
func RaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
