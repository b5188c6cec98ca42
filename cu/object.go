package cu

import (
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// object is what every driver object has: a context and a lifetime.
type object struct {
	ctx  *Context
	life *life.Node
}

var errNilObject = errs.Invalid("cu: the kernel, event, semaphore, memory or array is nil")

// Close waits for the work that uses the object, closes what was made from it, and releases it.
func (o object) Close() error { return o.life.Close() }

// do calls f with the object alive and its context current.
func (o object) do(f func(*cuapi.Driver) error) error {
	if err := o.life.Enter(); err != nil {
		return err
	}
	defer o.life.Leave()
	return o.ctx.bound(f)
}

// A constructor makes a driver object and stores its handle.
type constructor[H any] func(*cuapi.Driver, *H) error

// A destructor frees a handle.
type destructor[H any] func(*cuapi.Driver, H) ffi.Status

// newChild makes a handle with create and ties its lifetime to the parent's.
// destroy is nil for a handle that goes with its parent.
func newChild[H any](
	parent object, kind string, create constructor[H], destroy destructor[H],
) (child object, handle H, err error) {
	err = parent.do(func(api *cuapi.Driver) error {
		if err := create(api, &handle); err != nil {
			return err
		}
		var release func() error
		if destroy != nil {
			release = func() error {
				err := parent.ctx.bound(func(api *cuapi.Driver) error { return check(destroy(api, handle)) })
				return unlessFaulted(err)
			}
		}
		child = object{parent.ctx, life.New(parent.life, "cu: "+kind, release)}
		return nil
	})
	return child, handle, err
}

// sameContext refuses an object that belongs to another CUDA context.
func (o object) sameContext(other object) error {
	if other.ctx == nil || o.ctx.handle != other.ctx.handle {
		return errs.Invalid("cu: the objects belong to different contexts")
	}
	return nil
}
