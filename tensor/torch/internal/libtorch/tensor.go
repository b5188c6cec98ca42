package libtorch

import (
	"errors"
	"runtime"
	"slices"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/tensor"
)

// A Handle is a reference to one of libtorch's tensors, or 0. Sizes cross as ints, which have 64 bits wherever the
// drivers load.
type Handle uintptr

// Borrow returns a tensor of libtorch's over the memory of t, on the GPU with an ordinal.
func (l *Library) Borrow(t tensor.Tensor, strides [tensor.MaxDims]int, gpu int) (Handle, error) {
	args := struct {
		sizes, strides [tensor.MaxDims]int
		result         Handle
	}{strides: strides}
	for dim := range t.Dims() {
		args.sizes[dim] = t.Size(dim)
	}
	err := l.fromBlob.call(uintptr(t.Pointer().Ptr()), uintptr(t.Dims()),
		uintptr(unsafe.Pointer(&args.sizes)), uintptr(unsafe.Pointer(&args.strides)), 0,
		uintptr(l.typeCodes[t.Type()]), uintptr(l.cuda), uintptr(gpu), uintptr(unsafe.Pointer(&args.result)))
	return args.result, err
}

// Clone queues a copy of a tensor into memory of libtorch's own.
func (l *Library) Clone(h Handle, stream *cu.Stream, gpu int) (clone Handle, err error) {
	// Each thread has its own current stream.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var guard uintptr
	if err := l.useStream.call(stream.Handle(), uintptr(gpu), uintptr(unsafe.Pointer(&guard))); err != nil {
		return 0, err
	}
	err = l.clone.call(uintptr(h), uintptr(unsafe.Pointer(&clone)))
	return clone, errors.Join(err, l.revertStream.call(guard))
}

// Release drops the references that are not 0, and sets them to 0. Work that is already queued is unharmed, as
// libtorch uses freed memory again only for later work on the stream that allocated it.
func (l *Library) Release(handles []Handle) (err error) {
	for _, h := range handles {
		if h != 0 {
			err = errors.Join(err, l.deleteTensor.call(uintptr(h)))
		}
	}
	clear(handles)
	return err
}

// A View is a tensor's place in an allocation.
type View struct {
	// Start is the allocation's address. It is 0 for a tensor with no elements.
	Start cu.DevicePtr
	Size  int
	Desc  tensor.Desc
}

// View describes a tensor on the GPU.
func (l *Library) View(h Handle) (View, error) {
	var r struct {
		typeCode, device          int32
		dims, offset, storageSize int
		sizes, strides            uintptr
		address                   cu.DevicePtr
	}
	get := func(f function, result unsafe.Pointer) error { return f.call(uintptr(h), uintptr(result)) }
	err := errors.Join(
		get(l.getType, unsafe.Pointer(&r.typeCode)), get(l.getDevice, unsafe.Pointer(&r.device)),
		get(l.getDims, unsafe.Pointer(&r.dims)), get(l.getSizes, unsafe.Pointer(&r.sizes)),
		get(l.getStrides, unsafe.Pointer(&r.strides)), get(l.getAddress, unsafe.Pointer(&r.address)),
		get(l.getOffset, unsafe.Pointer(&r.offset)), get(l.getStorageSize, unsafe.Pointer(&r.storageSize)),
	)
	if err != nil {
		return View{}, err
	}
	if r.device != l.cuda {
		return View{}, errs.New(errs.ErrNotSupported, "it is not on the GPU")
	}
	desc := tensor.Desc{
		Type: l.types[r.typeCode], Shape: copyInts(r.sizes, r.dims),
		Strides: copyInts(r.strides, r.dims),
	}
	if desc.Type == 0 {
		return View{}, errs.New(errs.ErrNotSupported, "it has libtorch's type %d, which package tensor lacks",
			r.typeCode)
	}
	if slices.Contains(desc.Shape, 0) {
		return View{Desc: desc}, nil
	}
	desc.Offset = r.offset * desc.Type.Bytes()
	return View{Start: r.address - cu.DevicePtr(desc.Offset), Size: r.storageSize, Desc: desc}, nil
}

func copyInts(address uintptr, count int) []int {
	return slices.Clone(unsafe.Slice((*int)(ffi.Pointer(address)), count))
}
