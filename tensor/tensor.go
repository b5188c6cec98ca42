package tensor

import (
	"fmt"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/interop"
)

// MaxDims limits a tensor's number of dimensions.
const MaxDims = 8

// maxElements limits a tensor's elements and each of its strides. It is far above any GPU's memory, and low enough
// that no sum of offsets overflows.
const maxElements = 1 << 48

// Desc describes a tensor. Making the tensor copies the slices.
type Desc struct {
	Type Type
	// Shape has the size of each dimension, outermost first. A size may be 0, and no dimensions make a scalar.
	Shape []int
	// Strides has the distance between neighbours along each dimension, in elements. None may be negative. nil means
	// that the elements follow one another, with the last dimension changing fastest.
	Strides []int
	// Offset is the number of bytes before the first element. It is a multiple of an element's size.
	Offset int
}

// Memory is an allocation in the device's CUDA context. A *cu.Memory is one, and so can be another library's.
type Memory interface {
	// Ptr returns the address of the first byte, or 0 once the memory has been freed.
	Ptr() cu.DevicePtr
	// Size returns the length in bytes.
	Size() int
}

// A Tensor is a view of elements in the GPU's memory. It is a value that owns nothing, and every element of it lies
// within that memory.
//
// The methods that give another view can be chained, as they return no error. A mistake makes an empty tensor whose
// [Tensor.Err] says what was wrong, and whatever is given that tensor returns the same error.
type Tensor struct {
	offer
	// One of buffer and memory is set, unless the tensor is zero or has an error.
	buffer *interop.Buffer
	memory Memory
	err    error

	elementType Type
	// offset is in bytes, and strides are in elements.
	offset         int
	dims           int
	shape, strides [MaxDims]int
}

var innerInterop = inner.Take((*interop.Device)(nil))

// OverBuffer returns a view of a shared buffer, for both routes and for Vulkan.
func OverBuffer(buffer *interop.Buffer, desc Desc) (Tensor, error) {
	if buffer == nil {
		return Tensor{}, errs.Invalid("tensor: the buffer is nil")
	}
	return Tensor{buffer: buffer}.describe(desc, buffer.Desc().Size)
}

// OverMemory returns a view of CUDA's own memory, for the stream route. No turn holds such memory, so the work on it
// is in order only within one stream, or among the turns of one hand-over or one stage of a ring.
func OverMemory(memory Memory, desc Desc) (Tensor, error) {
	if own, isOwn := memory.(*cu.Memory); memory == nil || isOwn && own == nil {
		return Tensor{}, errs.Invalid("tensor: the memory is nil")
	}
	return Tensor{memory: memory}.describe(desc, memory.Size())
}

// describe gives a tensor its layout, if that fits into memory of the given size.
func (t Tensor) describe(desc Desc, size int) (Tensor, error) {
	if err := desc.check(size); err != nil {
		return Tensor{}, err
	}
	t.elementType, t.offset, t.dims = desc.Type, desc.Offset, len(desc.Shape)
	copy(t.shape[:], desc.Shape)
	if desc.Strides == nil {
		t.setDenseStrides()
	}
	copy(t.strides[:], desc.Strides)
	if t.span() > size-t.offset {
		return Tensor{}, errs.Invalid("tensor: %v needs %d bytes from offset %d, but its memory has %d",
			t, t.span(), t.offset, size)
	}
	if err := t.Err(); err != nil {
		return Tensor{}, err
	}
	return t, errs.Aligned("tensor: the address of the first element", int(t.Pointer().Ptr()), desc.Type.Bytes())
}

