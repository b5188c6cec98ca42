package interop

import (
	"fmt"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A binder gives the addresses and handles by which one route knows kernels and resources. Those must have been
// entered.
type binder interface {
	// launch checks that the route can run a kernel on a grid.
	launch(*Kernel, cu.Grid) (launch, error)
	address(Pointer) (uint64, error)
	surface(Surface) (uint64, error)
	texture(Texture) (uint64, error)
	// bufferOf checks that kernels can follow a raw address. It returns the buffer that the work must then hold,
	// which may be nil.
	bufferOf(*Device, cu.DevicePtr) (*Buffer, error)
}

// binderFor returns the binder of a route, unless the device lacks that route.
func (d *Device) binderFor(route Route) (binder, error) {
	switch route {
	case RouteStream:
		return streamBinder{}, nil
	case RouteQueue:
		return queueBinder{}, d.checkQueueRoute(d.vulkan)
	}
	return nil, errs.Invalid("interop: the route is %v; it must be RouteStream or RouteQueue", route)
}

// streamBinder gives CUDA's own addresses and objects.
type streamBinder struct{}

func (streamBinder) launch(k *Kernel, grid cu.Grid) (launch, error) {
	grid, err := innerCU.CheckGrid(k.cuda, grid)
	return launch{kernel: k.cuda, grid: grid}, blameKernel(k.name, err)
}

func (streamBinder) address(p Pointer) (uint64, error) { return uint64(p.ptr()), nil }
func (streamBinder) surface(s Surface) (uint64, error) {
	return s.image.surfaces[s.level].Handle(), nil
}
func (streamBinder) texture(t Texture) (uint64, error)               { return t.cuda.Handle(), nil }
func (streamBinder) bufferOf(*Device, cu.DevicePtr) (*Buffer, error) { return nil, nil }

// queueBinder gives Vulkan's buffer addresses, and the handles of image views that it makes on first use.
type queueBinder struct{}

func (queueBinder) launch(k *Kernel, grid cu.Grid) (launch, error) {
	grid, err := innerCU.CheckGrid(k.cuda, grid)
	if err != nil {
		return launch{}, blameKernel(k.name, err)
	}
	l, err := k.forQueue(grid)
	return l, blameKernel(k.name, err)
}

func (queueBinder) address(p Pointer) (uint64, error) {
	buffer, isBuffer := p.buffer()
	switch {
	case p.source == nil:
		return 0, notInQueue("%s is out of reach; use a shared Buffer", p.name())
	case !isBuffer:
		return 0, notInQueue("%s has no address, as Vulkan gives images none", p.source.name)
	case buffer.address == 0:
		return 0, notInQueue("%s needs vk.BufferUsageAddress in its Usage", buffer.name)
	}
	return buffer.address + uint64(p.offset), nil
}

func (queueBinder) surface(s Surface) (uint64, error) { return s.image.queueSurface(s.level) }
func (queueBinder) texture(t Texture) (uint64, error) { return t.queue.handle() }

func (queueBinder) bufferOf(d *Device, ptr cu.DevicePtr) (*Buffer, error) {
	if ptr == 0 {
		return nil, nil
	}
	buffer := d.bufferAt(uint64(ptr))
	if buffer == nil || !buffer.hasOneAddress() {
		return nil, notInQueue("a cu.DevicePtr must be null or point into a buffer of an Arena, and %v does not; "+
			"pass a shared Buffer, or put its Address in a struct", ptr)
	}
	return buffer, nil
}

func blameKernel(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("kernel %s: %w", name, err)
}
