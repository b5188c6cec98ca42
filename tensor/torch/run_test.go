//go:build linux

package torch_test

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/torch"
)

func newFakeModel(t *testing.T) (rig, *torch.Model) {
	t.Helper()
	r := newFakeRig(t)
	return r, r.load(r.fakePackage("mixed").saved(t))
}

func TestInputsAreDescribed(t *testing.T) {
	_, model := newFakeModel(t)
	want := []torch.Input{
		{Type: tensor.Float32, Min: []int{1, 4}, Max: []int{64, 4}, Strides: []int{4, 1}},
		{Type: tensor.Int32, Min: []int{1, 8}, Max: []int{64, 8}, Strides: []int{8, 1}},
	}
	if got := model.Inputs(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWrongInputsNeverReachTheModel(t *testing.T) {
	r, model := newFakeModel(t)
	x, result := r.view(0, tensor.Float32, 2, 4), r.view(64, tensor.Int32, 2, 8)
	for words, inputs := range map[string][]tensor.Tensor{
		"number of inputs is 1":                {x},
		"input 1: tensor: the tensor is the":   {x, {}},
		"has no index 9":                       {x.Index(9), result},
		"int32[2 8], but the model takes floa": {result, result},
		"takes 2 dimensions":                   {x.Reshape(8), result},
		"dimension 1 must be 4":                {x.Reshape(4, 2), result},
		"dimension 0 must be 1 to 64":          r.mixedInputs(65),
		"float32[0 4]":                         r.mixedInputs(0),
		"size of dimension 0 of input 0":       {x, result.Slice(0, 0, 1)},
		"the strides [4 1]":                    {x.Reshape(4, 2).Permute(1, 0), result},
		"multiple of 16, and is 4 bytes":       {r.view(4, tensor.Float32, 2, 4), result},
	} {
		Fails(t, Err(r.run(model, inputs...)), interop.ErrInvalid, words)
	}
	// The stride of a single row does not matter.
	Must(r.run(model, r.view(0, tensor.Float32, 1, 100).Slice(1, 0, 4), result.Slice(0, 0, 1)))(t)
}

func TestRunNeedsAnOpenTurnThatHoldsTheInputs(t *testing.T) {
	r, model := newFakeModel(t)
	inputs := r.mixedInputs(1)
	Fails(t, Err(model.Run(interop.CUDATurn{}, inputs...)), interop.ErrTurn)

	desc := interop.RingDesc{Buffers: []interop.BufferDesc{{Size: 16}}, Route: interop.RouteStream}
	turn := Must(Must(r.dev.NewRing(r.ctx, desc))(t).BeginCUDA(r.ctx))(t)
	Fails(t, Err(model.Run(turn, inputs...)), interop.ErrInvalid, "does not hold")
	turn.Abandon()

	desc.Route = interop.RouteQueue
	turn = Must(Must(r.dev.NewRing(r.ctx, desc))(t).BeginCUDA(r.ctx))(t)
	Fails(t, Err(model.Run(turn, inputs...)), interop.ErrNotSupported, "queue route")
	turn.Abandon()

	turn = Must(r.handover.BeginCUDA(r.ctx))(t)
	Must(model.Run(turn, inputs...))(t)
	OK(t, turn.Do(func(stream *cu.Stream) error {
		if stream.Handle() != fakeVariable(t, "fake_stream") {
			return errors.New("the model did not run on the turn's stream")
		}
		return nil
	}), turn.End())
	Fails(t, Err(model.Run(turn, inputs...)), interop.ErrTurn)
}

func TestOutputsLastUntilTheNextRunOrClose(t *testing.T) {
	r, model := newFakeModel(t)
	inputs := r.mixedInputs(5)
	outputs := Must(r.run(model, inputs...))(t)
	transposed, empty, none, ofInput := outputs[0], outputs[1], outputs[2], outputs[3]
	OK(t, transposed.Err(), empty.Err(), ofInput.Err())
	Fails(t, none.Err(), interop.ErrInvalid, "zero Tensor")
	if transposed.String() != "float32[8 5]" || transposed.Stride(1) != 8 || transposed.Pointer().Ptr() != 0x7000010 {
		t.Errorf("got %v with a stride of %d, at %#x", transposed, transposed.Stride(1), transposed.Pointer().Ptr())
	}
	if empty.String() != "float32[0 3]" || ofInput.Pointer().Ptr() != 0x7000004 {
		t.Errorf("got %v, and a view of the input at %#x", empty, ofInput.Pointer().Ptr())
	}

	later := Must(r.run(model, inputs...))(t)
	Fails(t, transposed.Index(0).Err(), interop.ErrClosed)
	Fails(t, empty.Err(), interop.ErrClosed)
	OK(t, later[0].Err(), model.Close(), model.Close())
	Fails(t, later[0].Err(), interop.ErrClosed)
	Fails(t, Err(r.run(model, inputs...)), interop.ErrClosed, "model")
}

func TestAModelCanRunAfterItHasFailed(t *testing.T) {
	r, model := newFakeModel(t)
	// testdata/fake.c gives these numbers of rows their meaning.
	for rows, words := range map[int]string{
		13: "running the model", 14: "standard error", 15: "output 0: it is not on the GPU", 16: "type 9",
	} {
		earlier := Must(r.run(model, r.mixedInputs(1)...))(t)
		Fails(t, Err(r.run(model, r.mixedInputs(rows)...)), nil, words)
		Fails(t, earlier[0].Err(), interop.ErrClosed)
		if alive := fakeVariable(t, "fake_alive"); alive != 1 {
			t.Errorf("with %d rows, %d objects are alive, and only the model should be", rows, alive)
		}
	}
}

func TestClosingTheDeviceEndsARunningModel(t *testing.T) {
	r, model := newFakeModel(t)
	inputs, path := r.mixedInputs(1), r.fakePackage("mixed").saved(t)
	running := make(chan struct{}, 1)
	wait := Start(t, func() error {
		defer close(running)
		for {
			if _, err := r.run(model, inputs...); err != nil {
				return err
			}
			select {
			case running <- struct{}{}:
			default:
			}
		}
	})
	<-running
	OK(t, r.dev.Close())
	Fails(t, wait(time.Minute), interop.ErrClosed)
	r.refuses(path, interop.ErrClosed)
}
