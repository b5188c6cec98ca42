package interop

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
	"github.com/vkcuda/vkcuda/vk"
)

// A Route is where a kernel runs. The PTX, the arguments and the frame loop are the same on both.
type Route int

const (
	// RouteStream runs it in a CUDA stream, where everything in CUDA works.
	RouteStream Route = iota
	// RouteQueue records it into a Vulkan command buffer. The GPU then never switches between the two
	// APIs, which is most of a frame's cost.
	//
	// It has no stream, and cannot reach memory that is not a shared resource. So a launch refuses a
	// cu.DevicePtr, a linear image, a texture of a buffer or of one 1D layer, a texture setting that Vulkan has no equal
	// of, and more than 48 KiB of shared memory. A raw Handle or Ptr in an integer is not noticed, and
	// crashes the kernel. The device needs [vk.QueueRouteExtensions].
	RouteQueue
)

// String returns "stream" or "queue".
func (r Route) String() string {
	return cmp.Or(map[Route]string{RouteStream: "stream", RouteQueue: "queue"}[r], fmt.Sprintf("Route(%d)", int(r)))
}

func (d *Device) checkQueueRoute(via *vk.Device) error {
	if d.noQueueRoute != nil {
		return d.noQueueRoute
	}
	return d.queueRoute.CheckFamily(via.QueueFamily())
}

// adaptToQueue adds what the queue route needs to the usages in desc's slices, as far as each
// image's format allows.
func (d *Device) adaptToQueue(desc RingDesc) error {
	if err := d.checkQueueRoute(d.vulkan); err != nil {
		return err
	}
	for i := range desc.Buffers {
		desc.Buffers[i].Usage |= vk.BufferUsageAddress
	}
	for i := range desc.Images {
		for _, usage := range []vk.ImageUsage{vk.ImageUsageSampled, vk.ImageUsageStorage} {
			wider := desc.Images[i]
			wider.Usage |= usage
			if err := d.CheckImage(wider); err == nil {
				desc.Images[i] = wider
			} else if !errors.Is(err, ErrNotSupported) && !errors.Is(err, ErrInvalid) { // the ring's own check has those
				return err
			}
		}
	}
	return nil
}

func notInQueue(format string, args ...any) error {
	return errs.New(ErrNotSupported, "on the queue route, "+format, args...)
}

// on returns the address that a kernel is given. The resource must have been entered.
func (p Pointer) on(route Route) (uint64, error) {
	buffer, ok := p.source.self.(*Buffer)
	switch {
	case route == RouteStream:
		return uint64(p.start.Add(p.offset)), nil
	case !ok:
		return 0, notInQueue("%s has no address, as Vulkan gives images none", p.source.name)
	case buffer.address == 0:
		return 0, notInQueue("%s needs vk.BufferUsageAddress in its Usage", buffer.name)
	}
	return buffer.address + uint64(p.offset), nil
}

// rawFormats hold any texel of their size as it is.
var rawFormats = map[int]vk.Format{1: vk.FormatR8Uint, 2: vk.FormatR16Uint, 4: vk.FormatR32Uint, 8: vk.FormatR32G32Uint, 16: vk.FormatR32G32B32A32Uint}

func (img *Image) viewDesc() nvx.ViewDesc {
	desc := nvx.ViewDesc{
		Image: img.Vulkan(), Shape: img.desc.Shape, Layered: img.desc.cuda().Layers > 0, Format: img.desc.Format,
		Depth: formats.Texels[img.desc.Format].Read == formats.ReadDepth,
	}
	if img.whole != img {
		desc.Plane = img.plane + 1
	}
	return desc
}

// mutable reports whether Vulkan allows views in other formats. An engine's own image with planes
// does only if it says so.
func (img *Image) mutable() bool { return img.desc.Mutable || img.whole != img && !img.borrowed }

func (img *Image) checkViewable(usage vk.ImageUsage, name string) error {
	switch {
	case img.desc.Usage&usage == 0:
		return notInQueue("%s needs vk.ImageUsage%s in its Usage, and also Mutable if %v lacks that", img.name, name, img.desc.Format)
	case img.whole != img && !img.mutable():
		return notInQueue("a plane of %s needs the image to be Mutable", img.name)
	}
	return nil
}

