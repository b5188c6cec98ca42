package torch

import (
	"cmp"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/torch/internal/libtorch"
)

// results keeps the outputs of one run alive.
type results struct {
	handles  []libtorch.Handle
	released atomic.Bool
}

// release ends the outputs of a run, if there was one.
func (m *Model) release(r *results) error {
	if r == nil {
		return nil
	}
	r.released.Store(true)
	return m.library.Release(r.handles)
}

// An allocation is the tensor.Memory of an output.
type allocation struct {
	owner *results
	start cu.DevicePtr
	size  int
}

func (a allocation) Size() int { return a.size }

func (a allocation) Ptr() cu.DevicePtr {
	if a.owner.released.Load() {
		return 0
	}
	return a.start
}

// output returns a view of one of the latest run's outputs.
func (m *Model) output(index int, stream *cu.Stream, inputs []tensor.Tensor) (tensor.Tensor, error) {
	handle := m.latest.handles[index]
	if handle == 0 {
		return tensor.Tensor{}, nil
	}
	view, err := m.library.View(handle)
	if err != nil {
		return tensor.Tensor{}, err
	}
	if slices.ContainsFunc(inputs, func(input tensor.Tensor) bool { return input.Pointer().Ptr() == view.Start }) {
		// The output is a view of an input, whose memory may be freed or handed to Vulkan while the output lasts.
		m.latest.handles[index], err = m.library.Clone(handle, stream, m.cuda.Device().Ordinal)
		if err := errors.Join(err, m.library.Release([]libtorch.Handle{handle})); err != nil {
			return tensor.Tensor{}, err
		}
		return m.output(index, stream, nil)
	}
	start := cmp.Or(view.Start, m.placeholder.Ptr())
	return tensor.OverMemory(allocation{owner: m.latest, start: start, size: view.Size}, view.Desc)
}
