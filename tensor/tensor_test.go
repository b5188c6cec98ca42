//go:build linux

package tensor_test

import (
	"encoding/binary"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
)

// counting has the int32s from 0 on, both in a shared buffer and in CUDA's own memory.
type counting struct {
	dev      *interop.Device
	buffer   *interop.Buffer
	memory   *cu.Memory
	handover *interop.Handover
}

const counted = 120

func newCounting(t *testing.T) (c counting) {
	t.Helper()
	Use(t)
	c.dev = Must(interop.Open(interop.Options{Validate: true, Logger: Logger(t)}))(t)
	t.Cleanup(func() { OK(t, c.dev.Close()) })
	var data []byte
	for i := range uint32(counted) {
		data = binary.NativeEndian.AppendUint32(data, i)
	}
	c.buffer = Must(c.dev.NewBuffer(t.Context(), interop.BufferDesc{Size: len(data)}))(t)
	OK(t, c.buffer.Write(t.Context(), 0, data))
	c.handover = Must(c.dev.NewHandover(t.Context(), c.buffer))(t)
	c.memory = Must(c.dev.CUDA().NewMemory(len(data)))(t)
	c.write(t, data)
	return c
}

// write replaces the start of CUDA's own memory.
func (c counting) write(t *testing.T, data []byte) {
	t.Helper()
	OK(t, interop.WithCUDA(t.Context(), c.handover, func(turn interop.CUDATurn) error {
		return turn.Do(func(stream *cu.Stream) error { return stream.Write(t.Context(), c.memory.Ptr(), data) })
	}))
}

func (c counting) read(t *testing.T, view tensor.Tensor, dst any) error {
	return interop.WithCUDA(t.Context(), c.handover, func(turn interop.CUDATurn) error {
		return view.Read(t.Context(), turn, dst)
	})
}

func TestViewsGiveTheirElements(t *testing.T) {
	c := newCounting(t)
	desc := tensor.Desc{Type: tensor.Int32, Shape: []int{2, 3, 4}, Offset: 40}
	shared, own := Must(tensor.OverBuffer(c.buffer, desc))(t), Must(tensor.OverMemory(c.memory, desc))(t)
	for _, whole := range []tensor.Tensor{shared, own} {
		for _, test := range []struct {
			view       tensor.Tensor
			name       string
			contiguous bool
			want       []int32
		}{
			{whole.Index(1).Index(2), "int32[4]", true, []int32{30, 31, 32, 33}},
			{whole.Index(1).Index(2).Index(3), "int32[]", true, []int32{33}},
			{whole.Slice(2, 1, 2), "int32[2 3 1]", false, []int32{11, 15, 19, 23, 27, 31}},
			{whole.Permute(2, 0, 1).Index(3), "int32[2 3]", false, []int32{13, 17, 21, 25, 29, 33}},
			{whole.Reshape(6, 2, 2).Slice(0, 4, 5), "int32[1 2 2]", true, []int32{26, 27, 28, 29}},
			{whole.Slice(1, 3, 3), "int32[2 0 4]", true, []int32{}},
		} {
			got := make([]int32, test.view.Len())
			OK(t, c.read(t, test.view, got))
			if test.view.String() != test.name || test.view.Contiguous() != test.contiguous ||
				!slices.Equal(got, test.want) {
				t.Errorf("got %v, contiguous %v, with %v; want %s, %v, with %v",
					test.view, test.view.Contiguous(), got, test.name, test.contiguous, test.want)
			}
		}
	}
}

