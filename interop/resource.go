package interop

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/vk"
)

// A Resource is an *[Image] or a *[Buffer].
type Resource interface {
	io.Closer
	shared() *resource
}

// resource is what images and buffers have in common.
type resource struct {
	dev  *Device
	life *life.Node
	name string
	at   Place
	self Resource // the buffer or whole image
	origin
	// placing holds a token while a transfer finds the resource a hand-over.
	placing chan struct{}

	mu    sync.Mutex  // also guards what the queue route makes on first use
	views []io.Closer // arrays and image views

	// Guarded by dev.mu.
	slot   *slot // the hand-over that it is in, or nil
	closed bool  // if set while in a hand-over, that destroys the resource when it ends
}

// origin is what may differ about a resource that the library did not allocate.
type origin struct {
	// resting says that it already is as it rests between turns; otherwise layout is its layout.
	resting bool
	layout  vk.Layout
	// The rest is of the caller's own VkBuffer or VkImage.
	borrowed, concurrent, unreadable, unwritable bool
}

func describe(kind, label string) string {
	if label == "" {
		return kind
	}
	return fmt.Sprintf("%s %q", kind, label)
}

// blame says which object an error is about.
func blame(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("interop: %s: %w", name, err)
}

// newResource takes over a vk.Buffer or vk.Image. The result has been entered,
// as closing its block could close it at any moment; build leaves it.
func (d *Device) newResource(self Resource, name string, vulkan io.Closer, at Place) *resource {
	r := &resource{dev: d, name: name, self: self, at: at, placing: make(chan struct{}, 1)}
	r.life = life.New(d.life, name, func() (err error) {
		for _, view := range r.views {
			err = errors.Join(err, view.Close())
		}
		return errors.Join(err, vulkan.Close(), at.Block.leave(r))
	})
	_ = r.life.Enter() // nobody else has it yet
	at.Block.join(r)
	return r
}

// Close waits for the GPU's work on the resource and frees it. If it is in a [Handover] or a
// [Ring], that is closed too. While a launch on the queue route has it and is not yet submitted, the
// freeing follows that launch.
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
			j.tools = append(j.tools, func() error {
				r.shared().life.Leave()
				return nil
			})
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
	arriving := slices.DeleteFunc(slices.Clone(resources), func(r Resource) bool { return r.shared().resting })
	release := barriersFor(arriving, vk.OwnershipRelease, func(img *Image) vk.Layout { return img.layout }, general)
	if err := errors.Join(release.record(vulkan, cmd.Handle()), cmd.End()); err != nil {
		return err
	}
	j.timeline, j.value = done, 1
	return vulkan.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{cmd.Handle()}, Signals: []vk.Point{done.At(1)}})
}

// checkResources refuses what is not a resource, and returns each plane as its whole image.
func checkResources(resources []Resource) ([]Resource, error) {
	if len(resources) == 0 {
		return nil, errs.Invalid("interop: a hand-over needs at least one resource")
	}
	checked := slices.Clone(resources)
	for i, r := range resources {
		switch r.(type) {
		case *Image, *Buffer:
		default:
			return nil, errs.Invalid("interop: a resource must be an *Image or a *Buffer, not %T", r)
		}
		if r.shared() == nil {
			return nil, errs.Invalid("interop: a resource is nil")
		}
		if img, ok := r.(*Image); ok {
			checked[i] = img.whole
		}
	}
	return checked, nil
}
