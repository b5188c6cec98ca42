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

// arguments are those of a launch, or of a run of a recording, checked and packed for one route. They keep what
// they refer to alive until done is called. They are pooled, so that a frame allocates nothing.
type arguments struct {
	dev    *Device
	binder binder
	// turn is the zero turn while a recording is being made.
	turn   turn
	packer *kernelarg.Packer
	// standalone lists the resources that are in no hand-over.
	standalone []*resource
	// While a recording is being made, resources lists all the resources, and inputs the open parameters.
	resources []*resource
	inputs    []inputUse
}

var argumentPool = sync.Pool{New: func() any { return new(arguments) }}

// newArguments returns empty arguments for work in a turn. Closing what they refer to will wait for work.
func (t turn) newArguments(b binder, work *life.Node) *arguments {
	a := t.slot.ex.dev.newArguments(b, work)
	a.turn = t
	return a
}

func (d *Device) newArguments(b binder, work *life.Node) *arguments {
	a := argumentPool.Get().(*arguments)
	a.dev, a.binder, a.packer = d, b, kernelarg.Start(nil, work)
	return a
}

func (a *arguments) recording() bool { return a.turn.slot == nil }

// done ends the use of the arguments, once their work has been queued or refused.
func (a *arguments) done() {
	for _, r := range a.standalone {
		r.endUse()
	}
	a.packer.Done()
	*a = arguments{standalone: emptied(a.standalone)}
	argumentPool.Put(a)
}

// packLaunch checks a launch, and packs its arguments.
func (a *arguments) packLaunch(k *Kernel, grid cu.Grid, args []any) (launch, error) {
	if err := a.dev.checkKernel(k); err != nil {
		return launch{}, err
	}
	if err := kernelarg.CheckCount(k.name, k.params, len(args)); err != nil {
		return launch{}, err
	}
	if err := a.packer.Hold(k.life); err != nil {
		return launch{}, err
	}
	a.packer.Resize(kernelarg.Size(k.params))
	for i, arg := range args {
		var err error
		if input, isInput := arg.(Input); isInput {
			err = a.leaveOpen(inputUse{input, k.params[i], k.name, i})
		} else {
			err = a.pack(k.params[i], arg)
		}
		if err != nil {
			return launch{}, k.refuse(i, err)
		}
	}
	return a.binder.launch(k, grid)
}

func (a *arguments) packBuiltin(own builtinKernel, grid cu.Grid, args ...any) (launch, error) {
	k, err := a.dev.builtin(own)
	if err != nil {
		return launch{}, err
	}
	return a.packLaunch(k, grid, args)
}

func (a *arguments) leaveOpen(use inputUse) error {
	if !a.recording() {
		return errInputOutsideRecording
	}
	a.inputs = append(a.inputs, use)
	return errs.Range("the Input", int(use.input), 0, maxInputs-1)
}

var errInputOutsideRecording = errors.New("an Input stands for a value only in Recorder.Launch")

// pack copies fields out of arg, and never keeps or passes on a pointer that arg holds directly. That
// lets the arguments of a launch stay on the caller's stack.
func (a *arguments) pack(param kernelarg.Param, arg any) (err error) {
	var handle uint64
	switch arg := arg.(type) {
	case Surface:
		handle, err = a.bindSurface(arg)
	case *Texture:
		if arg == nil {
			return errNilArgument
		}
		handle, err = a.bindTexture(*arg)
	case *Buffer:
		handle, err = a.bindPointer(arg.At(0))
	case Pointer:
		handle, err = a.bindPointer(arg)
	case ownAddress:
		handle, err = arg.address, a.packer.Hold(arg.owner)
	case Input:
		return errInputOutsideRecording
	case *Image:
		return errors.New("a kernel cannot take an image; pass its Surface or a Texture")
	case *cu.Memory, *cu.Surface, *cu.Texture:
		return errors.New("pass the Ptr or Handle of an object from package cu, on the stream route, " +
			"and keep it open until the turn has finished")
	default:
		if err := a.packer.Value(param, arg); err != nil {
			return err
		}
		return a.useDevicePtrs(param, devicePtrOffsets(reflect.TypeOf(arg)))
	}
	if err != nil {
		return err
	}
	return a.packer.Handle(param, handle)
}

// An ownAddress is an argument that points to the library's own memory on the launch's route.
type ownAddress struct {
	owner   *life.Node
	address uint64
}

func (a *arguments) bindSurface(s Surface) (uint64, error) {
	if err := s.check(); err != nil {
		return 0, err
	}
	if err := a.use(s.image.resource); err != nil {
		return 0, err
	}
	return a.binder.surface(s)
}

func (a *arguments) bindTexture(t Texture) (uint64, error) {
	if err := a.packer.Hold(t.life); err != nil {
		return 0, err
	}
	if err := a.use(t.source); err != nil {
		return 0, err
	}
	return a.binder.texture(t)
}

func (a *arguments) bindPointer(p Pointer) (uint64, error) {
	if p.isNil() {
		return 0, kernelarg.ErrNil
	}
	if err := errs.Range("the offset into the buffer", p.offset, 0, p.size); err != nil {
		return 0, err
	}
	if p.source != nil {
		if err := a.use(p.source); err != nil {
			return 0, err
		}
	}
	return a.binder.address(p)
}

// use keeps a resource alive for the work, if the turn may use it. A recording leaves that check to each run.
func (a *arguments) use(r *resource) error {
	if r.dev != a.dev {
		return fmt.Errorf("%s belongs to another device", r.name)
	}
	if err := a.packer.Hold(r.life); err != nil {
		return err
	}
	if a.recording() {
		a.resources = append(a.resources, r)
		return nil
	}
	standalone, err := r.beginUse(a.turn)
	if standalone {
		a.standalone = append(a.standalone, r)
	}
	return err
}