// on returns the handle that a kernel is given. The image must have been entered.
func (s Surface) on(route Route) (uint64, error) {
	img := s.image
	if route == RouteStream {
		return img.surfaces[s.level].Handle(), nil
	}
	img.mu.Lock()
	defer img.mu.Unlock()
	if handle, made := img.queueSurfaces[s.level]; made {
		return handle, nil
	}
	if err := img.checkViewable(vk.ImageUsageStorage, "Storage"); err != nil {
		return 0, err
	}
	desc := img.viewDesc()
	if desc.FirstLevel, desc.Levels = s.level, 1; img.mutable() && !desc.Depth {
		desc.Format = rawFormats[formats.Texels[desc.Format].Bytes()]
	}
	view, err := img.dev.queueRoute.NewSurface(desc)
	if err != nil {
		return 0, err
	}
	if img.queueSurfaces == nil {
		img.queueSurfaces = map[int]uint64{}
	}
	img.views, img.queueSurfaces[s.level] = append(img.views, view), view.Handle
	return view.Handle, nil
}

// inQueue is a texture as the queue route sees it. It makes its view on first use.
type inQueue struct {
	image *Image // nil for a buffer
	desc  cu.TextureDesc
	view  View

	mu   sync.Mutex
	made *nvx.View
}

// handle needs the texture to have been entered.
func (t *inQueue) handle() (_ uint64, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.made == nil {
		if t.made, err = t.make(); err != nil {
			return 0, err
		}
	}
	return t.made.Handle, nil
}

func (t *inQueue) make() (*nvx.View, error) {
	img := t.image
	if img == nil {
		return nil, notInQueue("there are no textures of buffers; pass the buffer itself")
	}
	if img.desc.Linear {
		return nil, notInQueue("there are no textures of linear images")
	}
	desc := img.viewDesc()
	desc.Format, desc.FirstLevel, desc.Levels, desc.FirstLayer, desc.Layers = cmp.Or(t.view.Format, desc.Format), t.view.FirstLevel, t.view.Levels, t.view.FirstLayer, t.view.Layers
	if desc.BlueFirst = formats.BlueFirst[desc.Format]; t.desc.TexelCoordinates {
		desc.Levels = 1
	}
	switch texel := formats.Texels[desc.Format]; {
	case desc.Format != img.desc.Format && (!img.mutable() || desc.Depth || texel.Read == formats.ReadDepth || texel.Channel.Compressed()):
		return nil, notInQueue("View.Format needs a Mutable colour image, and cannot be compressed or depth")
	case t.desc.SRGB != (texel.Read == formats.ReadSRGB), t.desc.Integers != (texel.Read == formats.ReadInteger):
		return nil, notInQueue("TextureDesc.Integers and SRGB must follow the format, %v; use View.Format", desc.Format)
	}
	if err := img.checkViewable(vk.ImageUsageSampled, "Sampled"); err != nil {
		return nil, err
	}
	return img.dev.queueRoute.NewTexture(desc, t.desc)
}

func (t *inQueue) Close() error {
	if t.made == nil {
		return nil
	}
	return t.made.Close()
}

var (
	errDevicePtr = notInQueue("a cu.DevicePtr means nothing; pass a shared Buffer, or put its Address in a struct")

	// withDevicePtr remembers each struct type's verdict, as listing fields allocates.
	withDevicePtr sync.Map
)

func holdsDevicePtr(typ reflect.Type) bool {
	switch {
	case typ == nil:
		return false
	case typ.Kind() == reflect.Array:
		return holdsDevicePtr(typ.Elem())
	case typ.Kind() != reflect.Struct:
		return typ == reflect.TypeFor[cu.DevicePtr]()
	}
	if known, ok := withDevicePtr.Load(typ); ok {
		return known.(bool)
	}
	holds := false
	for i := range typ.NumField() {
		holds = holds || holdsDevicePtr(typ.Field(i).Type)
	}
	withDevicePtr.Store(typ, holds)
	return holds
}
