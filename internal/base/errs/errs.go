// Package errs holds the error values that cu, vk and interop all export, so that one
// errors.Is test works whichever of them failed.
package errs

import (
	"errors"
	"fmt"
)

// The public packages document these.
var (
	ErrClosed       = errors.New("closed")
	ErrInvalid      = errors.New("invalid argument")
	ErrNotSupported = errors.New("not supported")
	ErrNoDriver     = errors.New("no driver")
	ErrOutOfMemory  = errors.New("out of memory")
	ErrDeviceLost   = errors.New("device lost")
	ErrKernelFault  = errors.New("kernel fault")
)

// New returns an error that matches kind and reads as the message alone.
func New(kind error, format string, args ...any) error {
	return &kinded{kind, fmt.Errorf(format, args...)}
}

// Invalid returns an error that matches ErrInvalid.
func Invalid(format string, args ...any) error { return New(ErrInvalid, format, args...) }

// Range checks that a field's value lies from low to high.
func Range(field string, value, low, high int) error {
	if value < low || value > high {
		return Invalid("%s is %d; it must be from %d to %d", field, value, low, high)
	}
	return nil
}

// Aligned checks that a field's value is a multiple of alignment.
func Aligned(field string, value, alignment int) error {
	if value%max(alignment, 1) != 0 {
		return Invalid("%s is %d; it must be a multiple of %d", field, value, alignment)
	}
	return nil
}

// A kinded error reads as its cause, and matches both its cause and its kind.
type kinded struct{ kind, cause error }

func (e *kinded) Error() string   { return e.cause.Error() }
func (e *kinded) Unwrap() []error { return []error{e.kind, e.cause} }
