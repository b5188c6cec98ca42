package vulkan

import (
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

const pointerSize = 8

// A layout says how C stores a Go type. A string and a slice each become one pointer.
type layout struct {
	size, align uintptr
	// offsets has the offset in C of each field of a struct.
	offsets []uintptr
	// plain says that the type has the same bytes in Go and in C, and points to no Go memory. C reads
	// and writes such a value where it lies, which is how commands return their results.
	plain bool
}

// layouts caches a *layout for each reflect.Type.
var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	var l *layout
	switch {
	case t.Kind() == reflect.Struct:
		l = layoutOfStruct(t)
	case isReference(t):
		l = &layout{size: pointerSize, align: pointerSize}
	default: // a number, a handle, or an array, whose elements are always plain in this package
		l = &layout{size: t.Size(), align: uintptr(t.Align()), plain: true}
	}
	layouts.Store(t, l)
	return l
}

func layoutOfStruct(t reflect.Type) *layout {
	l := &layout{align: 1, plain: true}
	for i := range t.NumField() {
		field := layoutOf(t.Field(i).Type)
		offset := roundUp(l.size, field.align)
		l.offsets = append(l.offsets, offset)
		l.size = offset + field.size
		l.align = max(l.align, field.align)
		l.plain = l.plain && field.plain
	}
	l.size = roundUp(l.size, l.align)
	return l
}

func roundUp(size, align uintptr) uintptr { return (size + align - 1) / align * align }

// isReference reports whether a value of type t can point to Go memory.
func isReference(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.String, reflect.Slice, reflect.UnsafePointer:
		return true
	case reflect.Pointer:
		return t.Name() == "" // the named pointer types are the handles
	default:
		return false
	}
}

// A marshaller converts the arguments of one call. All that they point to is pinned until the call ends.
type marshaller struct{ pinner runtime.Pinner }

// word returns an integer, a handle or a reference as C passes it in a register.
func (m *marshaller) word(v reflect.Value) uintptr {
	switch {
	case v.CanInt():
		return uintptr(v.Int())
	case v.CanUint():
		return uintptr(v.Uint())
	case isReference(v.Type()):
		return m.address(v)
	}
	// A handle is often no address, so its bits must never be held as an unsafe.Pointer.
	handle := reflect.New(v.Type())
	handle.Elem().Set(v)
	return *(*uintptr)(handle.UnsafePointer())
}

// address returns where C finds what the reference v points to, or 0 if v is nil or empty.
func (m *marshaller) address(v reflect.Value) uintptr {
	if v.IsZero() {
		return 0
	}
	switch v.Kind() {
	case reflect.String:
		// The terminator is not added here, because code that is written for vulkan-go must supply it.
		if !strings.HasSuffix(v.String(), "\x00") {
			panic(fmt.Sprintf("vulkan: the string %q does not end with a NUL", v.String()))
		}
		return m.pin(unsafe.Pointer(unsafe.StringData(v.String())))
	case reflect.Pointer:
		return m.array(reflect.SliceAt(v.Type().Elem(), v.UnsafePointer(), 1))
	case reflect.Slice:
		return m.array(v)
	default: // an unsafe.Pointer, which points to something that is already in C's form
		return m.pin(v.UnsafePointer())
	}
}

// array returns the address of a slice's elements in C's form.
func (m *marshaller) array(slice reflect.Value) uintptr {
	if slice.Len() == 0 {
		return 0
	}
	element := layoutOf(slice.Type().Elem())
	if element.plain {
		return m.pin(slice.UnsafePointer())
	}
	// An element that is not plain has a pointer, so its size is a whole number of words.
	words := make([]uintptr, uintptr(slice.Len())*element.size/pointerSize)
	start := unsafe.Pointer(&words[0])
	for i := range slice.Len() {
		m.store(unsafe.Add(start, uintptr(i)*element.size), slice.Index(i))
	}
	return m.pin(start)
}

// store writes the addressable value v at target, in C's form.
func (m *marshaller) store(target unsafe.Pointer, v reflect.Value) {
	l := layoutOf(v.Type())
	switch {
	case l.plain:
		source := v.Addr().UnsafePointer()
		copy(unsafe.Slice((*byte)(target), l.size), unsafe.Slice((*byte)(source), l.size))
	case v.Kind() == reflect.Struct:
		for i, offset := range l.offsets {
			m.store(unsafe.Add(target, offset), v.Field(i))
		}
	default:
		*(*uintptr)(target) = m.address(v)
	}
}

func (m *marshaller) pin(pointer unsafe.Pointer) uintptr {
	m.pinner.Pin(pointer)
	return uintptr(pointer)
}
