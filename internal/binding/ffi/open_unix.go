//go:build !windows

package ffi

import (
	"github.com/ebitengine/purego"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// Open loads a shared library for the life of the process.
func Open(file string) (Resolver, error) {
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, errs.New(errs.ErrNoDriver, "%w", err)
	}
	return func(symbol string) uintptr {
		address, _ := purego.Dlsym(handle, symbol)
		return address
	}, nil
}
