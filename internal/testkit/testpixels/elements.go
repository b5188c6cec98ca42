//go:build linux

package testpixels

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/vkcuda/vkcuda/tensor"
)

// encode rounds numbers to a type, and returns their bytes.
func encode(elementType tensor.Type, elements []float64) (data []byte) {
	for _, element := range elements {
		var bits uint64
		switch elementType {
		case tensor.Float16:
			bits = halfBits(element)
		case tensor.BFloat16:
			bits = uint64(math.Float32bits(float32(element)) >> 16)
		case tensor.Float32:
			bits = uint64(math.Float32bits(float32(element)))
		case tensor.Float64:
			bits = math.Float64bits(element)
		default:
			bits = uint64(int64(math.Round(element)))
		}
		data = binary.LittleEndian.AppendUint64(data, bits)[:len(data)+elementType.Bytes()]
	}
	return data
}

// decode takes float16, float32 or integers, which it reads as unsigned.
func decode(elementType tensor.Type, data []byte) (elements []float64) {
	for element := range slices.Chunk(data, elementType.Bytes()) {
		var padded [8]byte
		copy(padded[:], element)
		switch bits := binary.LittleEndian.Uint64(padded[:]); elementType {
		case tensor.Float16:
			elements = append(elements, halfValue(bits))
		case tensor.Float32:
			elements = append(elements, float64(math.Float32frombits(uint32(bits))))
		default:
			elements = append(elements, float64(bits))
		}
	}
	return elements
}

const halfSign, halfInfinity, halfNaN = 0x8000, 0x7c00, 0x7e00

func halfBits(value float64) uint64 {
	switch {
	case math.IsNaN(value):
		return halfNaN
	case value < 0:
		return halfSign | halfBits(-value)
	case value >= 0x1p16:
		return halfInfinity
	}
	_, exponent := math.Frexp(max(value, 0x1p-14))
	return uint64(exponent+13)<<10 + uint64(math.RoundToEven(math.Ldexp(value, 11-exponent)))
}

func halfValue(bits uint64) float64 {
	switch {
	case bits&halfSign != 0:
		return -halfValue(bits &^ halfSign)
	case bits > halfInfinity:
		return math.NaN()
	case bits == halfInfinity:
		return math.Inf(1)
	case bits < 1<<10:
		return math.Ldexp(float64(bits), -24)
	}
	return math.Ldexp(float64(1<<10+bits%(1<<10)), int(bits>>10)-25)
}
