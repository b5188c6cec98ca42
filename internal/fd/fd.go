// Package fd moves file descriptors between Go and the drivers.
package fd

import (
	"runtime"

	"github.com/vkcuda/vkcuda/internal/errs"
)

// Supported returns an error on a platform where the drivers do not share through descriptors.
func Supported() error {
	if runtime.GOOS != "linux" {
		return errs.New(errs.ErrNotSupported, "sharing is not supported on %s; it works on Linux", runtime.GOOS)
	}
	return nil
}
