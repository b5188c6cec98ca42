package ffi

import (
	"golang.org/x/sys/windows"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// OpenForNow loads a shared library until unload is called.
func OpenForNow(file string) (resolve Resolver, unload func() error, err error) {
	handle, err := windows.LoadLibraryEx(file, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	if err != nil {
		return nil, nil, errs.New(errs.ErrNoDriver, "%s: %w", file, err)
	}
	return func(symbol string) uintptr {
		address, _ := windows.GetProcAddress(handle, symbol)
		return address
	}, func() error { return windows.FreeLibrary(handle) }, nil
}
