package fd

import (
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// mu allows one import at a time, so that only one open file bears the mark.
var mu sync.Mutex

// mark is a real-time signal number. F_SETSIG stores it in the open file, and it has no
// effect unless the file is in O_ASYNC mode.
const mark = 61

// Give passes a duplicate of file's descriptor to take, which owns the duplicate if it succeeds.
//
// When an import fails, CUDA closes the descriptor for some causes and not for others, and by then another
// goroutine may have been given the same number. Three things keep Give from closing that goroutine's file:
//
//  1. A file that cannot have come from a GPU's driver is refused, and take is not called.
//  2. The duplicate gets a number far above those that the kernel hands out next.
//  3. The number is closed only if it still leads to the file, which bears a mark during the import. The mark alone
//     is not enough, because every other duplicate of that file bears it too.
func Give(file *os.File, take func(fd int) error) error {
	return Lend(file, func(original int) error {
		if kind := foreignKind(original); kind != "" {
			return errs.Invalid("the file is %s, and no GPU's driver exports one", kind)
		}
		return give(uintptr(original), take)
	})
}

// foreignKind names the kind of a file that cannot stand for a GPU's memory or semaphore. In any doubt it returns "".
// NVIDIA's driver exports character devices, and other drivers export dma-bufs, memfds and anonymous inodes.
func foreignKind(descriptor int) string {
	var stat unix.Stat_t
	if err := unix.Fstat(descriptor, &stat); err != nil {
		return ""
	}
	path, err := os.Readlink(fmt.Sprint("/proc/self/fd/", descriptor))
	if err != nil {
		path = ""
	}
	for _, prefix := range []string{"/dev/nvidia", "/dmabuf", "/memfd:", "anon_inode:"} {
		if strings.HasPrefix(path, prefix) {
			return ""
		}
	}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		return "a directory"
	case unix.S_IFIFO:
		return "a pipe"
	case unix.S_IFSOCK:
		return "a socket"
	case unix.S_IFBLK:
		return "a disk"
	case unix.S_IFCHR:
		return foreignDevice(unix.Major(stat.Rdev))
	case unix.S_IFREG:
		if strings.HasPrefix(path, "/") { // Without a path, it could be a memfd.
			return "an ordinary file"
		}
	}
	return ""
}

// foreignDevice is foreignKind for a character device. Linux gives the common ones fixed major numbers.
func foreignDevice(major uint32) string {
	const (
		memoryDevices                = 1
		consoles, ttys               = 4, 5
		firstPseudoTTY, endPseudoTTY = 136, 144
	)
	switch {
	case major == memoryDevices:
		return "a device like /dev/null"
	case major == consoles, major == ttys, major >= firstPseudoTTY && major < endPseudoTTY:
		return "a terminal"
	}
	return ""
}

func give(original uintptr, take func(fd int) error) error {
	mu.Lock()
	defer mu.Unlock()
	earlier, err := unix.FcntlInt(original, unix.F_GETSIG, 0)
	if err == nil {
		_, err = unix.FcntlInt(original, unix.F_SETSIG, mark)
	}
	if err != nil {
		return fmt.Errorf("marking the file to import: %w", err)
	}
	defer func() { _, _ = unix.FcntlInt(original, unix.F_SETSIG, earlier) }()

	duplicate, err := unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, remoteNumber())
	if err != nil {
		return Explain(fmt.Errorf("duplicating the file to import: %w", err))
	}
	if err := take(duplicate); err != nil {
		if isMarked(duplicate) {
			_ = unix.Close(duplicate)
		}
		return err
	}
	return nil
}

func isMarked(descriptor int) bool {
	signal, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETSIG, 0)
	return err == nil && signal == mark
}

// Duplicate returns another file for the same open file.
func Duplicate(file *os.File) (twin *os.File, err error) {
	// During an import the twin would bear the mark, and near the limit it could get the import's number too.
	mu.Lock()
	defer mu.Unlock()
	err = Lend(file, func(original int) error {
		duplicate, err := unix.FcntlInt(uintptr(original), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return Explain(fmt.Errorf("duplicating %q: %w", file.Name(), err))
		}
		twin = os.NewFile(uintptr(duplicate), file.Name())
		return nil
	})
	return twin, err
}

// Own wraps a descriptor that a driver has exported. Child processes do not inherit it.
func Own(fd int, name string) *os.File {
	unix.CloseOnExec(fd)
	return os.NewFile(uintptr(fd), name)
}
