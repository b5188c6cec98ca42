//go:build linux

package torch_test

import (
	"encoding/binary"
	"fmt"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/kernelarg"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testmodels"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/torch"
)

func TestPlainPackageReadsAndWritesASharedBuffer(t *testing.T) {
	path := testmodels.Plain(t, "mixed")
	watchTemporaryFiles(t)
	r := newRig(t, mixedSize)
	model, inputs := r.load(path), r.mixedInputs(2)
	r.write([]float32{1, 0, 0, 0, 0, 0, 0, 2})
	outputs := Must(r.run(model, inputs...))(t)
	r.write(make([]float32, 8)) // The last output is a view of this input, and must not change with it.

	expect[int32](r, inputs[1], "int32[2 8]", 0, 1, 2, 3, 4, 5, 6, 7, 48, 50, 52, 54, 56, 58, 60, 62)
	expect[float32](r, outputs[0], "float32[8 2]", 0, 48, 1, 50, 2, 52, 3, 54, 4, 56, 5, 58, 6, 60, 7, 62)
	expect[int64](r, outputs[1], "int64[]", 3)
	expect[float32](r, outputs[2], "float32[2 4]", 2, 1, 1, 1, 1, 1, 1, 3)
	expect[float32](r, outputs[3], "float32[2 3]", 0, 0, 0, 0, 0, 2)
	if outputs[0].Stride(0) != 1 || outputs[0].Stride(1) != 8 {
		t.Errorf("the transposed output has the strides %d and %d", outputs[0].Stride(0), outputs[0].Stride(1))
	}

	again := Must(r.run(model, outputs[2].Slice(0, 1, 2), inputs[1].Slice(0, 0, 1)))(t)
	expect[float32](r, again[2], "float32[1 4]", 2, 2, 2, 4)
	expect[float32](r, again[3], "float32[1 3]", 1, 1, 3)
	Fails(t, outputs[2].Err(), interop.ErrClosed)
}

// runLate queues a run that starts only after a while, and ends the turn.
func (r rig) runLate(model *torch.Model, inputs []tensor.Tensor) {
	r.tb.Helper()
	slow := Must(Must(r.dev.CUDA().LoadModule(PTX))(r.tb).Kernel("increment"))(r.tb)
	scratch := Must(r.dev.CUDA().NewMemory(4))(r.tb)
	OK(r.tb, interop.WithCUDA(r.ctx, r.handover, func(turn interop.CUDATurn) error {
		OK(r.tb, turn.Do(func(stream *cu.Stream) error {
			return stream.Launch(slow, cu.Grid1D(1), scratch.Ptr(), int32(1), uint32(200_000))
		}))
		return Err(model.Run(turn, inputs...))
	}))
}

func TestRunsOnTwoStreamsKeepTheirOrder(t *testing.T) {
	path := testmodels.Plain(t, "mixed")
	first, second := newRig(t, mixedSize), newRig(t, mixedSize)
	model := first.load(path)
	// A first run may wait for the whole GPU, to load kernels or to allocate.
	Must(first.run(model, first.mixedInputs(1)...))(t)
	Must(second.run(model, second.mixedInputs(1)...))(t)
	first.write([]float32{100})
	second.write([]float32{1})
	first.runLate(model, first.mixedInputs(1))
	outputs := Must(second.run(model, second.mixedInputs(1)...))(t)
	expect[int64](second, outputs[1], "int64[]", 101)
}

func TestCloseLetsARunInFlightFinish(t *testing.T) {
	path := testmodels.Plain(t, "mixed")
	r := newRig(t, mixedSize)
	model, inputs := r.load(path), r.mixedInputs(1)
	Must(r.run(model, inputs...))(t)
	r.write([]float32{0, 1})
	r.runLate(model, inputs)
	OK(t, model.Close())
	expect[int32](r, inputs[1], "int32[1 8]", 8, 9, 10, 11, 12, 13, 14, 15)
}

// cuBLAS would take a workspace of several MiB for each thread that called it.
func TestRunsFromManyThreadsTakeNoMoreMemory(t *testing.T) {
	path := testmodels.Plain(t, "mixed")
	r := newRig(t, mixedSize)
	model, inputs := r.load(path), r.mixedInputs(64)
	Must(r.run(model, inputs...))(t)
	before := UsageOf(t, r.dev.CUDA())
	for range 16 {
		ran := make(chan error)
		go func() {
			runtime.LockOSThread()
			ran <- interop.WithCUDA(r.ctx, r.handover, func(turn interop.CUDATurn) (err error) {
				for i := 0; i < 200 && err == nil; i++ {
					_, err = model.Run(turn, inputs...)
				}
				return err
			})
			<-r.ctx.Done()
		}()
		OK(t, <-ran)
	}
	if taken := before.GPUFree - UsageOf(t, r.dev.CUDA()).GPUFree; taken > 4<<20 {
		t.Errorf("3200 runs took %d more bytes of the GPU's memory", taken)
	}
}

