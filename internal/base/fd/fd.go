// Package fd moves file descriptors between Go, the drivers and other processes, and notices when they run out.
package fd

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// Supported returns an error on a platform where the drivers do not share through descriptors.
func Supported() error {
	if runtime.GOOS != "linux" {
		return errs.New(errs.ErrNotSupported, "sharing is not supported on %s; it works on Linux", runtime.GOOS)
	}
	return nil
}

// Lend passes file's descriptor to use, which must not keep or close it.
func Lend(file *os.File, use func(fd int) error) error {
	conn, err := file.SyscallConn()
	if err != nil {
		return fmt.Errorf("file to import: %w", err)
	}
	var result error
	err = conn.Control(func(fd uintptr) { result = use(int(fd)) })
	if err != nil {
		return errors.Join(os.ErrClosed, err)
	}
	return result
}
