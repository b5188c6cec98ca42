package pt2

import (
	"fmt"
	"slices"
)

// infer works out what the source leaves unsaid: which dimensions share a size, and the strides that vary.
func infer(inputs []Input, variables []place) error {
	for i := range inputs {
		for d := range inputs[i].Dims {
			if dim := &inputs[i].Dims[d]; dim.dynamic() && dim.multiple == 0 {
				if dim.sameAs = dim.twin(inputs, variables); dim.sameAs == nil {
					return fmt.Errorf("it does not say how %v depends on the other sizes; "+
						"give each torch.export.Dim a max of its own, and use it in the same way throughout",
						place{i, d})
				}
			}
		}
		if !inputs[i].findOrder() {
			return fmt.Errorf("input %d has a dynamic size, and is neither contiguous nor channels-last", i)
		}
	}
	// PyTorch records a least size of 0, 1 or 2 as 2, and its own programs then take any of them.
	for _, input := range inputs {
		for d := range input.Dims {
			if dim := &input.Dims[d]; dim.dynamic() && dim.Min <= 2 {
				dim.Min = 1
			}
		}
	}
	return nil
}

// twin returns the dimension that d must equal, or nil if there is any doubt. The model reads no variable from d, so
// its size is a*v + b for one of the variables v, and only the ranges can tell which.
func (d Dim) twin(inputs []Input, variables []place) (twin *place) {
	for _, at := range variables {
		other := inputs[at.input].Dims[at.dim]
		steps := max((other.Max-other.Min)/other.multiple, 1)
		switch {
		case (d.Max == Unbounded) != (other.Max == Unbounded), d.Max != Unbounded && (d.Max-d.Min)%steps != 0:
			// No a and b turn that variable's range into d's.
		case twin != nil || d.Min != other.Min || d.Max != other.Max:
			return nil
		default:
			twin = &at
		}
	}
	return twin
}

// findOrder chooses the order of the dimensions that explains the constant strides, if any stride varies. It reports
// whether all strides can now be known.
func (in *Input) findOrder() bool {
	if !slices.ContainsFunc(in.Dims, func(d Dim) bool { return d.Stride == Varying }) {
		return true
	}
	for i := range slices.Backward(in.Dims) {
		in.order = append(in.order, i)
	}
	if in.orderExplainsStrides() {
		return true
	}
	if len(in.Dims) < 4 {
		return false
	}
	const channels = 1
	in.order = append([]int{channels}, slices.DeleteFunc(in.order, func(i int) bool { return i == channels })...)
	return in.orderExplainsStrides()
}

func (in *Input) orderExplainsStrides() bool {
	stride := 1
	for _, i := range in.order {
		dim := in.Dims[i]
		if dim.Max > 1 && dim.Stride != stride {
			return false
		}
		if dim.dynamic() || stride == Varying {
			stride = Varying
		} else {
			stride *= dim.Min
		}
	}
	return true
}
