package cu

import (
	"context"
	"math"
	"runtime"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// Copy queues a copy of size bytes. Either end may be on the GPU or in pinned memory.
func (s *Stream) Copy(dst, src DevicePtr, size int) error {
	if err := errs.Range("cu: size", size, 0, math.MaxInt); err != nil {
		return err
	}
	return s.do(func(api *cuapi.Driver) error {
		return check(api.CuMemcpyAsync(uint64(dst), uint64(src), uint64(size), s.handle))
	})
}

// Fill queues the setting of size bytes to value.
func (s *Stream) Fill(dst DevicePtr, value byte, size int) error {
	if err := errs.Range("cu: size", size, 0, math.MaxInt); err != nil {
		return err
	}
	return s.do(func(api *cuapi.Driver) error {
		return check(api.CuMemsetD8Async(uint64(dst), value, uint64(size), s.handle))
	})
}

// Write copies src to the GPU after the stream's earlier work, and blocks until it is there.
func (s *Stream) Write(ctx context.Context, dst DevicePtr, src []byte) error {
	return s.do(func(api *cuapi.Driver) error {
		return s.copyHost(ctx, api, src, func(host unsafe.Pointer) ffi.Status {
			return api.CuMemcpyHtoDAsync(uint64(dst), host, uint64(len(src)), s.handle)
		})
	})
}

// Read fills dst from the GPU after the stream's earlier work.
func (s *Stream) Read(ctx context.Context, dst []byte, src DevicePtr) error {
	return s.do(func(api *cuapi.Driver) error {
		return s.copyHost(ctx, api, dst, func(host unsafe.Pointer) ffi.Status {
			return api.CuMemcpyDtoHAsync(host, uint64(src), uint64(len(dst)), s.handle)
		})
	})
}

// copyHost runs a copy to or from Go's memory. The wait for earlier work can be cancelled;
// the copy cannot, as the driver must be done with the memory before we return.
func (s *Stream) copyHost(ctx context.Context, api *cuapi.Driver, host []byte, queue func(unsafe.Pointer) ffi.Status) error {
	if err := s.wait(ctx, api); err != nil || len(host) == 0 {
		return err
	}
	defer runtime.KeepAlive(host)
	if err := check(queue(unsafe.Pointer(&host[0]))); err != nil {
		return err
	}
	return check(api.CuStreamSynchronize(s.handle))
}

// WriteArray is [Stream.Write] for a whole array. src holds [ArrayDesc.Bytes] bytes: the rows
// of each slice or layer in turn, without padding.
func (s *Stream) WriteArray(ctx context.Context, dst *Array, src []byte) error {
	return s.copyArrayHost(ctx, dst, src, true)
}

// ReadArray is [Stream.Read] for a whole array. dst is laid out as for [Stream.WriteArray].
func (s *Stream) ReadArray(ctx context.Context, dst []byte, src *Array) error {
	return s.copyArrayHost(ctx, src, dst, false)
}

func (s *Stream) copyArrayHost(ctx context.Context, a *Array, host []byte, toArray bool) error {
	if a == nil {
		return errNilObject
	}
	if size := a.desc.Bytes(); len(host) != size {
		return errs.Invalid("cu: the slice has %d bytes, but the %dx%dx%d array has %d", len(host), a.desc.Width, a.desc.rows(), a.desc.slices(), size)
	}
	return s.using(a.object, func(api *cuapi.Driver) error {
		return s.copyHost(ctx, api, host, func(host unsafe.Pointer) ffi.Status {
			return api.CuMemcpy3DAsync(a.describeCopy(host, 0, a.desc.rowBytes(), toArray), s.handle)
		})
	})
}

// CopyToArray queues a copy into a whole array from rows that are pitch bytes apart. Each slice
// or layer follows the last row of the one before.
func (s *Stream) CopyToArray(dst *Array, src DevicePtr, pitch int) error {
	return s.copyArray(dst, src, pitch, true)
}

// CopyFromArray queues a copy of a whole array to rows that are pitch bytes apart.
func (s *Stream) CopyFromArray(dst DevicePtr, pitch int, src *Array) error {
	return s.copyArray(src, dst, pitch, false)
}

func (s *Stream) copyArray(a *Array, ptr DevicePtr, pitch int, toArray bool) error {
	if a == nil {
		return errNilObject
	}
	if err := errs.Range("cu: pitch", pitch, a.desc.rowBytes(), math.MaxInt32); err != nil {
		return err
	}
	return s.using(a.object, func(api *cuapi.Driver) error {
		return check(api.CuMemcpy3DAsync(a.describeCopy(nil, ptr, pitch, toArray), s.handle))
	})
}

// describeCopy describes a copy between the array and either host or ptr.
func (a *Array) describeCopy(host unsafe.Pointer, ptr DevicePtr, pitch int, toArray bool) *cuapi.CUDA_MEMCPY3D {
	linear := uint32(cuapi.CU_MEMORYTYPE_UNIFIED)
	if host != nil {
		linear = cuapi.CU_MEMORYTYPE_HOST
	}
	c := &cuapi.CUDA_MEMCPY3D{WidthInBytes: uint64(a.desc.rowBytes()), Height: uint64(a.desc.rows()), Depth: uint64(a.desc.slices())}
	if toArray {
		c.DstMemoryType, c.DstArray = cuapi.CU_MEMORYTYPE_ARRAY, a.handle
		c.SrcMemoryType, c.SrcHost, c.SrcDevice, c.SrcPitch, c.SrcHeight = linear, host, uint64(ptr), uint64(pitch), c.Height
	} else {
		c.SrcMemoryType, c.SrcArray = cuapi.CU_MEMORYTYPE_ARRAY, a.handle
		c.DstMemoryType, c.DstHost, c.DstDevice, c.DstPitch, c.DstHeight = linear, host, uint64(ptr), uint64(pitch), c.Height
	}
	return c
}
