package selftest

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

func bufferChecks(dev *interop.Device) (checks []check) {
	for _, desc := range []interop.BufferDesc{{Label: "Vulkan's"}, {Label: "CUDA's", Allocator: interop.CUDA}, {Label: "compressible", Allocator: interop.CUDA, Compression: cu.CompressionGeneric}} {
		for _, size := range []int{1, 65537, 2<<20 + 1} {
			sized := desc
			sized.Size = size
			checks = append(checks, check{"buffer", fmt.Sprintf("%s, %d bytes", desc.Label, size), []string{toCUDA, toVulkan}, func(ctx context.Context) []error {
				return crossBuffer(ctx, dev, sized)
			}})
		}
	}
	return checks
}

// Buffer sends bytes through a buffer, both ways.
func Buffer(ctx context.Context, dev *interop.Device, desc interop.BufferDesc) error {
	return cmp.Or(crossBuffer(ctx, dev, desc)...)
}

func crossBuffer(ctx context.Context, dev *interop.Device, desc interop.BufferDesc) []error {
	buffer, err := dev.NewBuffer(ctx, desc)
	if err != nil {
		return []error{err, err}
	}
	defer buffer.Close()
	handover, err := dev.NewHandover(ctx, buffer)
	if err != nil {
		return []error{err, err}
	}
	random := rand.NewChaCha8([32]byte{})
	there, back, got := testData(random, desc.Size, true, false), testData(random, desc.Size, true, false), make([]byte, desc.Size)
	first := cmp.Or(buffer.Write(ctx, 0, there), onStream(ctx, handover, func(s *cu.Stream) error { return s.Read(ctx, got, buffer.Ptr()) }), compare(got, there))
	written := onStream(ctx, handover, func(s *cu.Stream) error { return s.Write(ctx, buffer.Ptr(), back) })
	got, err = buffer.Read(ctx, 0, desc.Size)
	return []error{first, cmp.Or(written, err, compare(got, back))}
}

// Frames has a kernel run ahead through a ring, and checks that Vulkan got each frame whole.
func Frames(ctx context.Context, dev *interop.Device, route interop.Route) error {
	const width, height, frames = 64, 64, 12
	ring, err := dev.NewRing(ctx, interop.RingDesc{Route: route, Images: []interop.ImageDesc{{Width: width, Height: height, Format: vk.FormatR8G8B8A8Unorm}}})
	if err != nil {
		return err
	}
	defer ring.Close()
	paint, err := loadKernel(dev, "bench.ptx", "paint")
	if err != nil {
		return err
	}
	defer paint.Close()
	// It is left to the device to free, as after a failure the GPU may still be writing it.
	host, err := dev.Vulkan().NewBuffer(vk.BufferDesc{Size: frames * 4 * width * height, Memory: vk.MemoryHost})
	if err != nil {
		return err
	}
	var last interop.VulkanTurn
	for frame := 0; frame < frames && err == nil; frame++ {
		err = inCUDA(ctx, ring, func(turn interop.CUDATurn) error {
			return turn.Launch(paint, cu.Grid2D(width/4, height), turn.Image(0).Surface(0), int32(width), int32(height), uint32(frame+1))
		})
		if err == nil {
			last, err = inVulkan(ctx, dev, ring, func(turn interop.VulkanTurn, cmd vk.CommandBufferHandle) error {
				level := vk.ImageLevel{Image: turn.Image(0).Vulkan(), Layout: vk.LayoutGeneral, Width: width, Height: height}
				return cmp.Or(dev.Vulkan().CopyFromImage(cmd, vk.BufferOffset{Buffer: host.Handle(), Offset: frame * 4 * width * height}, level), dev.Vulkan().Barrier(cmd, vk.Barrier{}))
			}, nil)
		}
	}
	if err := cmp.Or(err, last.Wait(ctx)); err != nil {
		return err
	}
	var want []byte
	for i := range uint32(frames * width * height) {
		want = binary.LittleEndian.AppendUint32(want, i%width|i/width%height<<12|(1+i/width/height)<<24)
	}
	return compare(host.Bytes(), want)
}

// inVulkan submits a turn in commands or, if that is nil, in a new command buffer that the device owns.
func inVulkan(
	ctx context.Context, dev *interop.Device, from interop.Source, record func(interop.VulkanTurn, vk.CommandBufferHandle) error, commands *vk.CommandBuffer,
) (turn interop.VulkanTurn, err error) {
	if commands == nil {
		if commands, err = dev.Vulkan().NewCommandBuffer(); err != nil {
			return turn, err
		}
	}
	cmd := commands.Handle()
	if err := commands.Begin(); err != nil {
		return turn, err
	}
	if turn, err = from.BeginVulkan(ctx, cmd); err != nil {
		return turn, err
	}
	defer turn.Abandon()
	if err := cmp.Or(record(turn, cmd), turn.Release(cmd), commands.End()); err != nil {
		return turn, err
	}
	return turn, dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, turn)
}
