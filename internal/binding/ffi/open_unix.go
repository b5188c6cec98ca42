//go:build !windows

package ffi

import (
	"runtime"

	"github.com/ebitengine/purego"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
)

// OpenForNow loads a shared library until unload is called.
func OpenForNow(file string) (resolve Resolver, unload func() error, err error) {
	// The reason for a failure comes from a second call, dlerror, which knows only of its own thread's failures.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, nil, fd.Explain(errs.New(errs.ErrNoDriver, "%w", err))
	}
	return func(symbol string) uintptr {
		address, _ := purego.Dlsym(handle, symbol)
		return address
	}, func() error { return purego.Dlclose(handle) }, nil
}