func (desc Desc) check(size int) error {
	if desc.Type.Bytes() == 0 {
		return errs.Invalid("tensor: Desc.Type is %d, which is none of the Type constants", int(desc.Type))
	}
	if err := errs.Range("tensor: Desc.Offset", desc.Offset, 0, size); err != nil {
		return err
	}
	if err := errs.Aligned("tensor: Desc.Offset", desc.Offset, desc.Type.Bytes()); err != nil {
		return err
	}
	if err := checkShape(desc.Shape); err != nil {
		return err
	}
	if desc.Strides != nil && len(desc.Strides) != len(desc.Shape) {
		return errs.Invalid("tensor: Desc has %d strides for %d dimensions", len(desc.Strides), len(desc.Shape))
	}
	for dim, stride := range desc.Strides {
		if err := errs.Range("tensor: a stride", stride, 0, maxElements/max(desc.Shape[dim], 1)); err != nil {
			return err
		}
	}
	return nil
}

func checkShape(shape []int) error {
	if err := errs.Range("tensor: the number of dimensions", len(shape), 0, MaxDims); err != nil {
		return err
	}
	elements := 1
	for _, size := range shape {
		if err := errs.Range("tensor: the size of a dimension", size, 0, maxElements/elements); err != nil {
			return err
		}
		elements *= max(size, 1)
	}
	return nil
}

func (t *Tensor) setDenseStrides() {
	stride := 1
	for dim := t.dims - 1; dim >= 0; dim-- {
		t.strides[dim] = stride
		stride *= max(t.shape[dim], 1)
	}
}

// span returns the number of bytes from the first element to the end of the last.
func (t Tensor) span() int {
	if t.Len() == 0 {
		return 0
	}
	last := 0
	for dim := range t.dims {
		last += (t.shape[dim] - 1) * t.strides[dim]
	}
	return (last + 1) * t.elementType.Bytes()
}

var (
	errZeroTensor  = errs.Invalid("tensor: the tensor is the zero Tensor")
	errFreedMemory = fmt.Errorf("tensor: the tensor's memory is %w", errs.ErrClosed)
)

// Err returns the reason why the tensor cannot be used, or nil. The error matches interop.ErrClosed once the memory
// has been freed.
func (t Tensor) Err() error {
	switch {
	case t.err != nil:
		return t.err
	case t.buffer == nil && t.memory == nil:
		return errZeroTensor
	case t.Pointer().Ptr() == 0:
		return errFreedMemory
	}
	return nil
}

// Pointer returns the place of the first element, for a turn's Launch, Fill, Copy or ReadBack. Its Ptr is the address
// for another CUDA library.
func (t Tensor) Pointer() interop.Pointer {
	if t.memory != nil {
		return innerInterop.PointerInto(t.memory.Ptr(), t.offset, t.memory.Size())
	}
	return t.buffer.At(t.offset)
}

// Type returns the type of the elements.
func (t Tensor) Type() Type { return t.elementType }

// Dims returns the number of dimensions.
func (t Tensor) Dims() int { return t.dims }

// Shape returns the size of each dimension, in a new slice.
func (t Tensor) Shape() []int { return slices.Clone(t.shape[:t.dims]) }

// Size returns the size of a dimension, or 0 if there is no such dimension.
func (t Tensor) Size(dim int) int {
	if dim < 0 || dim >= t.dims {
		return 0
	}
	return t.shape[dim]
}

// Stride returns the distance in elements between neighbours along a dimension, or 0 if there is no such dimension.
func (t Tensor) Stride(dim int) int {
	if dim < 0 || dim >= t.dims {
		return 0
	}
	return t.strides[dim]
}

// Len returns the number of elements.
func (t Tensor) Len() int {
	if t.elementType == 0 {
		return 0
	}
	elements := 1
	for _, size := range t.shape[:t.dims] {
		elements *= size
	}
	return elements
}

// Contiguous reports whether the elements follow one another, with the last dimension changing fastest.
func (t Tensor) Contiguous() bool {
	dense := t
	dense.setDenseStrides()
	for dim := range t.dims {
		if t.shape[dim] > 1 && t.strides[dim] != dense.strides[dim] {
			return t.Len() == 0
		}
	}
	return true
}

// String returns the type and the shape, as in "float16[8 3 640 640]".
func (t Tensor) String() string { return fmt.Sprint(t.elementType) + fmt.Sprint(t.Shape()) }
