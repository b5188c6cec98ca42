package main

import (
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/examples/internal/engine"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

func renderWith(t *testing.T, f filter, release func() error) error {
	Use(t)
	e := engine.New(Logger(t))
	defer e.Close()
	return render(e, f, release)
}

func TestWithCUBLAS(t *testing.T) {
	Need(t)
	blas := Must(loadCUBLAS())(t)
	OK(t, renderWith(t, blas.swapRedAndBlue, blas.close))
}

func nothing() error { return nil }

func TestWithAFilterOnTheHost(t *testing.T) {
	OK(t, renderWith(t, func(stream *cu.Stream, texels cu.DevicePtr, count int) error {
		data := make([]byte, 16*count)
		if err := stream.Read(t.Context(), data, texels); err != nil {
			return err
		}
		for i := 0; i < len(data); i += 16 {
			red, blue := (*[4]byte)(data[i:]), (*[4]byte)(data[i+8:])
			*red, *blue = *blue, *red
		}
		return stream.Write(t.Context(), texels, data)
	}, nothing))
}

func TestMissingFilterIsNoticed(t *testing.T) {
	Fails(t, renderWith(t, func(*cu.Stream, cu.DevicePtr, int) error { return nil }, nothing), nil, "frame 0")
}
