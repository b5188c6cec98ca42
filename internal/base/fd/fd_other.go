//go:build !linux

package fd

import "os"

// Give fails on this platform.
func Give(*os.File, func(fd int) error) error { return Supported() }

// Duplicate fails on this platform.
func Duplicate(*os.File) (*os.File, error) { return nil, Supported() }

// countSpare finds no shortage on this platform.
func countSpare(enough int) (spare, most int) { return enough, enough }

// Own wraps a descriptor that a driver has exported.
func Own(fd int, name string) *os.File { return os.NewFile(uintptr(fd), name) }
