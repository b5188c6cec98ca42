//go:build linux

// Package testpicture puts pictures whose samples are known into CUDA's memory, and reads the frames of feeds, for
// tests.
package testpicture

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/video"
)

// Upload makes a picture of either sampling with padded rows, and its reference. That has only the samples, their
// levels in the limited range, and the matrix.
func Upload(
	tb testing.TB, cuda *cu.Context, stream *cu.Stream, f video.Format, sample func(plane, x, y int) int,
) (video.Picture, Corrected) {
	tb.Helper()
	const padding = 0xee
	size := (f.Bits + 7) / 8
	pitch, unit := (f.Width+3)*size, float32(int(1)<<(8*size-8))
	reference := Corrected{ChromaStep: 1, Color: YUVColor{
		Red: 0.2126, Blue: 0.0722,
		LumaZero: 16 * unit, LumaRange: 219 * unit, ChromaZero: 128 * unit, ChromaRange: 224 * unit,
	}}
	if f.Color.Matrix == video.BT2020 {
		reference.Color.Red, reference.Color.Blue = 0.2627, 0.0593
	}
	starts := [3]int{0, pitch * f.Height, 2 * pitch * f.Height}
	if f.Sampling == video.Sampling420 {
		reference.ChromaStep, reference.ChromaY = 2, 0.5
		starts[2] = starts[1] + size
	}
	data := bytes.Repeat([]byte{padding}, 3*pitch*f.Height)
	step := 1
	for i, start := range starts {
		reference.Planes[i] = make(Plane, (f.Height+step-1)/step)
		for y := range reference.Planes[i] {
			for x := range (f.Width + step - 1) / step {
				value := sample(i, x, y) << (8*size - f.Bits)
				copy(data[start+y*pitch+x*step*size:][:size], binary.LittleEndian.AppendUint16(nil, uint16(value)))
				reference.Planes[i][y] = append(reference.Planes[i][y], float64(value))
			}
		}
		step = reference.ChromaStep
	}
	ptr := Must(cuda.NewMemory(len(data)))(tb).Ptr()
	OK(tb, stream.Write(tb.Context(), ptr, data))
	p := video.Picture{Luma: ptr, Chroma: ptr.Add(starts[1]), Pitch: pitch, Format: f}
	if f.Sampling == video.Sampling444 {
		p.Cr = ptr.Add(starts[2])
	}
	return p, reference
}
