package main

import (
	"fmt"

	"github.com/ebitengine/purego"

	"github.com/vkcuda/vkcuda/cu"
)

// cublas is NVIDIA's linear algebra library, which stands here for any library that takes a pointer and a stream.
type cublas struct {
	handle    uintptr
	create    func(handle *uintptr) int32
	destroy   func(handle uintptr) int32
	setStream func(handle, stream uintptr) int32
	swap      func(handle uintptr, count int32, x cu.DevicePtr, strideX int32, y cu.DevicePtr, strideY int32) int32
}

func loadCUBLAS() (*cublas, error) {
	library, err := purego.Dlopen("libcublas.so.13", purego.RTLD_NOW)
	if err != nil {
		library, err = purego.Dlopen("libcublas.so.12", purego.RTLD_NOW)
	}
	if err != nil {
		return nil, fmt.Errorf("this example needs cuBLAS 12 or 13, from the CUDA toolkit: %w", err)
	}
	b := new(cublas)
	purego.RegisterLibFunc(&b.create, library, "cublasCreate_v2")
	purego.RegisterLibFunc(&b.destroy, library, "cublasDestroy_v2")
	purego.RegisterLibFunc(&b.setStream, library, "cublasSetStream_v2")
	purego.RegisterLibFunc(&b.swap, library, "cublasSswap_v2")
	return b, nil
}

// swapRedAndBlue is a filter. cuBLAS takes the context that is current, as it is in a turn's Do.
func (b *cublas) swapRedAndBlue(stream *cu.Stream, texels cu.DevicePtr, count int) error {
	if b.handle == 0 {
		if err := status(b.create(&b.handle)); err != nil {
			return err
		}
	}
	const (
		channels   = 4
		blueOffset = 2 * 4 // in bytes
	)
	if err := status(b.setStream(b.handle, stream.Handle())); err != nil {
		return err
	}
	return status(b.swap(b.handle, int32(count), texels, channels, texels.Add(blueOffset), channels))
}

func (b *cublas) close() error { return status(b.destroy(b.handle)) }

func status(code int32) error {
	if code != 0 {
		return fmt.Errorf("cuBLAS returned the status %d", code)
	}
	return nil
}
