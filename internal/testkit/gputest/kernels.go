//go:build linux

package gputest

import (
	"bytes"
	_ "embed"
	"encoding/binary"
	"time"

	"github.com/vkcuda/vkcuda/internal/testkit/standin"
)

//go:generate go run ../../../cmd/vkcuda ptx -option=--fmad=false kernels.cu

// PTX holds the kernels of kernels.cu.
//
//go:embed kernels.ptx
var PTX []byte

// Pattern returns the rows that the kernel "pattern" writes: x | y<<12 | frame<<24 in each texel.
func Pattern(width, height int, frame uint32) []byte {
	rows := make([]byte, 0, 4*width*height)
	for y := range uint32(height) {
		for x := range uint32(width) {
			rows = binary.LittleEndian.AppendUint32(rows, x|y<<12|frame<<24)
		}
	}
	return rows
}

// IsPattern reports whether rows are exactly that frame's.
func IsPattern(rows []byte, width, height int, frame uint32) bool {
	return bytes.Equal(rows, Pattern(width, height, frame))
}

// Mix does what the kernels "mix" and "mix_job" do to count words.
func Mix(to, from []byte, count int, salt uint32) {
	word := binary.LittleEndian.Uint32
	for i := range count {
		binary.LittleEndian.PutUint32(to[4*i:], word(to[4*i:])*31+word(from[4*(count-1-i):])+salt)
	}
}

func pause(microseconds standin.Arg) {
	time.Sleep(time.Duration(microseconds.Int()) * time.Microsecond)
}

func pattern(args []standin.Arg) bool {
	plane := args[0].Levels[0]
	width := args[1].Int()
	height := args[2].Int()
	rows := Pattern(width, height, uint32(args[3].Int()))
	for y := range height {
		if y == height/2 {
			pause(args[4])
		}
		copy(plane.Bytes[y*plane.Pitch:], rows[4*width*y:][:4*width])
	}
	return true
}

// twins are the Go functions that the stand-in runs in place of the kernels of the same names.
var twins = map[string]standin.Kernel{
	"pattern":           pattern,
	"to_rgba":           toRGBA,
	"to_corrected_rgba": toCorrectedRGBA,
	"to_texels":         toTexels,
	"to_row":            toRow,
	"gather":            gather,
	"paint": func(args []standin.Arg) bool { // This kernel is in shaders/bench.cu.
		return pattern(append(args, standin.Arg{Bytes: make([]byte, 4)}))
	},
	"increment": func(args []standin.Arg) bool {
		words := args[0].Memory
		before := bytes.Clone(words[:4*args[1].Int()])
		pause(args[2])
		for i := 0; i < len(before); i += 4 {
			binary.LittleEndian.PutUint32(words[i:], binary.LittleEndian.Uint32(before[i:])+1)
		}
		return true
	},
	"mix": func(args []standin.Arg) bool {
		Mix(args[0].Memory, args[1].Memory, args[2].Int(), uint32(args[3].Int()))
		return true
	},
	"mix_job": func(args []standin.Arg) bool {
		job, word := args[0], binary.LittleEndian.Uint32
		Mix(job.Fields[0], job.Fields[1], int(word(job.Bytes[16:])), word(job.Bytes[20:]))
		return true
	},
	"store": func(args []standin.Arg) bool {
		plane := args[0].Levels[0]
		source := args[2].Memory
		rowBytes := args[3].Int()
		rows := args[4].Int()
		for row := range rows * args[5].Int() {
			copy(plane.Row(row%rows, row/rows), source[row*rowBytes:][:rowBytes])
		}
		return true
	},
	"pattern_rows": func(args []standin.Arg) bool {
		pitch := args[1].Int()
		width := args[2].Int()
		height := args[3].Int()
		rows := Pattern(width, height, uint32(args[4].Int()))
		for y := range height {
			copy(args[0].Memory[y*pitch:], rows[4*width*y:][:4*width])
		}
		return true
	},
	"crash": func(args []standin.Arg) bool {
		pause(args[0])
		return false
	},
}
