package interop

import (
	"context"
	"errors"
	"slices"

	"github.com/vkcuda/vkcuda/vk"
)

// A job is a single submission of the library's own that the host waits for.
type job struct {
	dev *Device
	// The job is done when timeline reaches value.
	timeline *vk.Timeline
	value    uint64
	// tools are closed when it ends, and products too if it fails.
	tools, products []func() error
}

// runJob calls submit, waits for the GPU and calls collect, all on the caller's goroutine, which
// may be the only one allowed to use the queue. If ctx ends during the wait, the cleaning up is
// left to another goroutine.
func (d *Device) runJob(ctx context.Context, submit func(*job) error, collect func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := d.enter(); err != nil {
		return err
	}
	j := &job{dev: d}
	if err := submit(j); err != nil {
		return j.end(err)
	}
	err := j.timeline.Wait(ctx, j.value)
	if err == nil || errors.Is(err, ErrClosed) { // a timeline is closed only after its work has finished
		return j.end(collect())
	}
	cleanUp := func() error {
		_ = j.timeline.Wait(context.Background(), j.value) // the GPU may still be using the tools
		return j.end(err)
	}
	if !errors.Is(err, ctx.Err()) {
		return cleanUp()
	}
	go func() { _ = cleanUp() }()
	return err
}

func (j *job) end(err error) error {
	defer j.dev.life.Leave()
	closers := j.tools
	if j.dev.observe(err) != nil {
		closers = slices.Concat(j.products, j.tools)
	}
	for _, closer := range slices.Backward(closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (j *job) beginCommands() (*vk.CommandBuffer, error) {
	cmd, err := j.dev.vulkan.NewCommandBuffer()
	if err != nil {
		return nil, err
	}
	j.tools = append(j.tools, cmd.Close)
	return cmd, cmd.Begin()
}
