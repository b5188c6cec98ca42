package video_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/video"
)

// The driver decodes JPEG outside the decoder's stream, and straight into the frame's memory. A frame must not be read
// before it is decoded, nor overwritten before it is read, whichever of the two streams is late.
func TestJPEGFramesAreRightWhenAStreamIsLate(t *testing.T) {
	Need(t)
	const frames, width, height, delayMicroseconds = 40, 72, 66, 3000
	dev, ctx := open(t), t.Context()
	cuda := dev.CUDA()
	slow := Must(Must(cuda.LoadModule(PTX))(t).Kernel("increment"))(t)
	scratch, copies := Must(cuda.NewMemory(4))(t).Ptr(), Must(cuda.NewMemory(frames*width*height))(t).Ptr()
	defaultStream := Must(cuda.BorrowStream(0))(t)
	codec, packets := readClip(t, "testdata/inexact-jpeg444.mov")
	decoder := Must(video.NewDecoder(dev, video.DecoderDesc{Codec: codec}))(t)
	own := decoder.Stream().CUDA()

	// decode returns the luma of the clip's pictures, in a fixed but irregular order.
	decode := func(beforePacket, beforeReading func() error) []byte {
		next := copies
		deliver := func(f video.Frame) error {
			OK(t, beforeReading())
			for y := range height {
				OK(t, own.Copy(next, f.Luma.Add(y*f.Pitch), width))
				next = next.Add(width)
			}
			return nil
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range frames {
			OK(t, beforePacket())
			OK(t, decoder.Decode(ctx, packets[random.IntN(len(packets))], deliver))
		}
		OK(t, decoder.Flush(ctx, deliver))
		luma := make([]byte, frames*width*height)
		OK(t, own.Read(ctx, luma, copies))
		return luma
	}
	delay := func(stream *cu.Stream) func() error {
		return func() error { return stream.Launch(slow, cu.Grid1D(1), scratch, int32(1), uint32(delayMicroseconds)) }
	}
	nothing := func() error { return nil }
	want := decode(func() error { return own.Wait(ctx) }, func() error { return defaultStream.Wait(ctx) })
	if bytes.Equal(want, bytes.Repeat(want[:width*height], frames)) {
		t.Fatal("all the frames are alike, so a wrong one would not show")
	}
	if !bytes.Equal(decode(delay(defaultStream), nothing), want) {
		t.Error("a frame was read before it was decoded")
	}
	if !bytes.Equal(decode(nothing, delay(own)), want) {
		t.Error("a frame was overwritten before it was read")
	}
}
