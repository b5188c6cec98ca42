package selftest

import (
	"context"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// inCUDA runs f in the next CUDA turn of a source.
func inCUDA(ctx context.Context, from interop.Source, f func(interop.CUDATurn) error) error {
	turn, err := from.BeginCUDA(ctx)
	if err != nil {
		return err
	}
	defer turn.Abandon()
	if err := f(turn); err != nil {
		return err
	}
	return turn.End()
}

// onStream runs f with the stream of the next CUDA turn of a source.
func onStream(ctx context.Context, from interop.Source, f func(*cu.Stream) error) error {
	return inCUDA(ctx, from, func(turn interop.CUDATurn) error { return turn.Do(f) })
}

// inVulkan records the next Vulkan turn of a source into commands, and submits it.
func inVulkan(
	ctx context.Context, dev *interop.Device, from interop.Source, commands *vk.CommandBuffer,
	record func(interop.VulkanTurn, vk.CommandBufferHandle) error,
) (turn interop.VulkanTurn, err error) {
	cmd := commands.Handle()
	if err := commands.Begin(); err != nil {
		return turn, err
	}
	if turn, err = from.BeginVulkan(ctx, cmd); err != nil {
		return turn, err
	}
	defer turn.Abandon()
	if err := record(turn, cmd); err != nil {
		return turn, err
	}
	if err := turn.Release(cmd); err != nil {
		return turn, err
	}
	if err := commands.End(); err != nil {
		return turn, err
	}
	return turn, dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, turn)
}
