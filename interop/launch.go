package interop

import (
	"errors"
	"fmt"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/kernelarg"
)

// Launch queues a kernel in the turn. It allocates nothing.
//
// An argument is a [Surface], a *[Texture], a *[Buffer], a [Pointer], a cu.DevicePtr, or a
// number, bool, struct or array without Go pointers. Each must match its parameter in size, and
// in being an integer or a float: pass int32(n) for a C int and float32(x) for a float.
// A resource must be in this turn's hand-over, or in none.
func (t CUDATurn) Launch(k *Kernel, grid cu.Grid, args ...any) error {
	if t.slot == nil {
		return errNoTurn
	}
	if k == nil || k.dev != t.slot.ex.dev {
		return errs.Invalid("interop: the kernel is nil or belongs to another device")
	}
	if err := kernelarg.CheckCount(k.cuda.Name(), k.params, len(args)); err != nil {
		return err
	}
	k.dev.launching.RLock()
	defer k.dev.launching.RUnlock()
	packer := kernelarg.Start(k.params, t.stream.life)
	defer packer.Done()
	if err := packer.Hold(k.life); err != nil {
		return err
	}
	for i, arg := range args {
		if err := t.pack(packer, k.params[i], arg); err != nil {
			return kernelarg.Refuse(k.cuda.Name(), i, err)
		}
	}
	return t.during(func() error { return t.stream.cuda.LaunchPacked(k.cuda, grid, packer.Bytes) })
}

// pack copies fields out of arg and keeps no pointer that it holds directly, so that the
// arguments of a launch can stay on the caller's stack.
func (t CUDATurn) pack(packer *kernelarg.Packer, param kernelarg.Param, arg any) error {
	var (
		source *resource
		handle uint64
	)
	switch arg := arg.(type) {
	case Surface:
		if err := arg.check(); err != nil {
			return err
		}
		source, handle = arg.image.resource, arg.Handle()
	case *Texture:
		if arg == nil {
			return errNilArgument
		}
		if err := packer.Hold(arg.life); err != nil {
			return err
		}
		source, handle = arg.source, arg.cuda.Handle()
	case *Buffer:
		if arg == nil {
			return errNilArgument
		}
		source, handle = arg.resource, uint64(arg.start)
	case Pointer:
		if arg.source == nil {
			return errNilArgument
		}
		if err := errs.Range("the offset into the buffer", arg.offset, 0, arg.size); err != nil {
			return err
		}
		source, handle = arg.source, uint64(arg.start.Add(arg.offset))
	case *Image:
		return errors.New("a kernel cannot take an image; pass its Surface or a Texture")
	case *cu.Memory, *cu.Surface, *cu.Texture:
		return errors.New("pass the Ptr or Handle of an object from package cu, and keep it open until the turn has finished")
	default:
		return packer.Value(param, arg)
	}
	if source.dev != t.slot.ex.dev {
		return fmt.Errorf("%s belongs to another device", source.name)
	}
	if err := packer.Hold(source.life); err != nil {
		return err
	}
	if s := source.currentSlot(); s != nil && s != t.slot {
		return fmt.Errorf("%s is in another hand-over or slot, or is being copied, so this turn does not hold it", source.name)
	}
	return packer.Handle(param, handle)
}
