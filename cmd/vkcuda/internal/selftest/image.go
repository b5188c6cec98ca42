package selftest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// shapes are in the order of enum Shape in store.cu. Their sizes are awkward and their mip chains
// partial, where the APIs' layouts differ most.
var shapes = []interop.ImageDesc{
	{Label: "1D", Shape: vk.Shape1D, Width: 277, Levels: 3},
	{Label: "2D", Width: 214, Height: 90, Levels: 3},
	{Label: "3D", Shape: vk.Shape3D, Width: 19, Height: 12, Depth: 7, Levels: 2},
	{Label: "cube", Shape: vk.ShapeCube, Width: 22, Height: 22, Levels: 2},
	{Label: "1D layers", Shape: vk.Shape1D, Width: 77, Layers: 3, Levels: 2},
	{Label: "2D layers", Width: 87, Height: 13, Layers: 4, Levels: 2},
	{Label: "cubes", Shape: vk.ShapeCube, Width: 10, Height: 10, Layers: 12, Levels: 3},
	{Label: "linear", Width: 106, Height: 34, Linear: true},
}

// waysOf leaves out what no GPU can do, so that a skip says something about this one.
func waysOf(desc interop.ImageDesc) []string {
	texel := formats.Texels[desc.Format]
	blocks := texel.Channel.Compressed()
	depth := texel.Read == formats.ReadDepth
	switch {
	case desc.Format.Planes() > 1 && desc.Label != "2D" && !desc.Linear,
		blocks && desc.Shape == vk.Shape1D,
		depth && desc.Shape == vk.Shape3D,
		(blocks || depth) && desc.Linear:
		return nil
	case blocks, desc.Linear:
		return []string{toCUDA, toVulkan}
	case depth:
		return []string{toCUDA, toVulkan, inStream}
	}
	return Ways
}

// tools are what every image's check uses. The device owns them.
type tools struct {
	dev      *interop.Device
	store    *interop.Kernel
	source   *interop.Buffer
	commands *vk.CommandBuffer
}

func (t *tools) open() (err error) {
	desc := interop.BufferDesc{Size: 1 << 20}
	if t.dev.Vulkan().Host().CheckQueueRoute() == nil {
		desc.Usage = vk.BufferUsageAddress
	}
	if t.source, err = t.dev.NewBuffer(context.Background(), desc); err != nil {
		return err
	}
	if t.commands, err = t.dev.Vulkan().NewCommandBuffer(); err != nil {
		return err
	}
	t.store, err = loadKernel(t.dev, "store.ptx", "store")
	return err
}

func imageChecks(dev *interop.Device) (checks []check) {
	t := &tools{dev: dev}
	opened := sync.OnceValue(t.open)
	for shape, template := range shapes {
		for _, format := range formats.All() {
			desc := template
			desc.Format = format
			if format.Planes() > 1 {
				desc.Levels = 1
			}
			ways := waysOf(desc)
			if ways == nil {
				continue
			}
			run := func(ctx context.Context) []error {
				if err := opened(); err != nil {
					return slices.Repeat([]error{err}, len(ways))
				}
				return t.crossImage(ctx, int32(shape), desc, ways)
			}
			checks = append(checks, check{row: desc.Label, name: format.String(), ways: ways, run: run})
		}
	}
	return checks
}

// NV12 sends bytes through both planes of an NV12 image, both ways.
//
// CUDA's guide says to import dedicated memory with the dedicated flag. The chroma plane starts inside its
// image's memory, so the library imports it without that flag, and only trying shows that a driver allows it.
func NV12(ctx context.Context, dev *interop.Device) error {
	const shape2D = 1
	desc := shapes[shape2D]
	desc.Label = "NV12"
	desc.Format = vk.FormatNV12
	desc.Levels = 1
	t := &tools{dev: dev}
	if err := t.open(); err != nil {
		return err
	}
	return cmp.Or(t.crossImage(ctx, shape2D, desc, []string{toCUDA, toVulkan})...)
}

// A trial is the check of one image.
type trial struct {
	*tools
	ctx      context.Context
	shape    int32
	handover *interop.Handover
	parts    []part
	random   *rand.ChaCha8
}

// A part is one level of one plane.
type part struct {
	*interop.Image
	level, rowBytes, rows int
	data                  []byte
}

// forQueue adds what a surface on the queue route needs, if the GPU has that.
func (t *tools) forQueue(desc interop.ImageDesc) interop.ImageDesc {
	wider := desc
	wider.Usage = vk.ImageUsageSampled | vk.ImageUsageStorage
	for _, mutable := range []bool{false, true} {
		wider.Mutable = mutable
		if t.dev.CheckImage(wider) == nil {
			return wider
		}
	}
	return desc
}

