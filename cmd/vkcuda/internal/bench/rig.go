package bench

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/gpu/compute"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/shaders"
	"github.com/vkcuda/vkcuda/vk"
)

// A rig is the renderer of one method: a compute shader that reads every texel of a frame into
// another image. The Err of its Scope holds the first failure of setting up, after which the rig makes nothing.
type rig struct {
	*compute.Scope
	ctx           context.Context
	dev           *interop.Device
	vulkan        *vk.Device
	width, height int
	frame         uint32 // the number of the last frame
	owned         []io.Closer
	// check returns an error unless the last frame is right.
	check func() error

	consumer *compute.Program
	result   *vk.Image
	// done counts the submissions that the rig waits for itself.
	done      *vk.Timeline
	submitted uint64
}

const format = vk.FormatR8G8B8A8Unorm

func newRig(ctx context.Context, dev *interop.Device, width, height int) *rig {
	vulkan := dev.Vulkan()
	r := &rig{Scope: compute.NewScope(vulkan.Host()), ctx: ctx, dev: dev, vulkan: vulkan, width: width, height: height}
	r.done = own(r, func() (*vk.Timeline, error) { return r.vulkan.NewTimeline(vk.TimelineDesc{}) })
	r.result = r.plainImage()
	r.check = r.checkPattern
	return r
}

// own calls construct, and closes what it makes with the rig. After a failure it does nothing.
func own[T io.Closer](r *rig, construct func() (T, error)) (made T) {
	if r.Err != nil {
		return made
	}
	made, r.Err = construct()
	if r.Err == nil {
		r.owned = append(r.owned, made)
	}
	return made
}

// close waits for the GPU and frees everything. It drops its errors, because by now the results are in or
// another error is being returned.
func (r *rig) close() {
	if r.done != nil {
		if err := r.vulkan.Submit(r.counted(vk.Submission{})); err == nil {
			_ = r.done.Wait(context.WithoutCancel(r.ctx), r.submitted) // A device that fails runs nothing more.
		}
	}
	r.Close()
	for _, object := range slices.Backward(r.owned) {
		_ = object.Close()
	}
}

// counted makes a submission signal the next value of r.done.
func (r *rig) counted(s vk.Submission) vk.Submission {
	r.submitted++
	s.Signals = append(s.Signals, r.done.At(r.submitted))
	return s
}

func (r *rig) sharedDesc() interop.ImageDesc {
	return interop.ImageDesc{Width: r.width, Height: r.height, Format: format, Usage: vk.ImageUsageStorage}
}

// plainImage returns an image that is not shared with CUDA, in the general layout.
func (r *rig) plainImage() *vk.Image {
	img := own(r, func() (*vk.Image, error) {
		desc := vk.ImageDesc{Width: r.width, Height: r.height, Format: format, Usage: vk.ImageUsageStorage}
		return r.vulkan.NewImage(desc)
	})
	r.once(func(cmd vk.CommandBufferHandle) error {
		return r.vulkan.Barrier(cmd, vk.Barrier{Images: []vk.Transition{{Image: img.Handle(), To: vk.LayoutGeneral}}})
	})
	return img
}

func (r *rig) hostBuffer() *vk.Buffer {
	return own(r, func() (*vk.Buffer, error) {
		return r.vulkan.NewBuffer(vk.BufferDesc{Size: 4 * r.width * r.height, Memory: vk.MemoryHost})
	})
}

func (r *rig) level(img *vk.Image) vk.ImageLevel {
	return vk.ImageLevel{Image: img.Handle(), Layout: vk.LayoutGeneral, Width: r.width, Height: r.height}
}

// once runs commands after all that has been submitted, and waits for them.
func (r *rig) once(record func(vk.CommandBufferHandle) error) {
	commands := own(r, r.vulkan.NewCommandBuffer)
	if r.Err == nil {
		r.Err = r.runBetweenBarriers(commands, record)
	}
}

