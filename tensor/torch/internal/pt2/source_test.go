//go:build linux

package pt2

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/tensor"
)

// sourceOf returns what PyTorch wrote for one of the models in plain.py, with some pairs of texts replaced.
func sourceOf(tb testing.TB, model string, replacements ...string) string {
	source := string(Must(os.ReadFile("../../testdata/sources/" + model + ".txt"))(tb))
	return strings.NewReplacer(replacements...).Replace(source)
}

// boundless is memory that holds any tensor, and that nothing reads.
type boundless struct{}

func (boundless) Ptr() cu.DevicePtr { return 1 << 20 }
func (boundless) Size() int         { return 1 << 40 }

func view(tb testing.TB, elementType tensor.Type, shape ...int) tensor.Tensor {
	return Must(tensor.OverMemory(boundless{}, tensor.Desc{Type: elementType, Shape: shape}))(tb)
}

func TestDynamicSizesAndStridesAreChecked(t *testing.T) {
	signature := Must(parseSignature(sourceOf(t, "sized")))(t)
	want := Signature{Inputs: []Input{
		{tensor.Float16, []Dim{
			{2, 2, Varying, 0, nil}, {3, 3, 1, 0, nil}, {64, 640, Varying, 32, nil}, {64, 960, 3, 32, nil},
		}, []int{1, 3, 2, 0}},
		{tensor.Float32, []Dim{{1, Unbounded, Varying, 1, nil}, {4, Unbounded, 1, 1, nil}}, []int{1, 0}},
		{Type: tensor.Float32},
	}}
	if !reflect.DeepEqual(signature, want) {
		t.Fatalf("got  %v\nwant %v", signature, want)
	}
	channelsLast := func(height, width int) tensor.Tensor {
		return view(t, tensor.Float16, 2, height, width, 3).Permute(0, 3, 1, 2)
	}
	check := func(picture, table tensor.Tensor) error {
		return signature.Check([]tensor.Tensor{picture, table, view(t, tensor.Float32)})
	}
	table := view(t, tensor.Float32, 100_000, 9)
	OK(t, check(channelsLast(64, 960), table), check(channelsLast(640, 96), table.Slice(0, 0, 1)))
	Fails(t, check(channelsLast(64, 100), table), errs.ErrInvalid, "dimension 3 must be a multiple of 32")
	Fails(t, check(channelsLast(32, 64), table), errs.ErrInvalid, "dimension 2 must be 64 to 640")
	Fails(t, check(view(t, tensor.Float16, 2, 3, 64, 96), table), errs.ErrInvalid, "strides [18432 1 288 3]")
	Fails(t, check(channelsLast(64, 64), table.Slice(1, 0, 8)), errs.ErrInvalid, "input 1", "strides [8 1]")
	Fails(t, check(channelsLast(64, 64), view(t, tensor.Float32, 5, 3)), errs.ErrInvalid, "4 or more")
}

func TestRangesTellSharedSizesApart(t *testing.T) {
	signature := Must(parseSignature(sourceOf(t, "tangled", "_size[1] > 100", "_size[1] > 101")))(t)
	wide, tall := view(t, tensor.Float32, 5, 7), view(t, tensor.Float32, 7, 5)
	OK(t, signature.Check([]tensor.Tensor{wide, wide}))
	Fails(t, signature.Check([]tensor.Tensor{wide, tall}), errs.ErrInvalid, "dimension 0 of input 0, which is 5")
	Fails(t, signature.Check([]tensor.Tensor{wide, view(t, tensor.Float32, 5, 6)}), errs.ErrInvalid, "dimension 1 of")
}

func TestWhatCannotBeCheckedIsRefused(t *testing.T) {
	for _, test := range []struct{ source, words string }{
		{"", "does not describe each"},
		{sourceOf(t, "mixed", "check_input_1", "other"), "does not describe each"},
		{sourceOf(t, "mixed", "check_input_1", "check_input_0"), "in place of input 1"},
		{sourceOf(t, "mixed", "inputs.clear", "other"), "does not read them"},
		{sourceOf(t, "mixed", "dtype_int32", "dtype_complex64"), "input 1 has the type complex64"},
		{sourceOf(t, "mixed", "device_type = 1", "device_type = 0"), "not a tensor on the GPU"},
		{sourceOf(t, "mixed", "_size[1]", "_size[99999999999999999999]"), "more than 8 dimensions"},
		{sourceOf(t, "mixed", "[0] < 2", "[0] ? 2"), "check_lowerbound"},
		{sourceOf(t, "mixed", "_size[0];", "_stride[0];"), "neither a size"},
		{sourceOf(t, "mixed", "_size[0];", "_size[5];"), "does not describe"},
		{sourceOf(t, "sized", "(1.0/32.0)*", "(-1) + "), "neither a size"},
		{sourceOf(t, "sized", "1 != arg1_1_stride[1]", "1 != arg1_1_stride[0]"), "neither contiguous"},
		{sourceOf(t, "tangled"), "a max of its own"},
		// The second input has twice as many rows as the first.
		{sourceOf(t, "mixed", "arg3_1_size[0] < 2", "arg3_1_size[0] < 4",
			"arg3_1_size[0] > 64", "arg3_1_size[0] > 128"),
			"dimension 0 of input 1 depends"},
		// A size from 2 to 100 could be 2 less than twice a size from 2 to 51.
		{sourceOf(t, "tangled", "_size[1] > 100", "_size[1] > 51"), "dimension 0 of input 1 depends"},
	} {
		Fails(t, Err(parseSignature(test.source)), errs.ErrNotSupported, test.words)
	}
}

func FuzzSource(f *testing.F) {
	for _, model := range []string{"mixed", "sized", "tangled"} {
		f.Add(sourceOf(f, model))
	}
	f.Fuzz(func(t *testing.T, source string) {
		signature, err := parseSignature(source)
		if err != nil {
			Fails(t, err, errs.ErrNotSupported)
			return
		}
		var least []tensor.Tensor
		for _, input := range signature.Inputs {
			desc := tensor.Desc{Type: input.Type}
			for _, dim := range input.Dims {
				desc.Shape = append(desc.Shape, min(dim.Min, 8))
			}
			least = append(least, view(t, desc.Type, desc.Shape...))
		}
		if err := signature.Check(least); err != nil {
			Fails(t, err, errs.ErrInvalid)
		}
	})
}
