package interop

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/internal/base/life"
)

// Launch queues a kernel in the turn. It allocates nothing, once the queue route has seen the kernel
// and its arguments.
//
// An argument is a [Surface], a *[Texture], a *[Buffer], a [Pointer], a cu.DevicePtr, or a
// number, bool, struct or array without Go pointers. Each must match its parameter in size, and
// in being an integer or a float: pass int32(n) for a C int and float32(x) for a float.
// A resource must be in this turn's hand-over, or in none. See [RouteQueue] for what that refuses.
func (t CUDATurn) Launch(k *Kernel, grid cu.Grid, args ...any) error {
	if t.stream == nil {
		return t.during(func() error { return t.addLaunch(k, grid, args) })
	}
	return t.withArguments(k, RouteStream, t.stream.life, args, func(packer *kernelarg.Packer) error {
		return t.during(func() error { return innerCU.LaunchPacked(t.stream.cuda, k.cuda, grid, packer.Bytes) })
	})
}

// withArguments checks and packs a launch's arguments, and keeps them alive during use.
func (t turn) withArguments(k *Kernel, route Route, queue *life.Node, args []any, use func(*kernelarg.Packer) error) error {
	if k == nil || k.dev != t.slot.ex.dev {
		return errs.Invalid("interop: the kernel is nil or belongs to another device")
	}
	if err := kernelarg.CheckCount(k.cuda.Name(), k.params, len(args)); err != nil {
		return err
	}
	k.dev.launching.RLock()
	defer k.dev.launching.RUnlock()
	packer := kernelarg.Start(k.params, queue)
	defer packer.Done()
	if err := packer.Hold(k.life); err != nil {
		return err
	}
	for i, arg := range args {
		if err := t.pack(packer, route, k.params[i], arg); err != nil {
			return kernelarg.Refuse(k.cuda.Name(), i, err)
		}
	}
	return use(packer)
}

// pack copies fields out of arg and keeps no pointer that it holds directly, so that the
// arguments of a launch can stay on the caller's stack.
func (t turn) pack(packer *kernelarg.Packer, route Route, param kernelarg.Param, arg any) (err error) {
	var (
		handle  uint64
		pointer Pointer
	)
	switch arg := arg.(type) {
	case Surface:
		if err := arg.check(); err != nil {
			return err
		}
		if err := t.hold(packer, route, arg.image.resource); err != nil {
			return err
		}
		handle, err = arg.on(route)
		return cmp.Or(err, packer.Handle(param, handle))
	case *Texture:
		if arg == nil {
			return errNilArgument
		}
		if err := cmp.Or(packer.Hold(arg.life), t.hold(packer, route, arg.source)); err != nil {
			return err
		}
		if handle = arg.cuda.Handle(); route == RouteQueue {
			handle, err = arg.queue.handle()
		}
		return cmp.Or(err, packer.Handle(param, handle))
	case *Buffer:
		pointer = arg.At(0)
	case Pointer:
		pointer = arg
	case *Image:
		return errors.New("a kernel cannot take an image; pass its Surface or a Texture")
	case *cu.Memory, *cu.Surface, *cu.Texture:
		return errors.New("pass the Ptr or Handle of an object from package cu, on the stream route, and keep it open until the turn has finished")
	default:
		if route == RouteQueue && holdsDevicePtr(reflect.TypeOf(arg)) {
			return errDevicePtr
		}
		return packer.Value(param, arg)
	}
	if pointer.source == nil {
		return errNilArgument
	}
	if err := cmp.Or(errs.Range("the offset into the buffer", pointer.offset, 0, pointer.size), t.hold(packer, route, pointer.source)); err != nil {
		return err
	}
	handle, err = pointer.on(route)
	return cmp.Or(err, packer.Handle(param, handle))
}

// hold keeps a resource alive for a launch, if it is this turn's to use.
func (t turn) hold(packer *kernelarg.Packer, route Route, r *resource) error {
	if r.dev != t.slot.ex.dev {
		return fmt.Errorf("%s belongs to another device", r.name)
	}
	if err := packer.Hold(r.life); err != nil {
		return err
	}
	switch s := r.currentSlot(); {
	case s != nil && s != t.slot:
		return fmt.Errorf("%s is in another hand-over or slot, or is being copied, so this turn does not hold it", r.name)
	case s == nil && route == RouteQueue:
		t.slot.pending.invite(r.self)
	}
	return nil
}
