package bench

import (
	"cmp"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// repeat makes a loop of one frame's step and the wait for the last.
func (r *rig) repeat(step, wait func() error) (loop, error) {
	return func(frames int) error {
		for range frames {
			r.frame++
			if err := step(); err != nil {
				return err
			}
		}
		return wait()
	}, r.Err
}

func (r *rig) commandBuffers(count int) []*vk.CommandBuffer {
	buffers := make([]*vk.CommandBuffer, count)
	for i := range buffers {
		buffers[i] = own(r, r.vulkan.NewCommandBuffer)
	}
	return buffers
}

// ringLoop is the library's way, and the same code on both routes.
func ringLoop(route interop.Route, depth int) func(*rig) (loop, error) {
	return func(r *rig) (loop, error) {
		kernel, ring := r.sharedKernel(), own(r, func() (*interop.Ring, error) {
			return r.dev.NewRing(r.ctx, interop.RingDesc{Route: route, Depth: depth, Images: []interop.ImageDesc{r.sharedDesc()}})
		})
		if r.Err != nil {
			return nil, r.Err
		}
		var images []vk.ImageHandle
		for slot := range depth {
			images = append(images, ring.Image(slot, 0).Vulkan())
		}
		r.readFrom(images...)
		// The ring lets the host run two laps ahead.
		buffers, turns := r.commandBuffers(2*depth), make([]interop.VulkanTurn, 2*depth)
		return r.repeat(func() error {
			painting, err := ring.BeginCUDA(r.ctx)
			if err != nil {
				return err
			}
			commands, turn := buffers[int(r.frame)%len(turns)], &turns[int(r.frame)%len(turns)]
			err = cmp.Or(painting.Launch(kernel, r.grid(), painting.Image(0).Surface(0), int32(r.width), int32(r.height), r.frame), painting.End(), turn.Wait(r.ctx))
			if err != nil {
				return err
			}
			cmd := commands.Handle()
			if err := commands.Begin(); err != nil {
				return err
			}
			if *turn, err = ring.BeginVulkan(r.ctx, cmd); err != nil {
				return err
			}
			r.consume(cmd, turn.Slot())
			return cmp.Or(turn.Release(cmd), commands.End(), r.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, *turn))
		}, func() error { return turns[int(r.frame)%len(turns)].Wait(r.ctx) })
	}
}

// sampleLoop is the usual way: one image, and a binary semaphore in each direction.
func sampleLoop(r *rig) (loop, error) {
	share := func() (*vk.Semaphore, *cu.Semaphore) {
		semaphore := own(r, func() (*vk.Semaphore, error) { return r.vulkan.NewBinarySemaphore(vk.SemaphoreDesc{Exportable: true}) })
		return semaphore, own(r, func() (*cu.Semaphore, error) {
			return r.dev.ImportSemaphore(interop.SemaphoreSource{Semaphore: semaphore.Handle(), Binary: true})
		})
	}
	painted, paintedInCUDA := share()
	read, readInCUDA := share()
	img := own(r, func() (*interop.Image, error) { return r.dev.NewImage(r.ctx, r.sharedDesc()) })
	kernel, stream, buffers := r.plainKernel(), own(r, r.dev.CUDA().NewStream), r.commandBuffers(6)
	if r.Err != nil {
		return nil, r.Err
	}
	r.readFrom(img.Vulkan())
	surface, whole := img.Surface(0).Handle(), []vk.Transition{{Image: img.Vulkan(), From: vk.LayoutGeneral, To: vk.LayoutGeneral}}
	return r.repeat(func() (err error) {
		if r.frame > 1 {
			err = stream.WaitSemaphore(readInCUDA, 0)
		}
		commands := buffers[int(r.frame)%len(buffers)]
		err = cmp.Or(err, stream.Launch(kernel, r.grid(), surface, int32(r.width), int32(r.height), r.frame), stream.SignalSemaphore(paintedInCUDA, 0),
			r.done.Wait(r.ctx, r.submitted+1-min(r.submitted+1, uint64(len(buffers)))))
		if err != nil {
			return err
		}
		cmd := commands.Handle()
		err = cmp.Or(commands.Begin(), r.vulkan.Barrier(cmd, vk.Barrier{Ownership: vk.OwnershipAcquire, Narrow: true, Images: whole}))
		r.consume(cmd, 0)
		if err := cmp.Or(err, r.vulkan.Barrier(cmd, vk.Barrier{Ownership: vk.OwnershipRelease, Images: whole}), commands.End()); err != nil {
			return err
		}
		r.submitted++
		return r.vulkan.Submit(vk.Submission{
			Waits: []vk.Point{{Semaphore: painted.Handle()}}, Commands: []vk.CommandBufferHandle{cmd},
			Signals: []vk.Point{{Semaphore: read.Handle()}, r.done.At(r.submitted)},
		})
	}, func() error { return r.done.Wait(r.ctx, r.submitted) })
}

