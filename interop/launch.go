package interop

import (
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/internal/base/life"
)

// A launch is a kernel with its arguments checked and packed for one route. It keeps the kernel and the
// arguments alive until done is called. Launches are pooled, so that a frame allocates nothing.
type launch struct {
	turn   turn
	binder binder
	kernel *Kernel
	grid   cu.Grid
	packer *kernelarg.Packer
	// standalone lists the arguments that are in no hand-over.
	standalone []*resource
}

var launches = sync.Pool{New: func() any { return new(launch) }}

// prepareLaunch checks and packs a launch in the turn. Closing the kernel or an argument will wait for work.
func (t turn) prepareLaunch(b binder, work *life.Node, k *Kernel, grid cu.Grid, args []any) (*launch, error) {
	if k == nil || k.dev != t.slot.ex.dev {
		return nil, errs.Invalid("interop: the kernel is nil or belongs to another device")
	}
	if err := kernelarg.CheckCount(k.cuda.Name(), k.params, len(args)); err != nil {
		return nil, err
	}
	l := launches.Get().(*launch)
	*l = launch{t, b, k, grid, kernelarg.Start(k.params, work), l.standalone}
	if err := l.packAll(args); err != nil {
		l.done()
		return nil, err
	}
	return l, nil
}

// done ends the use of the launch, once it has been queued or refused.
func (l *launch) done() {
	for _, r := range l.standalone {
		r.endUse()
	}
	l.packer.Done()
	*l = launch{standalone: emptied(l.standalone)}
	launches.Put(l)
}

func (l *launch) packAll(args []any) error {
	if err := l.packer.Hold(l.kernel.life); err != nil {
		return err
	}
	for i, arg := range args {
		if err := l.pack(l.kernel.params[i], arg); err != nil {
			return kernelarg.Refuse(l.kernel.cuda.Name(), i, err)
		}
	}
	return nil
}

// pack copies fields out of arg, and never keeps or passes on a pointer that arg holds directly. That
// lets the arguments of a launch stay on the caller's stack.
func (l *launch) pack(param kernelarg.Param, arg any) (err error) {
	var handle uint64
	switch arg := arg.(type) {
	case Surface:
		handle, err = l.bindSurface(arg)
	case *Texture:
		if arg == nil {
			return errNilArgument
		}
		handle, err = l.bindTexture(*arg)
	case *Buffer:
		handle, err = l.bindPointer(arg.At(0))
	case Pointer:
		handle, err = l.bindPointer(arg)
	case *Image:
		return errors.New("a kernel cannot take an image; pass its Surface or a Texture")
	case *cu.Memory, *cu.Surface, *cu.Texture:
		return errors.New("pass the Ptr or Handle of an object from package cu, on the stream route, " +
			"and keep it open until the turn has finished")
	default:
		if holdsDevicePtr(reflect.TypeOf(arg)) {
			if err := l.binder.checkDevicePtr(); err != nil {
				return err
			}
		}
		return l.packer.Value(param, arg)
	}
	if err != nil {
		return err
	}
	return l.packer.Handle(param, handle)
}

func (l *launch) bindSurface(s Surface) (uint64, error) {
	if err := s.check(); err != nil {
		return 0, err
	}
	if err := l.use(s.image.resource); err != nil {
		return 0, err
	}
	return l.binder.surface(s)
}

func (l *launch) bindTexture(t Texture) (uint64, error) {
	if err := l.packer.Hold(t.life); err != nil {
		return 0, err
	}
	if err := l.use(t.source); err != nil {
		return 0, err
	}
	return l.binder.texture(t)
}

func (l *launch) bindPointer(p Pointer) (uint64, error) {
	if p.source == nil {
		return 0, errNilArgument
	}
	if err := errs.Range("the offset into the buffer", p.offset, 0, p.size); err != nil {
		return 0, err
	}
	if err := l.use(p.source); err != nil {
		return 0, err
	}
	return l.binder.address(p)
}

// use keeps a resource alive for the launch, if the turn may use it.
func (l *launch) use(r *resource) error {
	if r.dev != l.kernel.dev {
		return fmt.Errorf("%s belongs to another device", r.name)
	}
	if err := l.packer.Hold(r.life); err != nil {
		return err
	}
	standalone, err := r.beginUse(l.turn)
	if standalone {
		l.standalone = append(l.standalone, r)
	}
	return err
}

// typesWithDevicePtr remembers the answer for each struct type, because listing fields allocates.
var typesWithDevicePtr sync.Map

func holdsDevicePtr(typ reflect.Type) bool {
	switch {
	case typ == nil:
		return false
	case typ.Kind() == reflect.Array:
		return holdsDevicePtr(typ.Elem())
	case typ.Kind() != reflect.Struct:
		return typ == reflect.TypeFor[cu.DevicePtr]()
	}
	if known, ok := typesWithDevicePtr.Load(typ); ok {
		return known.(bool)
	}
	holds := false
	for i := range typ.NumField() {
		holds = holds || holdsDevicePtr(typ.Field(i).Type)
	}
	typesWithDevicePtr.Store(typ, holds)
	return holds
}
