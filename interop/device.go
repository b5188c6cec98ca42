package interop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
	"github.com/vkcuda/vkcuda/vk"
)

// Options configure [Open]. The zero value takes the first GPU that both APIs see.
type Options struct {
	// UUID picks a GPU, unless it is all zero.
	UUID [16]byte
	// ComputeOnly takes a queue that cannot draw, on which the queue route is a little faster.
	ComputeOnly bool
	// Validate enables Vulkan's validation layer, whose messages go to Logger.
	Validate bool
	// Logger is also told when the device fails. It may be nil unless Validate is set.
	Logger *slog.Logger
}

// Host is what [Adopt] borrows.
type Host struct {
	// Vulkan must have enabled what [vk.SharingExtensions] describes.
	Vulkan vk.Host
	// CUDAContext is a CUcontext on the same GPU, or 0 for the primary one.
	CUDAContext uintptr
	// Logger is told when the device fails. It may be nil.
	Logger *slog.Logger
}

// A Device is one GPU seen through both APIs, and the parent of all that is made from it.
type Device struct {
	life   *life.Node
	vulkan *vk.Device
	cuda   *cu.Context
	logger *slog.Logger
	watch  watchdog
	// queues is the parent of what is made on borrowed queues. As the oldest child it is closed last,
	// after the turns have been waited for.
	queues *life.Node
	// ended is cancelled, by end, when the device is closed or fails.
	ended context.Context
	end   context.CancelCauseFunc

	modules moduleCache
	// queueRoute is nil if the device lacks it, and noQueueRoute then says why.
	queueRoute   *nvx.Device
	noQueueRoute error

	mu        sync.Mutex // also guards each resource's place in a hand-over
	exchanges map[*exchange]struct{}
	failure   error
	owned     []*io.Closer

	// launching is held for reading from a launch's check of its arguments until it is queued.
	launching sync.RWMutex

	firstValue uint64 // of new timelines; tests start near the 32-bit limit
}

// Open makes a Vulkan device and takes CUDA's primary context on the same GPU.
func Open(opts Options) (*Device, error) {
	if opts.Validate && opts.Logger == nil {
		return nil, errs.Invalid("interop: Options.Validate needs Options.Logger to receive the messages")
	}
	if err := fd.Supported(); err != nil {
		return nil, err
	}
	// A missing NVIDIA driver explains more than whatever Vulkan would say of it.
	cuda, err := cudaDevices()
	if err != nil {
		return nil, err
	}
	instance, err := vk.NewInstance(vk.InstanceDesc{Validate: opts.Validate})
	if err != nil {
		return nil, noVulkan(err, cuda)
	}
	d, err := openOn(instance, cuda, opts)
	if err != nil {
		return nil, errors.Join(err, instance.Close())
	}
	return d, nil
}

func openOn(instance *vk.Instance, cuda []cu.Device, opts Options) (*Device, error) {
	if opts.Validate {
		if err := instance.LogValidation(opts.Logger); err != nil {
			return nil, err
		}
	}
	physical, err := instance.PhysicalDevices()
	if err != nil {
		return nil, noVulkan(err, cuda)
	}
	gpus, err := pair(physical, cuda)
	if err != nil {
		return nil, err
	}
	var others []string
	for _, gpu := range gpus {
		if opts.UUID != [16]byte{} && opts.UUID != gpu.CUDA.UUID {
			others = append(others, fmt.Sprintf("%x", gpu.CUDA.UUID))
			continue
		}
		vulkan, err := instance.NewDevice(gpu.Vulkan, vk.DeviceDesc{ComputeOnly: opts.ComputeOnly})
		if err != nil {
			return nil, err
		}
		return newDevice(vulkan, instance, gpu.CUDA.Open, opts.Logger)
	}
	return nil, errs.New(ErrNoDevice, "interop: Options.UUID is %x, but the GPUs that can share are %v", opts.UUID, others)
}

// Adopt borrows the caller's Vulkan device, and their CUDA context or else the primary one.
// Close the result before destroying either.
func Adopt(host Host) (*Device, error) {
	if err := cmp.Or(fd.Supported(), host.Vulkan.CheckSharing()); err != nil {
		return nil, err
	}
	vulkan, err := vk.BorrowDevice(host.Vulkan)
	if err != nil {
		return nil, err
	}
	gpus, err := findTwins([]vk.PhysicalDevice{vulkan.Physical()})
	if err != nil {
		return nil, errors.Join(err, vulkan.Close())
	}
	openCUDA := gpus[0].CUDA.Open
	if host.CUDAContext != 0 {
		openCUDA = func() (*cu.Context, error) { return gpus[0].CUDA.BorrowContext(host.CUDAContext) }
	}
	d, err := newDevice(vulkan, vulkan, openCUDA, host.Logger)
	if err != nil {
		return nil, errors.Join(err, vulkan.Close())
	}
	return d, nil
}

// newDevice takes over vulkanRoot, the parent of all on the Vulkan side, if it succeeds.
func newDevice(vulkan *vk.Device, vulkanRoot io.Closer, openCUDA func() (*cu.Context, error), logger *slog.Logger) (*Device, error) {
	cuda, err := openCUDA()
	if err != nil {
		return nil, err
	}
	d := &Device{vulkan: vulkan, cuda: cuda, logger: cmp.Or(logger, slog.New(slog.DiscardHandler)), exchanges: map[*exchange]struct{}{}}
	d.ended, d.end = context.WithCancelCause(context.Background())
	d.queueRoute, d.noQueueRoute = nvx.Open(vulkan.Host())
	d.modules.loaded = map[string]*module{}
	if err := d.watch.start(d); err != nil {
		return nil, errors.Join(err, cuda.Close())
	}
	d.life = life.New(nil, "interop: device", func() error {
		d.watch.stop()
		return errors.Join(cuda.Close(), vulkanRoot.Close())
	})
	d.queues = life.New(d.life, "interop: queues", nil)
	return d, nil
}

// Vulkan returns the Vulkan side, which the device owns: do not close it.
func (d *Device) Vulkan() *vk.Device { return d.vulkan }

// CUDA returns the CUDA side, which the device owns: do not close it.
func (d *Device) CUDA() *cu.Context { return d.cuda }

// Close waits for the library's work and closes all that was made from the device. Blocked calls
// return [ErrClosed]. No goroutine may still be recording commands that use its resources.
func (d *Device) Close() error {
	d.end(fmt.Errorf("interop: device is %w", ErrClosed))
	for _, ex := range d.allExchanges() {
		ex.shutForClose()
	}
	err := d.closeOwned()
	// A submission in progress may use kernels and resources that are newer, and so would close first.
	for _, ex := range d.allExchanges() {
		err = errors.Join(err, ex.life.Close())
	}
	return errors.Join(err, d.life.Close())
}

func (d *Device) allExchanges() []*exchange {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Collect(maps.Keys(d.exchanges))
}

// enter keeps the device alive until d.life.Leave, unless it is closed or has failed.
func (d *Device) enter() error {
	if err := d.life.Enter(); err != nil {
		return err
	}
	if err := d.failed(); err != nil {
		d.life.Leave()
		return err
	}
	return nil
}