// hostLoop shares nothing: each frame goes through pinned host memory.
func hostLoop(r *rig) (loop, error) {
	cuda := r.dev.CUDA()
	array := own(r, func() (*cu.Array, error) {
		return cuda.NewArray(cu.ArrayDesc{Width: r.width, Height: r.height, Format: cu.FormatUint8, Channels: 4, Surface: true})
	})
	surface := own(r, func() (*cu.Surface, error) { return array.NewSurface() })
	pinned := own(r, func() (*cu.PinnedMemory, error) { return cuda.NewPinnedMemory(4 * r.width * r.height) })
	kernel, stream, staging, img, commands := r.plainKernel(), own(r, cuda.NewStream), r.hostBuffer(), r.plainImage(), own(r, r.vulkan.NewCommandBuffer)
	if r.Err != nil {
		return nil, r.Err
	}
	r.readFrom(img.Handle())
	wait := func() error { return r.done.Wait(r.ctx, r.submitted) }
	return r.repeat(func() error {
		err := cmp.Or(stream.Launch(kernel, r.grid(), surface, int32(r.width), int32(r.height), r.frame),
			stream.CopyFromArray(pinned.Ptr(), 4*r.width, array), stream.Wait(r.ctx), wait())
		if err != nil {
			return err
		}
		copy(staging.Bytes(), pinned.Bytes())
		cmd := commands.Handle()
		err = cmp.Or(commands.Begin(), r.vulkan.CopyToImage(cmd, r.level(img), vk.BufferOffset{Buffer: staging.Handle()}), r.vulkan.Barrier(cmd, vk.Barrier{Narrow: true}))
		r.consume(cmd, 0)
		if err := cmp.Or(err, commands.End()); err != nil {
			return err
		}
		return r.vulkan.Submit(r.counted(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}))
	}, wait)
}

// floorLoop runs the kernel for all the frames, and then the shader as often. Nothing is handed over
// between frames, so its time is the two passes' own.
func floorLoop(r *rig) (loop, error) {
	img := own(r, func() (*interop.Image, error) { return r.dev.NewImage(r.ctx, r.sharedDesc()) })
	handover := own(r, func() (*interop.Handover, error) { return r.dev.NewHandover(r.ctx, img) })
	kernel, commands := r.sharedKernel(), own(r, r.vulkan.NewCommandBuffer)
	if r.Err != nil {
		return nil, r.Err
	}
	r.readFrom(img.Vulkan())
	return func(frames int) error {
		painting, err := handover.BeginCUDA(r.ctx)
		for i := 0; err == nil && i < frames; i++ {
			r.frame++
			err = painting.Launch(kernel, r.grid(), img.Surface(0), int32(r.width), int32(r.height), r.frame)
		}
		if err := cmp.Or(err, painting.End(), commands.Begin()); err != nil {
			return err
		}
		cmd := commands.Handle()
		reading, err := handover.BeginVulkan(r.ctx, cmd)
		for i := 0; err == nil && i < frames; i++ {
			r.consume(cmd, 0)
			err = r.vulkan.Barrier(cmd, vk.Barrier{Narrow: true})
		}
		return cmp.Or(err, reading.Release(cmd), commands.End(), r.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd}}, reading), reading.Wait(r.ctx))
	}, r.Err
}
