package interop

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
)

// A Kernel is a CUDA kernel that a turn can launch, on either route.
type Kernel struct {
	dev     *Device
	life    *life.Node
	cuda    *cu.Kernel
	params  []kernelarg.Param
	module  *module
	inQueue atomic.Uintptr // its VkCuFunctionNVX, once the queue route has needed it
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
		return nil, errors.Join(errs.Invalid("interop: LoadKernel takes PTX; launch a cubin's kernels with package cu in CUDATurn.Do"), release())
	}
	if k.params, err = kernelarg.Parse(list); err != nil {
		return nil, errors.Join(err, release())
	}
	k.life = life.New(d.life, "kernel "+name, release)
	return k, nil
}

// function compiles the kernel for the queue route on first use. The kernel must have been entered.
func (k *Kernel) function() (_ uintptr, err error) {
	if function := k.inQueue.Load(); function != 0 {
		return function, nil
	}
	k.dev.modules.mu.Lock()
	defer k.dev.modules.mu.Unlock()
	m := k.module
	if m.inQueue == nil {
		if m.inQueue, err = k.dev.queueRoute.LoadModule(m.ptx); err != nil {
			return 0, err
		}
	}
	function, err := m.inQueue.Function(k.cuda.Name())
	k.inQueue.Store(function)
	return function, err
}

// Close waits for the kernel's launches and unloads it. With a launch on the queue route that is not
// yet submitted, it returns at once and the unloading follows that launch.
func (k *Kernel) Close() error { return k.life.Close() }

// moduleCache keeps one module for each PTX text that has a kernel loaded.
type moduleCache struct {
	mu     sync.Mutex
	loaded map[string]*module
}

type module struct {
	ptx     string
	cuda    *cu.Module
	inQueue *nvx.Module // or nil
	kernels int
}

func (c *moduleCache) acquire(cuda *cu.Context, ptx []byte) (*module, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.loaded[string(ptx)]
	if m == nil {
		loaded, err := cuda.LoadModule(ptx)
		if err != nil {
			return nil, fmt.Errorf("interop: loading PTX: %w", err)
		}
		m = &module{ptx: string(ptx), cuda: loaded}
		c.loaded[m.ptx] = m
	}
	m.kernels++
	return m, nil
}

func (c *moduleCache) release(m *module) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if m.kernels--; m.kernels > 0 {
		return nil
	}
	delete(c.loaded, m.ptx)
	if m.inQueue != nil {
		m.inQueue.Close()
	}
	return m.cuda.Close()
}
