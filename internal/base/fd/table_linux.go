package fd

import (
	"math"

	"golang.org/x/sys/unix"
)

// limit returns the number below which all new descriptors lie.
func limit() int {
	var files unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &files); err != nil {
		return math.MaxInt32
	}
	return int(min(files.Cur, math.MaxInt32))
}

func isFree(number int) bool {
	_, err := unix.FcntlInt(uintptr(number), unix.F_GETFD, 0)
	return err == unix.EBADF
}

// countSpare counts the free descriptors, but no further than enough, and also returns the limit. It starts at the
// top, where a process that is not short has them all.
func countSpare(enough int) (spare, most int) {
	most = limit()
	for number := most - 1; number >= 0 && spare < enough; number-- {
		if isFree(number) {
			spare++
		}
	}
	return spare, most
}

// remoteNumber returns a free descriptor number that nothing else is about to get. The kernel always hands out the
// lowest free number, so this one has many free numbers below it, or as many as the limit allows.
func remoteNumber() int {
	const distance = 128
	most := limit()
	remote, passed := 0, 0
	for number := 0; number < most && passed <= distance; number++ {
		if isFree(number) {
			remote = number
			passed++
		}
	}
	return remote
}