func TestCloseSurvivesAKernelFault(t *testing.T) {
	SkipIfShort(t, "TestCloseLetsARunInFlightFinish")
	path := testmodels.Plain(t, "mixed")
	if !InChild(t, "VKCUDA_TEST_MODELS="+filepath.Dir(path)) {
		return
	}
	watchTemporaryFiles(t)
	r := newRig(t, mixedSize)
	used, unused := r.load(path), r.load(path)
	Must(r.run(used, r.mixedInputs(1)...))(t)
	crash := Must(Must(r.dev.CUDA().LoadModule(PTX))(t).Kernel("crash"))(t)
	read[int32](r, r.mixedInputs(1)[1])
	OK(t, Must(r.dev.CUDA().NewStream())(t).Launch(crash, cu.Grid1D(1), uint32(50_000)))
	OK(t, used.Close(), unused.Close())
}

func TestExceptionInAModelIsAnError(t *testing.T) {
	t.Parallel()
	path := testmodels.Plain(t, "picky")
	r := newRig(t, 32)
	model, input := r.load(path), r.view(0, tensor.Float32, 8)
	expect[int64](r, Must(r.run(model, input))(t)[0], "int64[0 1]")
	r.write([]float32{1, 1, 1, 1})
	Fails(t, Err(r.run(model, input)), nil, "running the model", "standard error")
	r.write([]float32{0, 1, 0, 1})
	expect[int64](r, Must(r.run(model, input))(t)[0], "int64[2 1]", 2, 4)
}

func TestShapesAreFoundInBatchesOfAnySize(t *testing.T) {
	t.Parallel()
	const (
		side, most = 640, 16
		// These are float16s. Each step above a half adds 1/2048.
		half, one = 0x3800, 0x3c00
	)
	colors := [3][3]uint16{{one, 0, 0}, {0, one, 0}, {0, 0, one}}
	path := testmodels.Shapes(t)
	random := rand.New(rand.NewPCG(1, 2))
	pictures := make([][3][side][side]uint16, most)
	var want []float32
	for n := range pictures {
		for class := range 3 {
			// Each class keeps to its own third of the picture.
			corner := image.Pt(random.IntN(side-200), class*side/3+random.IntN(100))
			box := image.Rectangle{corner, corner.Add(image.Pt(12+random.IntN(188), 12+random.IntN(100)))}
			row := []float32{float32(box.Min.X), float32(box.Min.Y), float32(box.Max.X), float32(box.Max.Y), 1}
			if (n+class)%4 == 3 {
				box, row = image.Rectangle{corner, corner.Add(image.Pt(2, 2))}, make([]float32, 5)
			}
			want = append(append(want, row...), float32(class))
			for i := range 3 * side * (side / 3) {
				channel, at := i%3, image.Pt(i/3%side, class*side/3+i/3/side)
				value := uint16(half + random.IntN(300))
				if at.In(box) {
					value = colors[class][channel]
				}
				pictures[n][channel][at.Y][at.X] = value
			}
		}
	}
	r := newRig(t, most*3*side*side*2)
	OK(t, r.buffer.Write(r.ctx, 0, Must(kernelarg.PlainOrSlice(pictures))(t)))
	model, all := r.load(path), r.view(0, tensor.Float16, most, 3, side, side)
	for _, count := range []int{1, 5, most} {
		found := Must(r.run(model, all.Slice(0, most-count, most)))(t)[0]
		expect(r, found, fmt.Sprintf("float32[%d 3 6]", count), want[(most-count)*3*6:]...)
	}
}

func TestRealWeightsGiveTheResultOfEagerPyTorch(t *testing.T) {
	t.Parallel()
	const side = 128
	path := testmodels.Upscaler(t)
	file := Must(os.Open(filepath.Join(os.Getenv("VKCUDA_TEST_ESRGAN"), "assets", "fixture.png")))(t)
	defer file.Close()
	photo := Must(png.Decode(file))(t)
	var picture [3][side][side]float32
	for y := range side {
		for x := range side {
			red, green, blue, _ := photo.At(x, y).RGBA()
			picture[0][y][x], picture[1][y][x], picture[2][y][x] = float32(red>>8), float32(green>>8), float32(blue>>8)
		}
	}
	input := Must(binary.Append(nil, binary.NativeEndian, &picture))(t)
	eager := make([]float32, 3*2*side*2*side)
	Must(binary.Decode(testmodels.Python(t, input, "tensor/torch/testdata/upscaler.py"), binary.NativeEndian, eager))(t)

	r := newRig(t, len(input))
	r.write(&picture)
	got := read[float32](r, Must(r.run(r.load(path), r.view(0, tensor.Float32, 1, 3, side, side)))(t)[0])
	var worst, fromPhoto float64
	for i, want := range eager {
		worst = max(worst, math.Abs(float64(got[i]-want)))
		original := picture[i/(4*side*side)][i/(4*side)%side][i/2%side]
		fromPhoto += math.Abs(float64(got[i]-original)) / float64(len(eager))
	}
	t.Logf("of 255, the result is at most %.3f from eager PyTorch's, and on average %.1f from the photo",
		worst, fromPhoto)
	if !(worst <= 1 && fromPhoto <= 12) {
		t.Error("that is too far")
	}
}
