package ffi

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A Resolver returns the address of a symbol, or 0 if there is none.
type Resolver func(symbol string) uintptr

// Open loads a shared library for the life of the process.
func Open(file string) (Resolver, error) {
	resolve, _, err := OpenForNow(file)
	return resolve, err
}

// A Library is a shared library that is loaded on first use and never unloaded.
type Library struct {
	// Files gives the library's file name on each operating system that has it.
	Files map[string]string
	// Find, in place of Files, lists the files to try on Linux.
	Find func() []string
	// Prepare, if it is not nil, is called once, with the file that was loaded and its symbols.
	Prepare func(file string, resolve Resolver)

	mu         sync.Mutex
	loaded     Resolver
	substitute func() (Resolver, error)
}

// Load returns the library's symbols.
func (l *Library) Load() (Resolver, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.substitute != nil {
		return l.substitute()
	}
	if l.loaded != nil {
		return l.loaded, nil
	}
	files := l.candidates()
	if files == nil || unsafe.Sizeof(uintptr(0)) != 8 {
		return nil, errs.New(errs.ErrNotSupported, "not supported on this platform; it works on 64-bit Linux")
	}
	var firstErr error
	for _, file := range files {
		resolve, err := Open(file)
		if err != nil {
			if firstErr == nil {
				firstErr = err
			}
			continue
		}
		if l.Prepare != nil {
			l.Prepare(file, resolve)
		}
		l.loaded = resolve
		return resolve, nil
	}
	return nil, firstErr
}

// candidates lists the files to try on this operating system, in order.
func (l *Library) candidates() []string {
	if file, ok := l.Files[runtime.GOOS]; ok {
		return []string{file}
	}
	if l.Find != nil && runtime.GOOS == "linux" {
		return l.Find()
	}
	return nil
}

// Substitute makes Load call load instead, until restore is called. It is for tests.
func (l *Library) Substitute(load func() (Resolver, error)) (restore func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	earlier := l.substitute
	l.substitute = load
	return func() { l.Substitute(earlier) }
}
