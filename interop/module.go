package interop

import (
	"errors"
	"fmt"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
)

// moduleCache keeps one module for each PTX text that has a kernel loaded.
type moduleCache struct {
	// mu guards loaded and each module's count of users. It is never held during a driver call.
	mu     sync.Mutex
	loaded map[string]*module
}

// A module is one PTX text as each route has compiled it.
type module struct {
	ptx   string
	users int

	// mu is held while the driver compiles the module, which can take seconds.
	mu   sync.Mutex
	cuda *cu.Module
	// inQueue is nil until the queue route needs it.
	inQueue *nvx.Module
}

// acquire returns the module of a PTX text, compiled for CUDA. The caller must release it.
func (c *moduleCache) acquire(cuda *cu.Context, ptx []byte) (*module, error) {
	c.mu.Lock()
	m := c.loaded[string(ptx)]
	if m == nil {
		if c.loaded == nil {
			c.loaded = map[string]*module{}
		}
		m = &module{ptx: string(ptx)}
		c.loaded[m.ptx] = m
	}
	m.users++
	c.mu.Unlock()
	if err := m.compileForCUDA(cuda, ptx); err != nil {
		return nil, errors.Join(fmt.Errorf("interop: loading PTX: %w", err), c.release(m))
	}
	return m, nil
}

func (m *module) compileForCUDA(cuda *cu.Context, ptx []byte) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cuda == nil {
		m.cuda, err = cuda.LoadModule(ptx)
	}
	return err
}

// queueFunction returns a kernel's VkCuFunctionNVX, and compiles the module for the queue route if need be.
func (m *module) queueFunction(d *Device, name string) (_ uintptr, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.inQueue == nil {
		m.inQueue, err = d.loadInQueue(m.ptx)
		if err != nil {
			return 0, err
		}
	}
	return m.inQueue.Function(name)
}

// release unloads the module once it has no more users.
func (c *moduleCache) release(m *module) error {
	c.mu.Lock()
	m.users--
	unused := m.users == 0
	if unused {
		delete(c.loaded, m.ptx)
	}
	c.mu.Unlock()
	if !unused || m.cuda == nil {
		return nil
	}
	if m.inQueue != nil {
		m.inQueue.Close()
	}
	return m.cuda.Close()
}
