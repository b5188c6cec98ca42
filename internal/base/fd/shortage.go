package fd

import (
	"errors"
	"fmt"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// plenty is about the number of descriptors that opening a device takes, which is the most that any call does.
// A driver closes what it has opened when it fails, so it may have run out although a few are free afterwards.
const plenty = 64

// HasSpare reports whether the process can open that many more descriptors.
func HasSpare(count int) bool {
	spare, _ := countSpare(count)
	return spare >= count
}

// Shortage reports whether the process has no or hardly any descriptors to spare, and if so describes that.
// It needs no descriptor itself.
func Shortage() (finding errs.Finding, short bool) {
	spare, limit := countSpare(plenty)
	if spare >= plenty {
		return errs.Finding{}, false
	}
	return errs.Finding{
		Cause: fmt.Sprintf("the process is running out of file descriptors, with %d free of its limit of %d",
			spare, limit),
		Fix: "close some files, or raise the limit (ulimit -n)",
	}, true
}

// Explain adds a shortage of descriptors, if there is one, to the error of a driver or of the dynamic loader.
// Those report it as something else, such as a missing GPU or a lack of memory. The result matches all that
// err matches.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if errors.As(err, new(errs.Finding)) {
		return err
	}
	finding, short := Shortage()
	if !short {
		return err
	}
	return fmt.Errorf("%w: %w", err, finding)
}
