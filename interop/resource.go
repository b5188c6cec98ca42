package interop

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/life"
	"github.com/vkcuda/vkcuda/vk"
)

// A Resource is an *[Image] or a *[Buffer].
type Resource interface {
	io.Closer
	shared() *resource
}

// resource is what images and buffers have in common.
type resource struct {
	dev      *Device
	life     *life.Node
	name     string
	external *cu.ExternalMemory // the parent of all on the CUDA side
	// placing holds a token while a transfer finds the resource a hand-over.
	placing chan struct{}

	// Guarded by dev.mu.
	slot   *slot // the hand-over that it is in, or nil
	closed bool  // if set while in a hand-over, that destroys the resource when it ends
}

// exportable is a vk.Image or a vk.Buffer.
type exportable interface {
	io.Closer
	Export() (vk.ExportedMemory, error)
}

func describe(kind, label string) string {
	if label == "" {
		return kind
	}
	return fmt.Sprintf("%s %q", kind, label)
}

// share imports the memory of a Vulkan resource, which it takes over even if it fails.
func (d *Device) share(name string, vulkan exportable) (*resource, error) {
	exported, err := vulkan.Export()
	if err != nil {
		return nil, errors.Join(err, vulkan.Close())
	}
	defer exported.File.Close()
	external, err := d.cuda.ImportMemory(cu.ExternalMemoryDesc{File: exported.File, Size: exported.Size, Dedicated: exported.Dedicated})
	if err != nil {
		return nil, errors.Join(err, vulkan.Close())
	}
	release := func() error { return errors.Join(external.Close(), vulkan.Close()) }
	return &resource{dev: d, life: life.New(d.life, name, release), name: name, external: external, placing: make(chan struct{}, 1)}, nil
}

// Close waits for the GPU's work on the resource and frees it. If it is in a [Handover] or a
// [Ring], that is closed too.
func (r *resource) Close() error {
	r.dev.mu.Lock()
	r.closed = true
	s := r.slot
	r.dev.mu.Unlock()
	if s != nil {
		return s.ex.close()
	}
	return r.life.Close()
}

func (r *resource) currentSlot() *slot {
	r.dev.mu.Lock()
	defer r.dev.mu.Unlock()
	return r.slot
}

// settledSlot is currentSlot, once a hand-over that is on its way out has gone.
func (r *resource) settledSlot(ctx context.Context) (*slot, error) {
	for {
		s := r.currentSlot()
		if s == nil || !s.ex.ending() {
			return s, nil
		}
		if err := s.ex.life.AwaitRelease(ctx); err != nil {
			return nil, err
		}
	}
}

// build makes something out of new resources. create gives each to keep as soon as it exists,
// so that all are closed again on failure. They are handed to CUDA before build returns.
func build[T any](ctx context.Context, d *Device, create func(keep func(Resource)) (*T, error)) (result *T, err error) {
	err = d.runJob(ctx, func(j *job) (err error) {
		var made []Resource
		result, err = create(func(r Resource) {
			made, j.products = append(made, r), append(j.products, r.Close)
		})
		if err != nil {
			return err
		}
		return j.releaseToCUDA(made)
	}, func() error { return nil })
	if err != nil {
		return nil, err
	}
	return result, nil
}

// releaseToCUDA puts new resources in the state that they rest in between turns. Otherwise the
// first Vulkan turn would start from the undefined layout, and could discard CUDA's frame.
func (j *job) releaseToCUDA(resources []Resource) error {
	vulkan := j.dev.vulkan
	done, err := vulkan.NewTimeline(vk.TimelineDesc{})
	if err != nil {
		return err
	}
	j.tools = append(j.tools, done.Close)
	cmd, err := j.beginCommands()
	if err != nil {
		return err
	}
	barrier := barrierFor(resources, vk.Release, func(*Image) vk.Layout { return vk.LayoutUndefined })
	if err := errors.Join(vulkan.Barrier(cmd.Handle(), barrier), cmd.End()); err != nil {
		return err
	}
	j.timeline, j.value = done, 1
	return vulkan.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd.Handle()}, Signals: []vk.Point{done.At(1)}})
}

// barrierFor moves resources between their resting state and Vulkan's layout for them.
func barrierFor(resources []Resource, ownership vk.Ownership, layout func(*Image) vk.Layout) vk.Barrier {
	barrier := vk.Barrier{Ownership: ownership}
	for _, r := range resources {
		switch r := r.(type) {
		case *Buffer:
			barrier.Buffers = append(barrier.Buffers, r.Vulkan())
		case *Image:
			transition := vk.Transition{Image: r.Vulkan(), From: vk.LayoutGeneral, To: layout(r)}
			if ownership == vk.Release {
				transition.From, transition.To = transition.To, transition.From
			}
			barrier.Images = append(barrier.Images, transition)
		}
	}
	return barrier
}
