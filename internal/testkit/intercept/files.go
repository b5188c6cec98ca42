//go:build linux

package intercept

import (
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

// FileLimit is the limit on file descriptors while ExhaustFiles is in force.
const FileLimit = 777

// ExhaustFiles leaves the process only a number of file descriptors to spare, until restore is called or the
// test ends.
func ExhaustFiles(tb testing.TB, spare int) (restore func()) {
	tb.Helper()
	var earlier unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &earlier); err != nil {
		tb.Fatal(err)
	}
	if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: FileLimit, Max: earlier.Max}); err != nil {
		tb.Fatal(err)
	}
	var taken []int
	for {
		descriptor, err := unix.Open("/dev/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			break
		}
		taken = append(taken, descriptor)
	}
	closeAll := func(descriptors []int) {
		for _, descriptor := range descriptors {
			_ = unix.Close(descriptor)
		}
	}
	closeAll(taken[:spare])
	restore = sync.OnceFunc(func() {
		closeAll(taken[spare:])
		if err := unix.Setrlimit(unix.RLIMIT_NOFILE, &earlier); err != nil {
			tb.Error(err)
		}
	})
	tb.Cleanup(restore)
	return restore
}
