package interop

import (
	"encoding/binary"
	"math"
	"reflect"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
)

// Fill queues the setting of size bytes, from dst on, to copies of a value. The value is a number, array or struct
// of 1, 2, 4, 8 or 16 bytes, such as byte(0) or float32(1), and size is a multiple of that.
//
// Fill and the turn's copies use resources as [CUDATurn.Launch] does, and allocate nothing.
func (t CUDATurn) Fill(dst Pointer, size int, value any) error {
	return t.destination().fill(dst, size, value)
}

// Copy queues a copy of size bytes. The two ranges must not overlap.
func (t CUDATurn) Copy(dst, src Pointer, size int) error { return t.destination().copy(dst, src, size) }

// byteRows is the struct Rows of internal/builtin/bytes.cu.
type byteRows struct{ bytes, count, toPitch, fromPitch int64 }

// span returns the distance from the first byte to the end of the last row.
func (r byteRows) span(pitch int64) int { return int((r.count-1)*pitch + r.bytes) }

func (r byteRows) grid() cu.Grid {
	const chunkBytes = 16
	grid := cu.Grid1D(int(r.bytes+chunkBytes-1) / chunkBytes)
	grid.Blocks.Y = int(min(r.count, math.MaxUint16))
	return grid
}

// A pattern is what a fill repeats. A shorter value is repeated to fill it.
type pattern [16]byte

// patternOf also returns the size of the value.
func patternOf(value any) (p pattern, size int, err error) {
	bytes, _, err := kernelarg.Plain(value)
	if err != nil {
		return p, 0, errs.Invalid("the value cannot be used: %w", err)
	}
	if len(bytes) == 0 || len(p)%len(bytes) != 0 {
		return p, 0, errs.Invalid("the value is a %v of %d bytes; it must have 1, 2, 4, 8 or 16",
			reflect.TypeOf(value), len(bytes))
	}
	return repeated(bytes), len(bytes), nil
}

func repeated(value []byte) (p pattern) {
	for i := range p {
		p[i] = value[i%len(value)]
	}
	return p
}

func (to destination) fill(dst Pointer, size int, value any) error {
	p, valueSize, err := patternOf(value)
	if err != nil {
		return blame("Fill", err)
	}
	if size%valueSize != 0 {
		return blame("Fill",
			errs.Invalid("the size is %d, which is no multiple of the value's %d bytes", size, valueSize))
	}
	return blame("Fill", to.fillRows(dst, byteRows{bytes: int64(size), count: 1}, p))
}

func (to destination) fillRows(dst Pointer, rows byteRows, p pattern) error {
	if err := dst.checkHolds("destination", rows.span(rows.toPitch)); err != nil {
		return err
	}
	return to.withArguments(func(a *arguments) error {
		l, err := a.packBuiltin(fillKernel, rows.grid(), dst, rows, p)
		if err != nil {
			return err
		}
		l.fill = fillCommand(dst, rows, p)
		return to.add(l, a)
	})
}

// fillCommand returns Vulkan's own command for a fill, or the zero Fill if that command cannot do it.
func fillCommand(dst Pointer, rows byteRows, p pattern) nvx.Fill {
	buffer, isBuffer := dst.buffer()
	wholeWords := rows.count == 1 && dst.offset%4 == 0 && rows.bytes%4 == 0 && p == repeated(p[:4])
	if !isBuffer || buffer.unwritable || !wholeWords {
		return nvx.Fill{}
	}
	word := binary.NativeEndian.Uint32(p[:])
	return nvx.Fill{Buffer: buffer.Vulkan(), Offset: dst.offset, Size: int(rows.bytes), Word: word}
}

func (to destination) copy(dst, src Pointer, size int) error {
	return blame("Copy", to.copyRows(dst, src, byteRows{bytes: int64(size), count: 1}))
}

func (to destination) copyRows(dst, src Pointer, rows byteRows) error {
	if err := dst.checkHolds("destination", rows.span(rows.toPitch)); err != nil {
		return err
	}
	if err := src.checkHolds("source", rows.span(rows.fromPitch)); err != nil {
		return err
	}
	// The rows of two rectangles may interleave without sharing a byte.
	if distance := int64(dst.ptr().Sub(src.ptr())); rows.count == 1 && max(distance, -distance) < rows.bytes {
		return errs.Invalid("the destination and the source overlap")
	}
	return to.launchBuiltin(copyKernel, rows.grid(), dst, src, rows)
}

// checkHolds checks that size bytes from the pointer on lie in its resource. role names the pointer.
func (p Pointer) checkHolds(role string, size int) error {
	if p.isNil() {
		return errs.Invalid("the %s is nil", role)
	}
	if size < 0 || p.offset < 0 || p.offset > p.size || size > p.size-p.offset {
		return errs.Invalid("the %s is %d bytes from offset %d, but %s has %d", role, size, p.offset, p.name(), p.size)
	}
	return nil
}
