package torch

import (
	"errors"
	"fmt"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/torch/internal/libtorch"
)

var innerInterop = inner.Take((*interop.Device)(nil))

// Run queues the model's work on the turn's stream, so it needs the stream route. It first checks the inputs against
// [Model.Inputs]. Each must also start at a multiple of 16 bytes, and the turn must hold those in shared buffers. The
// model may write to an input.
//
// The outputs lie in libtorch's memory, and are for later work on the same stream. They last until the next Run returns
// or the model is closed, and their Err then matches interop.ErrClosed. Work that was queued by then still sees their
// values. An output that was None in Python is the zero Tensor.
//
// Runs happen on the GPU in the order of the calls, even on different streams. Run waits for the GPU only where the
// model itself does, as for a size that depends on the data. If the model fails, some of its work may have been queued.
func (m *Model) Run(turn interop.CUDATurn, inputs ...tensor.Tensor) (outputs []tensor.Tensor, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, fmt.Errorf("torch: the model is %w", errs.ErrClosed)
	}
	// The earlier outputs outlast the run, as they may be among its inputs.
	earlier := m.latest
	m.latest = &results{handles: make([]libtorch.Handle, m.container.Outputs)}
	m.thread.do(func() {
		outputs, err = m.checkAndQueue(turn, inputs)
		err = errors.Join(err, m.release(earlier))
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("torch: %w", err), m.release(m.latest))
	}
	return outputs, nil
}

func (m *Model) checkAndQueue(turn interop.CUDATurn, inputs []tensor.Tensor) (outputs []tensor.Tensor, err error) {
	if err := m.signature.Check(inputs); err != nil {
		return nil, err
	}
	pointers := make([]interop.Pointer, len(inputs))
	for i, input := range inputs {
		pointers[i] = input.Pointer()
	}
	err = innerInterop.DoWith(turn, pointers, func(stream *cu.Stream) (err error) {
		// A run may change the model's own buffers. The wait also refuses a stream of another context.
		if stream != m.lastStream {
			if err := stream.WaitEvent(m.lastRun); err != nil {
				return err
			}
			m.lastStream = stream
		}
		outputs, err = m.queue(stream, inputs)
		return errors.Join(err, stream.Record(m.lastRun))
	})
	return outputs, err
}

func (m *Model) queue(stream *cu.Stream, inputs []tensor.Tensor) (outputs []tensor.Tensor, err error) {
	borrowed := make([]libtorch.Handle, len(inputs))
	defer func() { err = errors.Join(err, m.library.Release(borrowed)) }()
	for i, input := range inputs {
		borrowed[i], err = m.library.Borrow(input, m.signature.Inputs[i].Strides(input), m.cuda.Device().Ordinal)
		if err != nil {
			return nil, fmt.Errorf("input %d: %w", i, err)
		}
	}
	if err := m.container.Run(borrowed, m.latest.handles, stream); err != nil {
		return nil, fmt.Errorf("running the model: %w", err)
	}
	outputs = make([]tensor.Tensor, len(m.latest.handles))
	for i := range outputs {
		if outputs[i], err = m.output(i, stream, inputs); err != nil {
			return nil, fmt.Errorf("output %d: %w", i, err)
		}
	}
	return outputs, nil
}