// crossImage makes an image, and returns the result of sending data through it in each of the ways.
func (t *tools) crossImage(ctx context.Context, shape int32, desc interop.ImageDesc, ways []string) (failures []error) {
	if slices.Contains(ways, inQueue) {
		desc = t.forQueue(desc)
	}
	tr := &trial{tools: t, ctx: ctx, shape: shape, random: rand.NewChaCha8([32]byte{byte(desc.Format)})}
	img, err := t.dev.NewImage(ctx, desc)
	if err == nil {
		defer img.Close()
		tr.handover, err = t.dev.NewHandover(ctx, img, t.source)
	}
	if err != nil {
		return slices.Repeat([]error{err}, len(ways))
	}
	for plane := range desc.Format.Planes() {
		texel := formats.Texels[img.Plane(plane).Desc().Format]
		for level := range img.Desc().Levels {
			width, height := img.Plane(plane).Size(level)
			if texel.Channel.Compressed() {
				width, height = (width+3)/4, (height+3)/4
			}
			p := part{Image: img.Plane(plane), level: level, rowBytes: width * texel.Bytes(), rows: height}
			tr.parts = append(tr.parts, p)
		}
	}
	for _, way := range ways {
		failures = append(failures, tr.cross(way))
	}
	return failures
}

// cross writes all the parts before it reads any, so that an overlap shows.
func (t *trial) cross(way string) error {
	var (
		write func(part) error
		read  func(part) ([]byte, error)
	)
	switch way {
	case toCUDA:
		write, read = t.writeInVulkan, t.readInCUDA
	case toVulkan:
		write, read = t.writeInCUDA, t.readInVulkan
	case inStream:
		write, read = t.storeInStream, t.readInVulkan
	case inQueue:
		write, read = t.storeInQueue, t.readInCUDA
	}
	compressible := way == toCUDA || way == toVulkan
	for i := range t.parts {
		p := &t.parts[i]
		size := p.rowBytes * p.rows * p.Slices(p.level)
		p.data = testData(t.random, size, compressible, p.Desc().Format == vk.FormatD32Sfloat)
		if err := write(*p); err != nil {
			return err
		}
	}
	for i, p := range t.parts {
		got, err := read(p)
		if err == nil {
			err = compare(got, p.data)
		}
		if err != nil {
			return fmt.Errorf("level or plane %d: %w", i, err)
		}
	}
	return nil
}

func (t *trial) writeInVulkan(p part) error { return p.Write(t.ctx, p.level, p.data) }

func (t *trial) readInVulkan(p part) ([]byte, error) { return p.Read(t.ctx, p.level) }

// copyPart copies a part with one function for an array, or with another for each row of a linear image.
func (t *trial) copyPart(
	p part, whole func(*cu.Stream, *cu.Array) error, row func(*cu.Stream, cu.DevicePtr, []byte) error, data []byte,
) error {
	return onStream(t.ctx, t.handover, func(s *cu.Stream) error {
		if !p.Desc().Linear {
			array, err := p.Array().Level(p.level)
			if err != nil {
				return err
			}
			return whole(s, array)
		}
		rows, err := p.Rows()
		for y := 0; y < p.rows && err == nil; y++ {
			err = row(s, rows.Start.Ptr().Add(y*rows.Pitch), data[y*p.rowBytes:][:p.rowBytes])
		}
		return err
	})
}

func (t *trial) readInCUDA(p part) ([]byte, error) {
	got := make([]byte, len(p.data))
	return got, t.copyPart(p,
		func(s *cu.Stream, array *cu.Array) error { return s.ReadArray(t.ctx, got, array) },
		func(s *cu.Stream, start cu.DevicePtr, row []byte) error { return s.Read(t.ctx, row, start) }, got)
}

func (t *trial) writeInCUDA(p part) error {
	return t.copyPart(p,
		func(s *cu.Stream, array *cu.Array) error { return s.WriteArray(t.ctx, array, p.data) },
		func(s *cu.Stream, start cu.DevicePtr, row []byte) error { return s.Write(t.ctx, start, row) }, p.data)
}

// uploadSource puts a part's data into the source buffer, and returns the arguments of the kernel store.
func (t *trial) uploadSource(p part) ([]any, error) {
	err := onStream(t.ctx, t.handover, func(s *cu.Stream) error { return s.Write(t.ctx, t.source.Ptr(), p.data) })
	return []any{p.Surface(p.level), t.shape, t.source, int32(p.rowBytes), int32(p.rows), int32(p.Slices(p.level))}, err
}

// storeInStream writes a part with a kernel on the stream route.
func (t *trial) storeInStream(p part) error {
	args, err := t.uploadSource(p)
	if err != nil {
		return err
	}
	return inCUDA(t.ctx, t.handover, func(turn interop.CUDATurn) error {
		return turn.Launch(t.store, cu.Grid1D(len(p.data)), args...)
	})
}

// storeInQueue writes a part with a kernel in a Vulkan turn.
func (t *trial) storeInQueue(p part) error {
	args, err := t.uploadSource(p)
	if err != nil {
		return err
	}
	launch := func(turn interop.VulkanTurn, cmd vk.CommandBufferHandle) error {
		return turn.Launch(cmd, t.store, cu.Grid1D(len(p.data)), args...)
	}
	turn, err := inVulkan(t.ctx, t.dev, t.handover, t.commands, launch)
	if err != nil {
		return err
	}
	return turn.Wait(t.ctx)
}
