package ffi

import (
	"golang.org/x/sys/windows"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// Open loads a shared library for the life of the process.
func Open(file string) (Resolver, error) {
	handle, err := windows.LoadLibraryEx(file, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if err != nil {
		return nil, errs.New(errs.ErrNoDriver, "%s: %w", file, err)
	}
	return func(symbol string) uintptr {
		address, _ := windows.GetProcAddress(handle, symbol)
		return address
	}, nil
}
