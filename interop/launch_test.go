package interop_test

import (
	"slices"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
)

// A wrong argument must not reach the driver. The error must name the kernel and the argument.
func TestBadLaunchesAreRefused(t *testing.T) {
	spy := Spy(t)
	r := openRig(t)
	desc := rgba(4, 4)
	desc.Label = "gone"
	img := r.image(rgba(4, 4))
	closed := r.image(desc)
	elsewhere := r.image(rgba(4, 4))
	buffer := r.buffer(4)
	texture := Must(closed.NewTexture(cu.TextureDesc{}, interop.View{}))(t)
	unloaded := Must(r.LoadKernel(PTX, "count"))(t)
	r.handover(elsewhere)
	OK(t, closed.Close(), unloaded.Close())
	turn := Must(r.handover(img).BeginCUDA(r.ctx))(t)
	launch := func(first, second any) error {
		return turn.Launch(r.pattern, cu.Grid2D(4, 4), first, second, int32(4), uint32(0), uint32(0))
	}
	const four = int32(4)
	calls := spy.Calls(func() {
		Fails(t, turn.Launch(r.pattern, cu.Grid2D(4, 4), img.Surface(0)), interop.ErrInvalid, "pattern", "takes 5")
		Fails(t, launch(img.Surface(0), 4), interop.ErrInvalid, "pattern", "argument 2", "32-bit integer")
		Fails(t, launch(img.Surface(0), img.Surface(0)), interop.ErrInvalid, "argument 2")
		Fails(t, launch(new(uint32), four), interop.ErrInvalid, "pattern", "argument 1", "Go pointer")
		Fails(t, launch(closed.Surface(0), four), interop.ErrClosed, "pattern", "argument 1", `"gone"`)
		Fails(t, launch(texture, four), interop.ErrClosed, `texture of image "gone"`)
		Fails(t, launch(elsewhere.Surface(0), four), interop.ErrInvalid, "another hand-over")
		Fails(t, launch(img, four), interop.ErrInvalid, "Surface")
		Fails(t, launch(buffer.At(5), four), interop.ErrInvalid, "offset")
		Fails(t, launch(turn.Image(1).Surface(0), four), interop.ErrInvalid, "nil")
		Fails(t, launch(turn.Buffer(0), four), interop.ErrInvalid, "nil")
		Fails(t, turn.Launch(unloaded, cu.Grid1D(1)), interop.ErrClosed, "count")
		Fails(t, turn.Launch(nil, cu.Grid1D(1)), interop.ErrInvalid, "nil")
	})
	if len(calls) > 0 {
		t.Errorf("the driver was called: %v", calls)
	}
	OK(t, launch(img.Surface(0), four), turn.End())
	Fails(t, Err(r.LoadKernel(slices.Concat(PTX, []byte("{ oops")), "pattern")), nil, "ptxas", "syntax error")
	Fails(t, Err(r.LoadKernel(PTX, "absent")), interop.ErrInvalid, `"absent"`, `"pattern"`)
}

func TestKernelsOfOnePTXShareVariables(t *testing.T) {
	Need(t)
	r := newRig(t)
	out := r.buffer(4)
	count := Must(r.LoadKernel(PTX, "count"))(t)
	read := Must(r.LoadKernel(PTX, "read_count"))(t)
	one := cu.Grid{Blocks: cu.Dim{X: 1}, Threads: cu.Dim{X: 1}}
	OK(t, r.onCUDA(r.handover(out), func(turn interop.CUDATurn) error {
		OK(t, turn.Launch(count, one), turn.Launch(count, one), count.Close())
		return turn.Launch(read, one, out)
	}))
	if got := Must(out.Read(r.ctx, 0, 4))(t); got[0] != 2 {
		t.Errorf("counted %d, want 2", got[0])
	}
}
