package cu

import (
	"errors"
	"runtime"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// A Context is a CUDA context, and the parent of all that is made from it.
type Context struct {
	offer
	object
	device Device
	handle uintptr
	// streams stands for work that may be on any of the context's streams: its Idle waits for them all.
	streams *life.Node
}

var errUnlistedDevice = errs.Invalid("cu: the Device did not come from Devices")

// Open returns the device's primary context, which the CUDA runtime and its libraries share.
// Closing it leaves their objects alone.
func (d Device) Open() (*Context, error) {
	if d.api == nil {
		return nil, errUnlistedDevice
	}
	var handle uintptr
	if err := check(d.api.CuDevicePrimaryCtxRetain(&handle, d.handle)); err != nil {
		return nil, err
	}
	release := func() error { return unlessFaulted(check(d.api.CuDevicePrimaryCtxRelease(d.handle))) }
	return d.wrap(handle, release), nil
}

// NewContext makes a context that nothing else in the process shares.
func (d Device) NewContext() (*Context, error) {
	if d.api == nil {
		return nil, errUnlistedDevice
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var handle uintptr
	if err := check(d.api.CuCtxCreate(&handle, 0, d.handle)); err != nil {
		return nil, err
	}
	destroy := func() error { return unlessFaulted(check(d.api.CuCtxDestroy(handle))) }
	// Creating a context also makes it current.
	if err := check(d.api.CuCtxPopCurrent(nil)); err != nil {
		return nil, errors.Join(err, destroy())
	}
	return d.wrap(handle, destroy), nil
}

// BorrowContext wraps a CUcontext on this device that the caller owns and keeps alive.
// Closing the result closes what was made from it, but not the context.
func (d Device) BorrowContext(handle uintptr) (*Context, error) {
	if d.api == nil {
		return nil, errUnlistedDevice
	}
	if handle == 0 {
		return nil, errs.Invalid("cu: the context to borrow is null")
	}
	c := d.wrap(handle, nil)
	var device int32
	if err := c.bound(func(api *cuapi.Driver) error { return check(api.CuCtxGetDevice(&device)) }); err != nil {
		return nil, err
	}
	if device != d.handle {
		return nil, errs.Invalid("cu: the context to borrow is on another GPU than %s (device %d)", d.Name, d.Ordinal)
	}
	return c, nil
}

func (d Device) wrap(handle uintptr, release func() error) *Context {
	c := &Context{device: d, handle: handle, streams: life.New(nil, "cu: streams", nil)}
	c.object = object{c, life.New(nil, "cu: context", release)}
	return c
}

// Device returns the GPU that the context is on.
func (c *Context) Device() Device { return c.device }

// Handle returns the CUcontext.
func (c *Context) Handle() uintptr { return life.IfOpen(c.life, c.handle) }

// Do calls f with the thread locked and the context current, as other CUDA libraries need.
// f must not close the context.
func (c *Context) Do(f func() error) error {
	return c.do(func(*cuapi.Driver) error { return f() })
}

// MemoryInfo returns the GPU's free and total memory in bytes.
func (c *Context) MemoryInfo() (free, total int, err error) {
	var freeBytes, totalBytes uint64
	err = c.do(func(api *cuapi.Driver) error { return check(api.CuMemGetInfo(&freeBytes, &totalBytes)) })
	return int(freeBytes), int(totalBytes), err
}

// bound calls f with the context current. CUDA keeps that state for each thread.
func (c *Context) bound(f func(*cuapi.Driver) error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	api := c.device.api
	if err := check(api.CuCtxPushCurrent(c.handle)); err != nil {
		return err
	}
	defer api.CuCtxPopCurrent(nil)
	return f(api)
}
