package bench

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// repeat makes a loop that calls step for each frame, and then waits for the last frame.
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

// ringLoop is the library's method, and runs the same code on both routes.
func ringLoop(route interop.Route, depth int) func(*rig) (loop, error) {
	return func(r *rig) (loop, error) {
		kernel := r.sharedKernel()
		desc := interop.RingDesc{Route: route, Depth: depth, Images: []interop.ImageDesc{r.sharedDesc()}}
		ring := own(r, func() (*interop.Ring, error) { return r.dev.NewRing(r.ctx, desc) })
		if r.Err != nil {
			return nil, r.Err
		}
		var images []vk.ImageHandle
		for slot := range depth {
			images = append(images, ring.Image(slot, 0).Vulkan())
		}
		r.readFrom(images...)
		// The ring lets the host run two laps ahead.
		buffers := r.commandBuffers(2 * depth)
		turns := make([]interop.VulkanTurn, len(buffers))
		return r.repeat(func() (err error) {
			if err := r.paint(ring, kernel, 1); err != nil {
				return err
			}
			index := int(r.frame) % len(buffers)
			commands := buffers[index]
			turn := &turns[index]
			if err := turn.Wait(r.ctx); err != nil { // The turn that last used these commands must be finished.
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
			return r.submitTurn(commands, *turn)
		}, func() error { return turns[int(r.frame)%len(turns)].Wait(r.ctx) })
	}
}

// paint takes one CUDA turn of source, and launches the kernel in it for each of the last count frames.
func (r *rig) paint(source interop.Source, kernel *interop.Kernel, count int) error {
	turn, err := source.BeginCUDA(r.ctx)
	if err != nil {
		return err
	}
	surface := turn.Image(0).Surface(0)
	first := r.frame + 1 - uint32(count)
	for i := range uint32(count) {
		if err := turn.Launch(kernel, r.grid(), surface, int32(r.width), int32(r.height), first+i); err != nil {
			turn.Abandon()
			return err
		}
	}
	return turn.End()
}

// sampleLoop is the method of NVIDIA's sample: one image, and a binary semaphore in each direction.
func sampleLoop(r *rig) (loop, error) {
	share := func() (*vk.Semaphore, *cu.Semaphore) {
		semaphore := own(r, func() (*vk.Semaphore, error) {
			return r.vulkan.NewBinarySemaphore(vk.SemaphoreDesc{Exportable: true})
		})
		return semaphore, own(r, func() (*cu.Semaphore, error) {
			return r.dev.ImportSemaphore(interop.SemaphoreSource{Semaphore: semaphore.Handle(), Binary: true})
		})
	}
	painted, paintedInCUDA := share()
	read, readInCUDA := share()
	img := own(r, func() (*interop.Image, error) { return r.dev.NewImage(r.ctx, r.sharedDesc()) })
	kernel := r.plainKernel()
	stream := own(r, r.dev.CUDA().NewStream)
	buffers := r.commandBuffers(6)
	if r.Err != nil {
		return nil, r.Err
	}
	r.readFrom(img.Vulkan())
	surface := img.Surface(0).Handle()
	whole := []vk.Transition{{Image: img.Vulkan(), From: vk.LayoutGeneral, To: vk.LayoutGeneral}}
	paint := func() error {
		if r.frame > 1 {
			if err := stream.WaitSemaphore(readInCUDA, 0); err != nil {
				return err
			}
		}
		if err := stream.Launch(kernel, r.grid(), surface, int32(r.width), int32(r.height), r.frame); err != nil {
			return err
		}
		return stream.SignalSemaphore(paintedInCUDA, 0)
	}
	return r.repeat(func() error {
		if err := paint(); err != nil {
			return err
		}
		// The submission that last used these commands must be finished.
		next := r.submitted + 1
		if err := r.done.Wait(r.ctx, next-min(next, uint64(len(buffers)))); err != nil {
			return err
		}
		commands := buffers[int(r.frame)%len(buffers)]
		if err := r.recordSample(commands, whole); err != nil {
			return err
		}
		r.submitted++
		return r.vulkan.Submit(vk.Submission{
			Waits:    []vk.Point{{Semaphore: painted.Handle()}},
			Commands: []vk.CommandBufferHandle{commands.Handle()},
			Signals:  []vk.Point{{Semaphore: read.Handle()}, r.done.At(r.submitted)},
		})
	}, r.waitForAll)
}

// recordSample records commands that acquire the shared image, read it, and release it.
func (r *rig) recordSample(commands *vk.CommandBuffer, shared []vk.Transition) error {
	cmd := commands.Handle()
	if err := commands.Begin(); err != nil {
		return err
	}
	acquire := vk.Barrier{Ownership: vk.OwnershipAcquire, Narrow: true, Images: shared}
	if err := r.vulkan.Barrier(cmd, acquire); err != nil {
		return err
	}
	r.consume(cmd, 0)
	if err := r.vulkan.Barrier(cmd, vk.Barrier{Ownership: vk.OwnershipRelease, Images: shared}); err != nil {
		return err
	}
	return commands.End()
}

// hostLoop shares nothing: each frame goes through pinned host memory.
func hostLoop(r *rig) (loop, error) {
	cuda := r.dev.CUDA()
	array := own(r, func() (*cu.Array, error) {
		desc := cu.ArrayDesc{Width: r.width, Height: r.height, Format: cu.FormatUint8, Channels: 4, Surface: true}
		return cuda.NewArray(desc)
	})
	surface := own(r, func() (*cu.Surface, error) { return array.NewSurface() })
	pinned := own(r, func() (*cu.PinnedMemory, error) { return cuda.NewPinnedMemory(4 * r.width * r.height) })
	kernel := r.plainKernel()
	stream := own(r, cuda.NewStream)
	staging := r.hostBuffer()
	img := r.plainImage()
	commands := own(r, r.vulkan.NewCommandBuffer)
	if r.Err != nil {
		return nil, r.Err
	}
	r.readFrom(img.Handle())
	return r.repeat(func() error {
		if err := stream.Launch(kernel, r.grid(), surface, int32(r.width), int32(r.height), r.frame); err != nil {
			return err
		}
		if err := stream.CopyFromArray(pinned.Ptr(), 4*r.width, array); err != nil {
			return err
		}
		if err := stream.Wait(r.ctx); err != nil {
			return err
		}
		if err := r.waitForAll(); err != nil { // The last frame must be out of the staging buffer.
			return err
		}
		copy(staging.Bytes(), pinned.Bytes())
		if err := r.recordUpload(commands, img, staging); err != nil {
			return err
		}
		return r.vulkan.Submit(r.counted(vk.Submission{Commands: []vk.CommandBufferHandle{commands.Handle()}}))
	}, r.waitForAll)
}

// recordUpload records commands that copy a frame from the staging buffer into an image, and read the image.
func (r *rig) recordUpload(commands *vk.CommandBuffer, img *vk.Image, staging *vk.Buffer) error {
	cmd := commands.Handle()
	if err := commands.Begin(); err != nil {
		return err
	}
	if err := r.vulkan.CopyToImage(cmd, r.level(img), vk.BufferOffset{Buffer: staging.Handle()}); err != nil {
		return err
	}
	if err := r.vulkan.Barrier(cmd, vk.Barrier{Narrow: true}); err != nil {
		return err
	}
	r.consume(cmd, 0)
	return commands.End()
}

// floorLoop runs the kernel for all the frames, and then the shader as often. Nothing is handed over
// between frames, so it measures the time of the two passes alone.
func floorLoop(r *rig) (loop, error) {
	img := own(r, func() (*interop.Image, error) { return r.dev.NewImage(r.ctx, r.sharedDesc()) })
	handover := own(r, func() (*interop.Handover, error) { return r.dev.NewHandover(r.ctx, img) })
	kernel := r.sharedKernel()
	commands := own(r, r.vulkan.NewCommandBuffer)
	if r.Err != nil {
		return nil, r.Err
	}
	r.readFrom(img.Vulkan())
	return func(frames int) error {
		r.frame += uint32(frames)
		if err := r.paint(handover, kernel, frames); err != nil {
			return err
		}
		if err := commands.Begin(); err != nil {
			return err
		}
		cmd := commands.Handle()
		reading, err := handover.BeginVulkan(r.ctx, cmd)
		if err != nil {
			return err
		}
		defer reading.Abandon()
		for range frames {
			r.consume(cmd, 0)
			if err := r.vulkan.Barrier(cmd, vk.Barrier{Narrow: true}); err != nil {
				return err
			}
		}
		if err := r.submitTurn(commands, reading); err != nil {
			return err
		}
		return reading.Wait(r.ctx)
	}, r.Err
}
