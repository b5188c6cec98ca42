package tensor

import "fmt"

// A Type is the type of a tensor's elements.
type Type int

// The types.
const (
	Uint8 Type = iota + 1
	Int8
	Int16
	Int32
	Int64
	Float16
	BFloat16
	Float32
	Float64
	// Bool is one byte, which is 0 or 1.
	Bool
)

var typeTraits = [...]struct {
	name  string
	bytes int
}{
	Uint8: {"uint8", 1}, Int8: {"int8", 1}, Int16: {"int16", 2}, Int32: {"int32", 4}, Int64: {"int64", 8},
	Float16: {"float16", 2}, BFloat16: {"bfloat16", 2}, Float32: {"float32", 4}, Float64: {"float64", 8},
	Bool: {"bool", 1},
}

// Bytes returns the size of an element, or 0 if t is none of the constants.
func (t Type) Bytes() int {
	if t < 0 || int(t) >= len(typeTraits) {
		return 0
	}
	return typeTraits[t].bytes
}

// String returns the type's name in PyTorch, such as "float16".
func (t Type) String() string {
	if t.Bytes() == 0 {
		return fmt.Sprintf("Type(%d)", int(t))
	}
	return typeTraits[t].name
}
