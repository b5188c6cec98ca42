package pt2

import (
	"fmt"
	"math"
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/tensor"
)

const (
	// Unbounded is the Max of a dimension that has no greatest size.
	Unbounded = math.MaxInt
	// Varying is the Stride of a dimension whose stride depends on a dynamic size.
	Varying = -1
	// alignment is what Inductor's kernels assume of an input's address.
	alignment = 16
)

// A Signature says how to call a model.
type Signature struct {
	Inputs []Input
	// CallsLibraries is true if the model calls libtorch's operators, and so perhaps cuDNN or cuBLAS.
	CallsLibraries bool
}

// An Input describes the tensors that a model takes in one position.
type Input struct {
	Type tensor.Type
	Dims []Dim
	// order lists the dimensions from the innermost outwards. It is nil unless a stride is Varying.
	order []int
}

// A Dim describes one dimension of an input.
type Dim struct {
	Min, Max, Stride int
	// multiple divides every size. It is 0 unless the model reads a variable from this dimension.
	multiple int
	// sameAs is the dimension whose size this one must have, or nil.
	sameAs *place
}

// A place names a dimension of an input.
type place struct{ input, dim int }

func (p place) String() string { return fmt.Sprintf("dimension %d of input %d", p.dim, p.input) }

func (d Dim) dynamic() bool { return d.Min != d.Max }

// sizes puts the dimension's range into words.
func (d Dim) sizes() string {
	switch {
	case !d.dynamic():
		return fmt.Sprint(d.Min)
	case d.Max == Unbounded:
		return fmt.Sprintf("%d or more", d.Min)
	}
	return fmt.Sprintf("%d to %d", d.Min, d.Max)
}

// Check returns the reason why the model cannot take the tensors, or nil.
func (s Signature) Check(tensors []tensor.Tensor) error {
	if len(tensors) != len(s.Inputs) {
		return errs.Invalid("the number of inputs is %d, but the model takes %d", len(tensors), len(s.Inputs))
	}
	for i, t := range tensors {
		if err := t.Err(); err != nil {
			return fmt.Errorf("input %d: %w", i, err)
		}
	}
	for i, t := range tensors {
		if err := s.Inputs[i].check(t, tensors); err != nil {
			return errs.Invalid("input %d is %v, but %w", i, t, err)
		}
	}
	return nil
}

func (in Input) check(t tensor.Tensor, all []tensor.Tensor) error {
	if t.Type() != in.Type {
		return fmt.Errorf("the model takes %v", in.Type)
	}
	if t.Dims() != len(in.Dims) {
		return fmt.Errorf("the model takes %d dimensions", len(in.Dims))
	}
	for i, dim := range in.Dims {
		switch size, other := t.Size(i), dim.sameAs; {
		case size < dim.Min || size > dim.Max:
			return fmt.Errorf("the size of dimension %d must be %s", i, dim.sizes())
		case size%max(dim.multiple, 1) != 0:
			return fmt.Errorf("the size of dimension %d must be a multiple of %d", i, dim.multiple)
		case other != nil && size != all[other.input].Size(other.dim):
			return fmt.Errorf("dimension %d must have the size of %v, which is %d",
				i, *other, all[other.input].Size(other.dim))
		}
	}
	strides := in.Strides(t)
	for i := range in.Dims {
		if t.Size(i) > 1 && t.Stride(i) != strides[i] {
			return fmt.Errorf("its stride in dimension %d is %d, and the model was compiled for the strides %v",
				i, t.Stride(i), slices.Clone(strides[:t.Dims()]))
		}
	}
	if past := t.Pointer().Ptr() % alignment; past != 0 {
		return fmt.Errorf("its address must be a multiple of %d, and is %d bytes past one", alignment, int(past))
	}
	return nil
}

// Strides returns the strides that the model assumes of a tensor with this shape.
func (in Input) Strides(t tensor.Tensor) (strides [tensor.MaxDims]int) {
	for i, dim := range in.Dims {
		strides[i] = dim.Stride
	}
	stride := 1
	for _, i := range in.order {
		strides[i] = stride
		stride *= t.Size(i)
	}
	return strides
}
