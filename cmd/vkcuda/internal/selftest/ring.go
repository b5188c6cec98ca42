package selftest

import (
	"context"
	"encoding/binary"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

const (
	frameSide  = 64
	frameBytes = 4 * frameSide * frameSide
	frameCount = 12
)

func ringCheck(dev *interop.Device) check {
	run := func(ctx context.Context) []error {
		return []error{Frames(ctx, dev, interop.RouteStream), Frames(ctx, dev, interop.RouteQueue)}
	}
	return check{row: "ring", name: "of 3", ways: []string{inStream, inQueue}, run: run}
}

// Frames has a kernel run ahead through a ring, and checks that Vulkan got each frame whole.
func Frames(ctx context.Context, dev *interop.Device, route interop.Route) error {
	image := interop.ImageDesc{Width: frameSide, Height: frameSide, Format: vk.FormatR8G8B8A8Unorm}
	ring, err := dev.NewRing(ctx, interop.RingDesc{Route: route, Images: []interop.ImageDesc{image}})
	if err != nil {
		return err
	}
	defer ring.Close()
	paint, err := loadKernel(dev, "bench.ptx", "paint")
	if err != nil {
		return err
	}
	defer paint.Close()
	// The device frees this buffer when it closes, because after a failure the GPU may still be writing it.
	host, err := dev.Vulkan().NewBuffer(vk.BufferDesc{Size: frameCount * frameBytes, Memory: vk.MemoryHost})
	if err != nil {
		return err
	}
	var last interop.VulkanTurn
	for frame := range frameCount {
		err := inCUDA(ctx, ring, func(turn interop.CUDATurn) error {
			return turn.Launch(paint, cu.Grid2D(frameSide/4, frameSide),
				turn.Image(0).Surface(0), int32(frameSide), int32(frameSide), uint32(frame+1))
		})
		if err != nil {
			return err
		}
		last, err = copyFrame(ctx, dev, ring, vk.BufferOffset{Buffer: host.Handle(), Offset: frame * frameBytes})
		if err != nil {
			return err
		}
	}
	if err := last.Wait(ctx); err != nil {
		return err
	}
	return compare(host.Bytes(), paintedFrames())
}

// copyFrame submits a copy of the ring's next frame, in a new command buffer that the device owns.
func copyFrame(
	ctx context.Context, dev *interop.Device, ring *interop.Ring, to vk.BufferOffset,
) (interop.VulkanTurn, error) {
	commands, err := dev.Vulkan().NewCommandBuffer()
	if err != nil {
		return interop.VulkanTurn{}, err
	}
	return inVulkan(ctx, dev, ring, commands, func(turn interop.VulkanTurn, cmd vk.CommandBufferHandle) error {
		image := turn.Image(0).Vulkan()
		level := vk.ImageLevel{Image: image, Layout: vk.LayoutGeneral, Width: frameSide, Height: frameSide}
		if err := dev.Vulkan().CopyFromImage(cmd, to, level); err != nil {
			return err
		}
		return dev.Vulkan().Barrier(cmd, vk.Barrier{})
	})
}

// paintedFrames returns what the kernel paint writes into all the frames, which are numbered from 1.
func paintedFrames() (texels []byte) {
	for frame := range uint32(frameCount) {
		for y := range uint32(frameSide) {
			for x := range uint32(frameSide) {
				texels = binary.LittleEndian.AppendUint32(texels, x|y<<12|(frame+1)<<24)
			}
		}
	}
	return texels
}
