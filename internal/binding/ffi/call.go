// Package ffi loads C libraries and calls their functions without cgo.
package ffi

import (
	"bytes"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// MaxArgs is the number of arguments that Call passes on.
const MaxArgs = 11

// argPool holds argument lists, because purego.SyscallN would allocate its variadic slice on every call.
var argPool = sync.Pool{New: func() any { return new([MaxArgs]uintptr) }}

// Call calls the C function fn, which ignores the arguments that it does not declare.
//
// A Go pointer is safe only if uintptr(unsafe.Pointer(p)) is written in the argument list of
// a direct call to Call: that moves *p to the heap and keeps it alive. Paths that must not
// allocate therefore pass memory that is already on the heap.
//
//go:uintptrescapes
func Call(fn, a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10 uintptr) uintptr {
	args := argPool.Get().(*[MaxArgs]uintptr)
	*args = [MaxArgs]uintptr{a0, a1, a2, a3, a4, a5, a6, a7, a8, a9, a10}
	result, _, _ := purego.SyscallN(fn, args[:]...)
	argPool.Put(args)
	return result
}

// Pointer turns the address of C memory into a pointer. Inlined, it can crash Go 1.26's compiler.
//
//go:noinline
//go:nocheckptr
func Pointer(address uintptr) unsafe.Pointer { return unsafe.Add(nil, address) }

// CString returns a NUL-terminated copy of s in Go memory.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// CStrings returns an array of NUL-terminated strings in Go memory.
func CStrings(list []string) **byte {
	array := make([]*byte, len(list))
	for i, s := range list {
		array[i] = CString(s)
	}
	return First(array)
}

// First returns the address of a slice's elements, or nil if it has none.
func First[T any](list []T) *T {
	if len(list) == 0 {
		return nil
	}
	return &list[0]
}

// GoString copies the NUL-terminated string at p.
func GoString(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}

// Text returns the text in a NUL-padded array.
func Text(array []byte) string {
	text, _, _ := bytes.Cut(array, []byte{0})
	return string(text)
}

// Status is the outcome of a call that returns a result code.
type Status struct {
	Call string
	Code int32
}

// Missing is the Code of a call to a function that the library lacks.
const Missing = -1 << 31