func (r *rig) runBetweenBarriers(commands *vk.CommandBuffer, record func(vk.CommandBufferHandle) error) error {
	cmd := commands.Handle()
	if err := commands.Begin(); err != nil {
		return err
	}
	if err := r.vulkan.Barrier(cmd, vk.Barrier{}); err != nil {
		return err
	}
	if err := record(cmd); err != nil {
		return err
	}
	if err := r.vulkan.Barrier(cmd, vk.Barrier{}); err != nil {
		return err
	}
	if err := commands.End(); err != nil {
		return err
	}
	if err := r.vulkan.Submit(r.counted(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}})); err != nil {
		return err
	}
	return r.done.Wait(r.ctx, r.submitted)
}

// submitTurn releases a turn, ends the commands that it was begun in, and submits them.
func (r *rig) submitTurn(commands *vk.CommandBuffer, turn interop.VulkanTurn) error {
	cmd := commands.Handle()
	if err := turn.Release(cmd); err != nil {
		return err
	}
	if err := commands.End(); err != nil {
		return err
	}
	return r.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, turn)
}

// waitForAll waits for every counted submission.
func (r *rig) waitForAll() error { return r.done.Wait(r.ctx, r.submitted) }

func (r *rig) file(name string) []byte {
	data, err := shaders.Files.ReadFile(name)
	r.Err = cmp.Or(r.Err, err)
	return data
}

func (r *rig) sharedKernel() *interop.Kernel {
	return own(r, func() (*interop.Kernel, error) { return r.dev.LoadKernel(r.file("bench.ptx"), "paint") })
}

func (r *rig) plainKernel() (kernel *cu.Kernel) {
	module := own(r, func() (*cu.Module, error) { return r.dev.CUDA().LoadModule(r.file("bench.ptx")) })
	if r.Err == nil {
		kernel, r.Err = module.Kernel("paint")
	}
	return kernel
}

// grid has blocks that write 256 bytes by 8 rows, which suits the GPU's tiling.
func (r *rig) grid() cu.Grid {
	return cu.Grid{Blocks: cu.Dim{X: (r.width/4 + 15) / 16, Y: (r.height + 7) / 8}, Threads: cu.Dim{X: 16, Y: 8}}
}

// readFrom prepares the shader for images that frames will be in.
func (r *rig) readFrom(frames ...vk.ImageHandle) {
	var sets [][]compute.Binding
	for _, frame := range frames {
		sets = append(sets, []compute.Binding{r.StorageImage(frame), r.StorageImage(r.result.Handle())})
	}
	r.consumer = r.NewProgram(r.file("consume.comp.spv"), sets...)
}

// consume records the shader on one of the images that readFrom was given.
func (r *rig) consume(cmd vk.CommandBufferHandle, frame int) {
	r.consumer.Dispatch(cmd, frame, (r.width+31)/32, (r.height+7)/8)
}

// lastFrame returns what the shader wrote, unless Err is set.
func (r *rig) lastFrame() []byte {
	rows := r.hostBuffer()
	r.once(func(cmd vk.CommandBufferHandle) error {
		return r.vulkan.CopyFromImage(cmd, vk.BufferOffset{Buffer: rows.Handle()}, r.level(r.result))
	})
	if r.Err != nil {
		return nil
	}
	defer rows.Close()
	return slices.Clone(rows.Bytes())
}

// checkPattern compares every texel that the shader wrote with what the kernel should have.
func (r *rig) checkPattern() error {
	texels := r.lastFrame()
	if r.Err != nil {
		return r.Err
	}
	for i := range r.width * r.height {
		x, y := uint32(i%r.width), uint32(i/r.width)
		if got, want := binary.LittleEndian.Uint32(texels[4*i:]), x|y<<12|r.frame<<24; got != want {
			return fmt.Errorf("in frame %d, texel %d,%d is %#08x, not %#08x", r.frame, x, y, got, want)
		}
	}
	return nil
}
