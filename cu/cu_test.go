package cu_test

import (
	"bytes"
	"context"
	"io"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// open returns the first GPU's primary context and a stream. The drivers must have been set up.
func open(tb testing.TB) (*cu.Context, *cu.Stream) {
	tb.Helper()
	devices := Must(cu.Devices())(tb)
	if len(devices) == 0 {
		tb.Fatal("CUDA sees no GPU")
	}
	c := Must(devices[0].Open())(tb)
	tb.Cleanup(func() { OK(tb, c.Close()) })
	return c, Must(c.NewStream())(tb)
}

func kernel(tb testing.TB, c *cu.Context, name string) *cu.Kernel {
	tb.Helper()
	return Must(Must(c.LoadModule(PTX))(tb).Kernel(name))(tb)
}

func read(tb testing.TB, s *cu.Stream, ptr cu.DevicePtr, size int) []byte {
	tb.Helper()
	data := make([]byte, size)
	OK(tb, s.Read(tb.Context(), data, ptr))
	return data
}

func TestDevicePtrArithmetic(t *testing.T) {
	p := cu.DevicePtr(1<<32 - 1)
	if q := p.Add(2); q != 1<<32+1 || q.Add(-2) != p || p.Sub(q) != -2 || q.String() != "0x100000001" {
		t.Errorf("%v plus 2 is %v", p, q)
	}
}

func TestCopies(t *testing.T) {
	Use(t)
	c, s := open(t)
	memory := Must(c.NewMemory(8))(t)
	pinned := Must(c.NewPinnedMemory(4))(t)
	copy(pinned.Bytes(), "pins")
	OK(t, s.Fill(memory.Ptr(), '.', 8))
	OK(t, s.Copy(memory.Ptr().Add(1), pinned.Ptr(), 4))
	OK(t, s.Write(t.Context(), memory.Ptr().Add(6), []byte("go")))
	if got := read(t, s, memory.Ptr(), 8); string(got) != ".pins.go" {
		t.Errorf("read %q", got)
	}
	Fails(t, s.Copy(memory.Ptr(), pinned.Ptr(), -1), cu.ErrInvalid, "size")
	Fails(t, Err(c.NewMemory(0)), cu.ErrInvalid, "size")
	Fails(t, Err(c.NewMemory(1<<50)), cu.ErrOutOfMemory, "cuMemAlloc", "CUDA_ERROR_OUT_OF_MEMORY")
}

func TestArrays(t *testing.T) {
	Use(t)
	c, s := open(t)
	desc := cu.ArrayDesc{Width: 37, Height: 10, Format: cu.FormatUint8, Channels: 4, Surface: true}
	array := Must(Must(c.NewMipmappedArray(desc, 3))(t).Level(1))(t)
	const width, height, pitch = 18, 5, 512
	surface := Must(array.NewSurface())(t)
	grid := cu.Grid2D(width, height)
	OK(t, s.Launch(kernel(t, c, "pattern"), grid, surface, int32(width), int32(height), uint32(7), uint32(0)))
	rows := Must(c.NewMemory(pitch * height))(t)
	plain := Must(c.NewArray(array.Desc()))(t)
	got := make([]byte, 4*width*height)
	OK(t, s.CopyFromArray(rows.Ptr(), pitch, array))
	OK(t, s.CopyToArray(plain, rows.Ptr(), pitch))
	OK(t, s.ReadArray(t.Context(), got, plain))
	secondRow := read(t, s, rows.Ptr().Add(pitch), 4*width)
	if !IsPattern(got, width, height, 7) || !bytes.Equal(secondRow, got[4*width:][:4*width]) {
		t.Error("the pattern did not survive the copies")
	}
	Fails(t, s.WriteArray(t.Context(), plain, got[1:]), cu.ErrInvalid, "18x5")
	Fails(t, s.CopyToArray(plain, rows.Ptr(), 71), cu.ErrInvalid, "pitch")
	Fails(t, Err(c.NewMipmappedArray(desc, 7)), cu.ErrInvalid, "levels")
	filteredIntegers := cu.TextureDesc{Integers: true, Filter: cu.FilterLinear}
	Fails(t, Err(plain.NewTexture(filteredIntegers, cu.View{})), cu.ErrInvalid, "integers")
	wrappedTexels := cu.TextureDesc{TexelCoordinates: true, AddressU: cu.AddressWrap}
	Fails(t, Err(plain.NewTexture(wrappedTexels, cu.View{})), cu.ErrInvalid, "TexelCoordinates")
	desc.Channels = 3
	Fails(t, Err(c.NewArray(desc)), cu.ErrInvalid, "Channels")
}

func TestEventsOrderStreamsAndTimeThem(t *testing.T) {
	Use(t)
	c, first := open(t)
	second := Must(c.NewStream())(t)
	start, end := Must(c.NewEvent())(t), Must(c.NewEvent())(t)
	word := Must(c.NewMemory(4))(t)
	increment := kernel(t, c, "increment")
	OK(t, first.Fill(word.Ptr(), 0, 4), first.Record(start),
		first.Launch(increment, cu.Grid1D(1), word, int32(1), uint32(200_000)), first.Record(end),
		second.WaitEvent(end), second.Launch(increment, cu.Grid1D(1), word, int32(1), uint32(0)))

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	Fails(t, second.Wait(cancelled), context.Canceled)
	if got := read(t, second, word.Ptr(), 4); got[0] != 2 {
		t.Errorf("the word was incremented %d times, want 2", got[0])
	}
	OK(t, end.Wait(t.Context()))
	if elapsed := Must(end.Since(start))(t); elapsed < 190*time.Millisecond {
		t.Errorf("a kernel that pauses for 200 ms took %v", elapsed)
	}
}

func TestCloseWithWorkInFlight(t *testing.T) {
	Use(t)
	c, s := open(t)
	array := Must(c.NewArray(cu.ArrayDesc{Width: 8, Height: 8, Format: cu.FormatUint8, Channels: 4, Surface: true}))(t)
	surface := Must(array.NewSurface())(t)
	pattern := kernel(t, c, "pattern")
	launch := func() error {
		return s.Launch(pattern, cu.Grid2D(8, 8), surface, int32(8), int32(8), uint32(1), uint32(200_000))
	}
	OK(t, launch(), array.Close(), array.Close())
	if !Must(s.Done())(t) || surface.Handle() != 0 {
		t.Error("closing the array did not wait for the kernel and close its surface")
	}
	Fails(t, launch(), cu.ErrClosed, "pattern", "argument 1")
	OK(t, c.Close())
	Fails(t, s.Wait(t.Context()), cu.ErrClosed)
	Fails(t, Err(c.NewEvent()), cu.ErrClosed)
}

func TestBorrowedHandlesOutliveTheirWrappers(t *testing.T) {
	Use(t)
	c, s := open(t)
	borrowed := Must(c.Device().BorrowContext(c.Handle()))(t)
	word := Must(c.NewMemory(4))(t)
	OK(t, Must(borrowed.BorrowStream(s.Handle()))(t).Fill(word.Ptr(), 9, 4), borrowed.Close())
	if got := read(t, s, word.Ptr(), 4); got[3] != 9 {
		t.Errorf("read %v", got)
	}
}

// Whichever driver call of a constructor fails, the error must name it, and no handle or descriptor may be left.
func TestFailedConstructorsLeakNothing(t *testing.T) {
	spy := Spy(t)
	c, _ := open(t)
	desc := cu.ArrayDesc{Width: 8, Height: 8, Format: cu.FormatUint8, Channels: 4, Surface: true}
	array := Must(c.NewArray(desc))(t)
	for name, construct := range map[string]func() (io.Closer, error){
		"Open":           func() (io.Closer, error) { return c.Device().Open() },
		"NewContext":     func() (io.Closer, error) { return c.Device().NewContext() },
		"Stream":         func() (io.Closer, error) { return c.NewStream() },
		"Event":          func() (io.Closer, error) { return c.NewEvent() },
		"Memory":         func() (io.Closer, error) { return c.NewMemory(100) },
		"PinnedMemory":   func() (io.Closer, error) { return c.NewPinnedMemory(100) },
		"Module":         func() (io.Closer, error) { return c.LoadModule(PTX) },
		"Array":          func() (io.Closer, error) { return c.NewArray(desc) },
		"MipmappedArray": func() (io.Closer, error) { return c.NewMipmappedArray(desc, 4) },
		"Surface":        func() (io.Closer, error) { return array.NewSurface() },
		"Texture":        func() (io.Closer, error) { return array.NewTexture(cu.TextureDesc{}, cu.View{}) },
	} {
		t.Run(name, func(t *testing.T) { FailEachCall(t, spy, construct) })
	}
}

func TestNilObjectsAreRefused(t *testing.T) {
	Use(t)
	c, s := open(t)
	for _, err := range []error{
		s.Record(nil), s.WaitEvent(nil), Err(Must(c.NewEvent())(t).Since(nil)),
		s.WaitSemaphore(nil, 1), s.SignalSemaphore(nil, 1),
		s.ReadArray(t.Context(), nil, nil), s.CopyToArray(nil, 0, 1),
	} {
		Fails(t, err, cu.ErrInvalid, "nil")
	}
}
