package fd

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// mu keeps one import at a time, so that only one open file bears the mark.
var mu sync.Mutex

// mark is a real-time signal number. F_SETSIG stores it in the open file, and it has no
// effect unless the file is in O_ASYNC mode.
const mark = 61

// Give passes a duplicate of file's descriptor to take, which owns it if it succeeds.
//
// When an import fails, CUDA closes the descriptor for some causes and not for others, and by
// then another goroutine may have opened a file under the same number. So the number is
// closed only if it still leads to the marked file.
func Give(file *os.File, take func(fd int) error) error {
	return Lend(file, func(original int) error { return give(uintptr(original), take) })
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

	duplicate, err := unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("duplicating the file to import: %w", err)
	}
	err = take(duplicate)
	if err != nil {
		if signal, _ := unix.FcntlInt(uintptr(duplicate), unix.F_GETSIG, 0); signal == mark {
			_ = unix.Close(duplicate)
		}
	}
	return err
}

// Duplicate returns another file for the same open file.
func Duplicate(file *os.File) (twin *os.File, err error) {
	mu.Lock() // or it could bear the mark, under the number that a failed import has just closed
	defer mu.Unlock()
	err = Lend(file, func(original int) error {
		duplicate, err := unix.FcntlInt(uintptr(original), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return fmt.Errorf("duplicating %q: %w", file.Name(), err)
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
