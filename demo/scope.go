package main

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/vk"
)

// A scope owns Vulkan objects and destroys them in reverse order. After the first failure it
// makes nothing more, so a run of calls needs one check at its end.
type scope struct {
	err      error
	cleanups []func() error
}

func (s *scope) onClose(cleanup func()) {
	s.cleanups = append(s.cleanups, func() error {
		cleanup()
		return nil
	})
}

func (s *scope) Close() (err error) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	*s = scope{}
	return err
}

// own ties what construct makes to the scope.
func own[Desc any, T io.Closer](s *scope, construct func(Desc) (T, error), desc Desc) (made T) {
	if s.err != nil {
		return made
	}
	made, s.err = construct(desc)
	if s.err == nil {
		s.cleanups = append(s.cleanups, made.Close)
	}
	return made
}

// A freer is one of vulkan-go's structs, whose copy in C memory must be freed.
type freer interface{ Free() }

// create makes an object with a pair of vulkan-go's functions, and ties the object to the scope.
func create[Info freer, Handle any](
	s *scope, d *device, info Info,
	construct func(vulkan.Device, Info, *vulkan.AllocationCallbacks, *Handle) vulkan.Result,
	destroy func(vulkan.Device, Handle, *vulkan.AllocationCallbacks),
) (handle Handle) {
	if s.err != nil {
		return handle
	}
	defer info.Free()
	result := construct(d.handle, info, nil, &handle)
	s.err = check(fmt.Sprintf("creating from %T", info), result)
	if s.err == nil {
		s.onClose(func() { destroy(d.handle, handle, nil) })
	}
	return handle
}

func check(what string, result vulkan.Result) error {
	if result != vulkan.Success {
		return fmt.Errorf("%s: %w", what, vk.Result(result))
	}
	return nil
}

// pauseGC guards a vulkan-go call that takes a slice of structs, whose copy in C memory a
// finalizer could otherwise free in mid-call.
func pauseGC() (resume func()) {
	percent := debug.SetGCPercent(-1)
	return func() { debug.SetGCPercent(percent) }
}

func cStrings(names ...string) (terminated []string) {
	for _, name := range names {
		terminated = append(terminated, name+"\x00")
	}
	return terminated
}
