// Package libtorch calls the C interfaces of libtorch and of a compiled model, which PyTorch declares in
// aoti_torch/c/shim.h and aoti_runtime/interface.h. Calls that touch the GPU need its primary context to be current.
package libtorch

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/tensor"
)

// A Library is the process's libtorch, which is never unloaded.
type Library struct {
	file string
	// These fields have libtorch's numbers for the types and for the kind of device.
	typeCodes map[tensor.Type]int32
	types     map[int32]tensor.Type
	cuda      int32

	fromBlob, clone, deleteTensor                                  function
	getType, getDevice, getDims, getSizes, getStrides              function
	getAddress, getOffset, getStorageSize, useStream, revertStream function
}

var process struct {
	sync.Mutex
	library *Library
}

// Load returns the libtorch in a folder. If that is "", the environment chooses.
func Load(folder string) (*Library, error) {
	if runtime.GOOS != "linux" {
		return nil, errs.New(errs.ErrNotSupported, "models run only on Linux")
	}
	process.Lock()
	defer process.Unlock()
	loaded := process.library
	if folder == "" && loaded != nil {
		return loaded, nil
	}
	file, err := find(cmp.Or(folder, os.Getenv(variable)))
	switch {
	case err != nil:
		return nil, err
	case loaded == nil:
		process.library, err = open(file)
		return process.library, err
	case !sameFile(file, loaded.file):
		return nil, errs.Invalid("a process can have only one libtorch, so %s cannot join %s", file, loaded.file)
	}
	return loaded, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func open(file string) (*Library, error) {
	resolve, err := ffi.Open(file)
	if err != nil {
		return nil, fmt.Errorf("libtorch cannot be loaded: %w", err)
	}
	s := symbols{resolve: resolve, prefix: "aoti_torch_"}
	l := &Library{
		file: file, typeCodes: map[tensor.Type]int32{}, types: map[int32]tensor.Type{},
		fromBlob: s.find("create_tensor_from_blob"), clone: s.find("clone"),
		deleteTensor: s.find("delete_tensor_object"),
		getType:      s.find("get_dtype"), getDevice: s.find("get_device_type"), getDims: s.find("get_dim"),
		getSizes: s.find("get_sizes"), getStrides: s.find("get_strides"), getAddress: s.find("get_data_ptr"),
		getOffset: s.find("get_storage_offset"), getStorageSize: s.find("get_storage_size"),
		useStream: s.find("create_cuda_stream_guard"), revertStream: s.find("delete_cuda_stream_guard"),
		cuda: s.constant("device_type_cuda"),
	}
	for t := tensor.Uint8; t.Bytes() > 0; t++ {
		code := s.constant("dtype_" + t.String())
		l.typeCodes[t], l.types[code] = code, t
	}
	if s.missing != "" {
		return nil, errs.New(errs.ErrNoDriver, "%s lacks %s; it must be PyTorch 2.10 or later, with CUDA",
			file, s.missing)
	}
	return l, nil
}

// symbols looks up functions whose names share a prefix, and remembers the first that is missing.
type symbols struct {
	resolve         ffi.Resolver
	prefix, missing string
}

func (s *symbols) find(name string) function {
	f := function{name: s.prefix + name, address: s.resolve(s.prefix + name)}
	if f.address == 0 && s.missing == "" {
		s.missing = f.name
	}
	return f
}

// constant returns the result of a function that has no arguments.
func (s *symbols) constant(name string) int32 {
	if f := s.find(name); f.address != 0 {
		return f.invoke([ffi.MaxArgs]uintptr{})
	}
	return 0
}

// A function catches its own C++ exceptions. It prints their text, and returns only a code.
type function struct {
	name    string
	address uintptr
}

// call takes Go pointers by the rule of [ffi.Call].
//
//go:uintptrescapes
func (f function) call(args ...uintptr) error {
	var padded [ffi.MaxArgs]uintptr
	copy(padded[:], args)
	if f.invoke(padded) != 0 {
		return fmt.Errorf("%s failed, and PyTorch wrote the reason to the standard error stream", f.name)
	}
	return nil
}

func (f function) invoke(a [ffi.MaxArgs]uintptr) int32 {
	return int32(ffi.Call(f.address, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]))
}
