package tensor

import (
	"context"
	"encoding/binary"
	"math"
	"reflect"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/interop"
)

// hostKinds has the kind of Go's type for each type of element.
var hostKinds = [...]reflect.Kind{
	Uint8: reflect.Uint8, Int8: reflect.Int8, Int16: reflect.Int16, Int32: reflect.Int32, Int64: reflect.Int64,
	Float16: reflect.Float32, BFloat16: reflect.Float32, Float32: reflect.Float32, Float64: reflect.Float64,
	Bool: reflect.Bool,
}

// Read waits for the work that the turn has queued so far, and copies the elements to the host, with the last dimension
// changing fastest. dst is a slice of [Tensor.Len] elements of the same type; Float16 and BFloat16 take a []float32.
//
// Read needs the stream route. For a small result without the wait, or on the queue route, give the tensor's Pointer to
// the turn's ReadBack.
func (t Tensor) Read(ctx context.Context, turn interop.CUDATurn, dst any) error {
	if err := t.Err(); err != nil {
		return err
	}
	slice, kind := reflect.ValueOf(dst), hostKinds[t.elementType]
	if slice.Kind() != reflect.Slice || slice.Type().Elem().Kind() != kind {
		return errs.Invalid("tensor: %v is read into a []%v, not a %T", t, kind, dst)
	}
	if slice.Len() != t.Len() {
		return errs.Invalid("tensor: %v has %d elements, but the slice has %d", t, t.Len(), slice.Len())
	}
	host, err := kernelarg.PlainOrSlice(dst)
	if err != nil {
		return err
	}
	stored := host
	asStored := t.Contiguous() && len(host) == t.span()
	if !asStored {
		stored = make([]byte, t.span())
	}
	err = innerInterop.DoWith(turn, []interop.Pointer{t.Pointer()}, func(stream *cu.Stream) error {
		return stream.Read(ctx, stored, t.Pointer().Ptr())
	})
	if err == nil && !asStored && t.Len() > 0 {
		t.gather(host[:0], stored, 0)
	}
	return err
}

// gather appends the host's form of the elements from a dimension inwards. stored starts at the first of them.
func (t *Tensor) gather(host, stored []byte, dim int) []byte {
	size := t.elementType.Bytes()
	switch {
	case dim < t.dims:
		for i := range t.shape[dim] {
			host = t.gather(host, stored[i*t.strides[dim]*size:], dim+1)
		}
		return host
	case t.elementType == Float16:
		return binary.NativeEndian.AppendUint32(host, widenHalf(binary.NativeEndian.Uint16(stored)))
	case t.elementType == BFloat16:
		return binary.NativeEndian.AppendUint32(host, uint32(binary.NativeEndian.Uint16(stored))<<16)
	}
	return append(host, stored[:size]...)
}

// widenHalf returns the bits of the float32 that equals a float16.
func widenHalf(half uint16) uint32 {
	const (
		halfExponent, floatExponent = 0x7c00, 0x7f800000
		// The exponents' biases are 15 and 127.
		biasChange = 0x1p112
	)
	sign, rest := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&halfExponent == halfExponent {
		return sign | floatExponent | rest
	}
	return sign | math.Float32bits(math.Float32frombits(rest)*biasChange)
}