func TestOnlyWhatFitsIsATensor(t *testing.T) {
	c := newCounting(t)
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for range 2000 {
		desc := tensor.Desc{Type: tensor.Int32, Offset: 4 * random.IntN(counted)}
		last := desc.Offset / 4
		for range 1 + random.IntN(3) {
			size, stride := 1+random.IntN(5), random.IntN(30)
			desc.Shape, desc.Strides = append(desc.Shape, size), append(desc.Strides, stride)
			last += (size - 1) * stride
		}
		view, err := tensor.OverMemory(c.memory, desc)
		if last >= counted {
			Fails(t, err, interop.ErrInvalid, "but its memory has 480")
			continue
		}
		OK(t, err)
		if accepted++; accepted%20 == 0 {
			got := make([]int32, view.Len())
			OK(t, c.read(t, view, got))
			if int(got[0]) != desc.Offset/4 || int(got[len(got)-1]) != last {
				t.Errorf("%+v has the elements %v", desc, got)
			}
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	c := newCounting(t)
	const byteType = tensor.Uint8
	for words, desc := range map[string]tensor.Desc{
		"Desc.Type is 0":             {Shape: []int{1}},
		"Desc.Offset is -1":          {Type: byteType, Offset: -1},
		"a multiple of 4":            {Type: tensor.Float32, Offset: 2},
		"number of dimensions is 9":  {Type: byteType, Shape: make([]int, 9)},
		"size of a dimension is -1":  {Type: byteType, Shape: []int{-1}},
		"dimension is 4294967296":    {Type: byteType, Shape: []int{1 << 32, 1 << 32}},
		"1 strides for 2 dimensions": {Type: byteType, Shape: []int{1, 1}, Strides: []int{1}},
		"a stride is -1":             {Type: byteType, Shape: []int{2}, Strides: []int{-1}},
		"a stride is 92233720":       {Type: byteType, Shape: []int{3}, Strides: []int{math.MaxInt}},
	} {
		Fails(t, Err(tensor.OverBuffer(c.buffer, desc)), interop.ErrInvalid, words)
	}
	desc := tensor.Desc{Type: tensor.Int32, Shape: []int{2, 3}}
	Fails(t, Err(tensor.OverBuffer(nil, desc)), interop.ErrInvalid, "buffer is nil")
	Fails(t, Err(tensor.OverMemory((*cu.Memory)(nil), desc)), interop.ErrInvalid, "memory is nil")
	view := Must(tensor.OverMemory(c.memory, desc))(t)
	for words, wrong := range map[string]tensor.Tensor{
		"int32[2 3] has no index 2":        view.Index(2).Index(0).Slice(0, 0, 0).Permute().Reshape(),
		"no indices 2 to 4 in dimension 1": view.Slice(1, 2, 4),
		"in the order [0 0]":               view.Permute(0, 0),
		"in the order [1 0 2]":             view.Permute(1, 0, 2),
		"not contiguous":                   view.Permute(1, 0).Reshape(6),
		"cannot have the shape [-2 -3]":    view.Reshape(-2, -3),
		"zero Tensor":                      tensor.Tensor{}.Index(0),
	} {
		Fails(t, c.read(t, wrong, []int32{}), interop.ErrInvalid, words)
	}
	Fails(t, c.read(t, view, make([]float32, 6)), interop.ErrInvalid, "[]int32, not a []float32")
	Fails(t, c.read(t, view, make([]int32, 5)), interop.ErrInvalid, "6 elements, but the slice has 5")
	OK(t, c.memory.Close())
	Fails(t, c.read(t, view, make([]int32, 6)), interop.ErrClosed, "memory is closed")
}

func TestATurnReadsOnlyWhatItHolds(t *testing.T) {
	c := newCounting(t)
	other := Must(c.dev.NewBuffer(t.Context(), interop.BufferDesc{Size: 4}))(t)
	Must(c.dev.NewHandover(t.Context(), other))(t)
	view := Must(tensor.OverBuffer(other, tensor.Desc{Type: tensor.Int32}))(t)
	Fails(t, c.read(t, view, make([]int32, 1)), interop.ErrInvalid, "this turn does not hold it")
}

func TestTurnsTakePointersIntoCUDAsOwnMemory(t *testing.T) {
	c := newCounting(t)
	view := Must(tensor.OverMemory(c.memory, tensor.Desc{Type: tensor.Int32, Shape: []int{counted}}))(t)
	OK(t, interop.WithCUDA(t.Context(), c.handover, func(turn interop.CUDATurn) error {
		Fails(t, turn.Fill(view.Index(counted-1).Pointer(), 8, int32(0)), interop.ErrInvalid, "own memory has 480")
		OK(t, turn.Fill(view.Index(51).Pointer(), 4, int32(7)))
		return turn.Copy(c.buffer.At(0), view.Index(50).Pointer(), 12)
	}))
	if got := Must(c.buffer.Read(t.Context(), 0, 12))(t); got[0] != 50 || got[4] != 7 || got[8] != 52 {
		t.Errorf("the buffer starts with %v", got)
	}
	ringDesc := interop.RingDesc{Route: interop.RouteQueue, Buffers: []interop.BufferDesc{{Size: 4}}}
	ring := Must(c.dev.NewRing(t.Context(), ringDesc))(t)
	err := interop.WithCUDA(t.Context(), ring, func(turn interop.CUDATurn) error {
		return turn.Copy(turn.Buffer(0).At(0), view.Pointer(), 4)
	})
	Fails(t, err, interop.ErrNotSupported, "CUDA's own memory is out of reach")
}

func TestHalvesAreReadAsFloats(t *testing.T) {
	c := newCounting(t)
	c.write(t, Must(binary.Append(nil, binary.NativeEndian, []uint16{0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00}))(t))
	for elementType, want := range map[tensor.Type][]float32{
		tensor.Float16:  {1, -2.5, 0x1p-24, 65504, float32(math.Inf(-1))},
		tensor.BFloat16: {0x1p-7, -8, 0x1p-133, 0x1.fep120, -0x1p121},
	} {
		got := make([]float32, len(want))
		OK(t, c.read(t, Must(tensor.OverMemory(c.memory, tensor.Desc{Type: elementType, Shape: []int{5}}))(t), got))
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", elementType, got, want)
		}
	}
}

func TestBoxesMapBackToTheFrame(t *testing.T) {
	letterbox := tensor.Mapping{
		Frame: image.Pt(1920, 1080), Input: image.Pt(640, 640), Placed: tensor.Box{Top: 140, Right: 640, Bottom: 500},
	}
	got := letterbox.ToFrame(tensor.Box{Left: 160, Top: 100, Right: 320, Bottom: 230})
	if want := (tensor.Box{Left: 480, Top: 0, Right: 960, Bottom: 270}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
