package torch

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/torch/internal/libtorch"
	"github.com/vkcuda/vkcuda/tensor/torch/internal/pt2"
)

// A Model is a loaded package. Its methods are safe for concurrent use, but each run ends the outputs of the one
// before, so goroutines that run a model at once should each load their own.
type Model struct {
	cuda      *cu.Context
	signature pt2.Signature

	// mu is held throughout Load, Run and Close, and guards the fields below. It comes before interop's locks.
	mu        sync.Mutex
	closed    bool
	disown    func()
	library   *libtorch.Library
	container *libtorch.Container
	// folder holds the model's kernels.
	folder string
	thread thread
	// placeholder lends its address to outputs with no elements, to which libtorch gives none.
	placeholder *cu.Memory
	// lastRun is reached when the latest run, which was queued on lastStream, is over.
	lastRun    *cu.Event
	lastStream *cu.Stream
	latest     *results
}

// An Input describes the tensors that a model takes in one position.
type Input struct {
	Type tensor.Type
	// Min and Max have the least and the greatest size of each dimension. They differ where the size is dynamic, and
	// Max is math.MaxInt where it has no limit.
	Min, Max []int
	// Strides has the stride of each dimension in elements, or -1 where that depends on a dynamic size. Such an input
	// has no gaps, and its other strides show whether it is contiguous or has its channels last.
	Strides []int
}

// Inputs describes what Run takes, in order. Tuples, lists and dicts among the module's arguments are flattened.
func (m *Model) Inputs() []Input {
	inputs := make([]Input, len(m.signature.Inputs))
	for i, described := range m.signature.Inputs {
		input := Input{Type: described.Type}
		for _, dim := range described.Dims {
			input.Min = append(input.Min, dim.Min)
			input.Max = append(input.Max, dim.Max)
			input.Strides = append(input.Strides, dim.Stride)
		}
		inputs[i] = input
	}
	return inputs
}

// Close waits for the model's runs, and frees the weights and the outputs. libtorch keeps the memory of outputs and
// intermediate results for later runs on the same stream. Closing the device closes the model.
func (m *Model) Close() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil
	}
	m.closed = true
	defer m.disown()
	if m.placeholder != nil {
		err = m.placeholder.Close()
	}
	if m.container != nil {
		err = errors.Join(err, m.release(m.latest), m.closeContainer())
	}
	if m.lastRun != nil {
		err = errors.Join(err, m.lastRun.Close())
	}
	m.thread.stop()
	return errors.Join(err, os.RemoveAll(m.folder))
}

func (m *Model) closeContainer() error {
	switch err := m.lastRun.Wait(context.Background()); {
	case errors.Is(err, errs.ErrKernelFault):
		// The context is lost. Freeing the weights would throw from a C++ destructor, which ends the process.
		return nil
	case err != nil:
		return err
	}
	return m.cuda.Do(m.container.Close)
}
