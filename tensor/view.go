package tensor

import (
	"slices"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// refuse returns the tensor that stands for a mistake in making a view of t. The first mistake of a chain is kept.
func (t Tensor) refuse(format string, args ...any) Tensor {
	if t.elementType == 0 {
		return t
	}
	return Tensor{err: errs.Invalid("tensor: %v "+format, append([]any{t}, args...)...)}
}

// Index returns the view at an index of the first dimension, which has one dimension fewer.
func (t Tensor) Index(index int) Tensor {
	if index < 0 || index >= t.Size(0) {
		return t.refuse("has no index %d", index)
	}
	t = t.Slice(0, index, index+1)
	copy(t.shape[:], t.shape[1:])
	copy(t.strides[:], t.strides[1:])
	t.dims--
	return t
}

// Slice returns the view that keeps the indices of a dimension from start up to, but not including, end.
func (t Tensor) Slice(dim, start, end int) Tensor {
	if dim < 0 || dim >= t.dims || start < 0 || start > end || end > t.shape[dim] {
		return t.refuse("has no indices %d to %d in dimension %d", start, end, dim)
	}
	t.shape[dim] = end - start
	if t.Len() > 0 { // An empty view stays where it is, so that it cannot start past the memory's end.
		t.offset += start * t.strides[dim] * t.elementType.Bytes()
	}
	return t
}

// Permute returns the view whose dimension i is this tensor's dimension order[i]. No element moves.
func (t Tensor) Permute(order ...int) Tensor {
	permuted := t
	for dim := range max(t.dims, len(order)) {
		position := slices.Index(order, dim)
		if len(order) != t.dims || position < 0 {
			return t.refuse("cannot have its dimensions in the order %v", slices.Clone(order))
		}
		permuted.shape[position], permuted.strides[position] = t.shape[dim], t.strides[dim]
	}
	return permuted
}

// Reshape returns a view of a contiguous tensor in another shape, which has as many elements.
func (t Tensor) Reshape(shape ...int) Tensor {
	if !t.Contiguous() {
		return t.refuse("cannot be reshaped, as it is not contiguous")
	}
	reshaped := t
	reshaped.dims = copy(reshaped.shape[:], shape)
	if t.elementType == 0 || checkShape(shape) != nil || reshaped.Len() != t.Len() {
		return t.refuse("cannot have the shape %v", slices.Clone(shape))
	}
	reshaped.setDenseStrides()
	return reshaped
}
