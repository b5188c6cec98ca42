//go:build linux

package torch_test

import (
	"context"
	"encoding/binary"
	"os"
	"slices"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/torch"
)

// A rig has a device, and a hand-over of one buffer that holds the inputs.
type rig struct {
	tb       testing.TB
	ctx      context.Context
	dev      *interop.Device
	buffer   *interop.Buffer
	handover *interop.Handover
	// spy is nil on a real GPU.
	spy *intercept.Spy
}

func newRig(tb testing.TB, size int) rig {
	tb.Helper()
	r := rig{tb: tb, ctx: tb.Context()}
	if Real() {
		Use(tb)
	} else {
		r.spy = Spy(tb)
	}
	r.dev = Must(interop.Open(interop.Options{}))(tb)
	tb.Cleanup(func() { OK(tb, r.dev.Close()) })
	r.buffer = Must(r.dev.NewBuffer(r.ctx, interop.BufferDesc{Size: size}))(tb)
	OK(tb, r.buffer.Write(r.ctx, 0, make([]byte, size)))
	r.handover = Must(r.dev.NewHandover(r.ctx, r.buffer))(tb)
	return r
}

func (r rig) load(path string) *torch.Model {
	r.tb.Helper()
	return Must(torch.Load(r.dev, path, torch.Options{}))(r.tb)
}

func (r rig) view(offset int, elementType tensor.Type, shape ...int) tensor.Tensor {
	r.tb.Helper()
	return Must(tensor.OverBuffer(r.buffer, tensor.Desc{Type: elementType, Shape: shape, Offset: offset}))(r.tb)
}

// mixedSize is the size of a buffer for the inputs of the model "mixed".
const mixedSize = 8192

func (r rig) mixedInputs(rows int) []tensor.Tensor {
	return []tensor.Tensor{r.view(0, tensor.Float32, rows, 4), r.view(mixedSize/2, tensor.Int32, rows, 8)}
}

// write fills the start of the buffer from a slice of numbers.
func (r rig) write(values any) {
	r.tb.Helper()
	OK(r.tb, r.buffer.Write(r.ctx, 0, Must(binary.Append(nil, binary.NativeEndian, values))(r.tb)))
}

// run runs a model in a turn of its own.
func (r rig) run(model *torch.Model, inputs ...tensor.Tensor) (outputs []tensor.Tensor, err error) {
	err = interop.WithCUDA(r.ctx, r.handover, func(turn interop.CUDATurn) (err error) {
		outputs, err = model.Run(turn, inputs...)
		return err
	})
	return outputs, err
}

func read[T any](r rig, t tensor.Tensor) []T {
	r.tb.Helper()
	values := make([]T, t.Len())
	OK(r.tb, interop.WithCUDA(r.ctx, r.handover, func(turn interop.CUDATurn) error {
		return t.Read(r.ctx, turn, values)
	}))
	return values
}

func expect[T comparable](r rig, t tensor.Tensor, name string, want ...T) {
	r.tb.Helper()
	if got := read[T](r, t); t.String() != name || !slices.Equal(got, want) {
		r.tb.Errorf("got %v with %v; want %s with %v", t, got, name, want)
	}
}

// watchTemporaryFiles fails the test if it leaves any behind. Call it before making a device.
func watchTemporaryFiles(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	t.Cleanup(func() {
		if left := Must(os.ReadDir(folder))(t); len(left) > 0 {
			t.Errorf("temporary files are left: %v", left)
		}
	})
}
