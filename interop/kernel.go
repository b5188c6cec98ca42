package interop

import (
	"errors"
	"sync/atomic"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/internal/base/life"
)

// A Kernel is a CUDA kernel that a turn can launch, on either route.
type Kernel struct {
	dev    *Device
	life   *life.Node
	cuda   *cu.Kernel
	params []kernelarg.Param
	module *module
	// inQueue is the VkCuFunctionNVX, or 0 until the queue route has needed it.
	inQueue atomic.Uintptr
}

// LoadKernel compiles the kernel called name from PTX; an error carries the compiler's log.
// Kernels from the same PTX share one module, and so their __device__ variables, of which each
// route has its own.
func (d *Device) LoadKernel(ptx []byte, name string) (*Kernel, error) {
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	m, err := d.modules.acquire(d.cuda, ptx)
	if err != nil {
		return nil, d.observe(err)
	}
	release := func() error { return d.modules.release(m) }
	k := &Kernel{dev: d, module: m}
	if k.cuda, err = m.cuda.Kernel(name); err != nil {
		return nil, errors.Join(err, release())
	}
	list, isPTX := kernelarg.Entries(ptx)[name]
	if !isPTX {
		err := errs.Invalid("interop: LoadKernel takes PTX; launch a cubin's kernels with package cu in CUDATurn.Do")
		return nil, errors.Join(err, release())
	}
	if k.params, err = kernelarg.Parse(list); err != nil {
		return nil, errors.Join(err, release())
	}
	k.life = life.New(d.life, "kernel "+name, release)
	return k, nil
}

// queueFunction compiles the kernel for the queue route on first use. The kernel must have been entered.
func (k *Kernel) queueFunction() (uintptr, error) {
	if function := k.inQueue.Load(); function != 0 {
		return function, nil
	}
	function, err := k.module.queueFunction(k.dev, k.cuda.Name())
	k.inQueue.Store(function)
	return function, err
}

// Close waits for the kernel's launches and unloads it. If a launch on the queue route has not been
// submitted yet, Close returns at once, and the kernel is unloaded after that launch.
func (k *Kernel) Close() error { return k.life.Close() }
