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
	// The cleanUps run when the job ends, last first. If it has failed, the undos run after them.
	cleanUps, undos []func() error
}

func (j *job) atEnd(cleanUp func() error) { j.cleanUps = append(j.cleanUps, cleanUp) }

// runJob calls submit, waits for the GPU and calls collect. All of that happens on the caller's
// goroutine, which may be the only one that is allowed to use the queue. If ctx ends during the wait,
// another goroutine cleans up once the GPU has finished.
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
	if err == nil {
		return j.end(collect())
	}
	endOnceIdle := func() error {
		_ = j.timeline.Wait(context.Background(), j.value) // The GPU may still be using what end frees.
		return j.end(err)
	}
	if !errors.Is(err, ctx.Err()) {
		return endOnceIdle()
	}
	go func() { _ = endOnceIdle() }()
	return err
}

func (j *job) end(err error) error {
	defer j.dev.life.Leave()
	steps := j.cleanUps
	if j.dev.observe(err) != nil {
		steps = slices.Concat(j.undos, j.cleanUps)
	}
	for _, step := range slices.Backward(steps) {
		err = errors.Join(err, step())
	}
	return err
}

// build makes something out of new resources. create gives each resource to keep as soon as it exists,
// so that all of them are closed again on failure. They are handed to CUDA before build returns.
func build[T any](ctx context.Context, d *Device, create func(keep func(Resource)) (*T, error)) (*T, error) {
	var result *T
	submit := func(j *job) (err error) {
		var made []Resource
		result, err = create(func(r Resource) {
			made = append(made, r)
			j.undos = append(j.undos, r.Close)
			j.atEnd(func() error {
				r.shared().life.Leave() // newResource entered it.
				return nil
			})
		})
		if err != nil {
			return err
		}
		return j.releaseToCUDA(made)
	}
	if err := d.runJob(ctx, submit, func() error { return nil }); err != nil {
		return nil, err
	}
	return result, nil
}

// releaseToCUDA puts new resources in the state that they rest in between turns. Otherwise the first
// Vulkan turn would start from the undefined layout, and could discard CUDA's frame.
func (j *job) releaseToCUDA(resources []Resource) error {
	vulkan := j.dev.vulkan
	done, err := vulkan.NewTimeline(vk.TimelineDesc{})
	if err != nil {
		return err
	}
	j.atEnd(done.Close)
	commands, err := vulkan.NewCommandBuffer()
	if err != nil {
		return err
	}
	j.atEnd(commands.Close)
	if err := commands.Begin(); err != nil {
		return err
	}
	arriving := slices.DeleteFunc(slices.Clone(resources), func(r Resource) bool { return r.shared().resting })
	presentLayout := func(img *Image) vk.Layout { return img.layout }
	release := barriersFor(arriving, vk.OwnershipRelease, presentLayout, general)
	if err := release.record(vulkan, commands.Handle()); err != nil {
		return err
	}
	if err := commands.End(); err != nil {
		return err
	}
	j.timeline, j.value = done, 1
	return vulkan.Submit(vk.Submission{
		Commands: []vk.CommandBufferHandle{commands.Handle()}, Signals: []vk.Point{done.At(1)},
	})
}
