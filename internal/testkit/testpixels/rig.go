//go:build linux

// Package testpixels makes tensors and images from plain numbers, and reads them back as such, for the tests of the
// kernels that work between the two.
package testpixels

import (
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/standin"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/vk"
)

// Routes has both routes, by name.
var Routes = map[string]interop.Route{"stream": interop.RouteStream, "queue": interop.RouteQueue}

// Open sets up the drivers and returns a device. On the stand-in, the named kernels do nothing.
func Open(tb testing.TB, validate bool, kernels ...string) *interop.Device {
	tb.Helper()
	idle := map[string]standin.Kernel{}
	for _, name := range kernels {
		idle[name] = func([]standin.Arg) bool { return true }
	}
	Use(tb, idle)
	dev := Must(interop.Open(interop.Options{Validate: validate, Logger: Logger(tb)}))(tb)
	tb.Cleanup(func() { OK(tb, dev.Close()) })
	return dev
}

// A Rig takes turns on one route. Its tensors and images are in no hand-over, and last as long as the device.
type Rig struct {
	Route interop.Route
	tb    testing.TB
	dev   *interop.Device
	ring  *interop.Ring
}

// NewRig makes a rig.
func NewRig(tb testing.TB, dev *interop.Device, route interop.Route) Rig {
	tb.Helper()
	// The CUDA turns of a Latest ring need no Vulkan turns between them.
	desc := interop.RingDesc{Route: route, Mode: interop.Latest, Buffers: []interop.BufferDesc{{Size: 4}}}
	return Rig{Route: route, tb: tb, dev: dev, ring: Must(dev.NewRing(tb.Context(), desc))(tb)}
}

// OnBothRoutes runs a subtest for each route.
func OnBothRoutes(t *testing.T, dev *interop.Device, test func(*testing.T, Rig)) {
	for name, route := range Routes {
		t.Run(name, func(t *testing.T) { test(t, NewRig(t, dev, route)) })
	}
}

// Turn calls f in a CUDA turn.
func (r Rig) Turn(f func(interop.CUDATurn) error) error {
	return interop.WithCUDA(r.tb.Context(), r.ring, f)
}

// AllocatesNothing fails the test if f allocates, once the turns' lists have grown.
func (r Rig) AllocatesNothing(f func(interop.CUDATurn) error) {
	r.tb.Helper()
	if RaceDetector() {
		r.tb.Skip("under the race detector, a pool drops what it holds at random")
	}
	if r.Route == interop.RouteStream {
		Need(r.tb) // The stand-in allocates in each call of the driver.
	}
	var allocations float64
	for range 12 {
		turn := Must(r.ring.BeginCUDA(r.tb.Context()))(r.tb)
		var err error
		allocations = testing.AllocsPerRun(20, func() { err = f(turn) })
		OK(r.tb, err, turn.End())
	}
	if allocations != 0 {
		r.tb.Errorf("a call allocates %v times", allocations)
	}
}

// Measure reports how long the GPU takes for the work that f queues, by the GPU's clock.
func (r Rig) Measure(b *testing.B, f func(interop.CUDATurn) error) {
	const callsInTurn = 20 // They share the cost of reading the clock.
	timer := Must(r.dev.NewTimer(r.Route))(b)
	once := func() float64 {
		turn := Must(r.ring.BeginCUDA(b.Context()))(b)
		OK(b, turn.Time(timer, func() (err error) {
			for i := 0; i < callsInTurn && err == nil; i++ {
				err = f(turn)
			}
			return err
		}), turn.End(), turn.Wait(b.Context()))
		elapsed, _, err := timer.Latest()
		OK(b, err)
		return elapsed.Seconds() * 1e6 / callsInTurn
	}
	once() // The first launch compiles the kernel.
	microseconds := 0.0
	for b.Loop() {
		microseconds += once()
	}
	b.ReportMetric(microseconds/float64(b.N), "GPU-µs/call")
	b.ReportMetric(0, "ns/op")
}

// A Store is a buffer of elements of one type.
type Store struct {
	tb          testing.TB
	buffer      *interop.Buffer
	elementType tensor.Type
}

// Store makes a buffer with the given elements.
func (r Rig) Store(elementType tensor.Type, elements []float64) Store {
	r.tb.Helper()
	data := encode(elementType, elements)
	desc := interop.BufferDesc{Size: len(data), Usage: vk.BufferUsageAddress}
	buffer := Must(r.dev.NewBuffer(r.tb.Context(), desc))(r.tb)
	OK(r.tb, buffer.Write(r.tb.Context(), 0, data))
	return Store{r.tb, buffer, elementType}
}

// View returns a tensor from the store's first element on. Without strides, it is contiguous.
func (s Store) View(shape []int, strides ...int) tensor.Tensor {
	s.tb.Helper()
	return Must(tensor.OverBuffer(s.buffer, tensor.Desc{Type: s.elementType, Shape: shape, Strides: strides}))(s.tb)
}

// Elements reads the whole store, which is of uint8, float16 or float32.
func (s Store) Elements() []float64 {
	s.tb.Helper()
	return decode(s.elementType, Must(s.buffer.Read(s.tb.Context(), 0, s.buffer.Desc().Size))(s.tb))
}

// Repeated returns a tensor of any shape whose strides are all 0.
func (r Rig) Repeated(elementType tensor.Type, shape ...int) tensor.Tensor {
	r.tb.Helper()
	return r.Store(elementType, []float64{0}).View(shape, make([]int, len(shape))...)
}

// Image makes an image that kernels can use on both routes.
func (r Rig) Image(format vk.Format, width, height int) *interop.Image {
	r.tb.Helper()
	return Must(r.dev.NewImage(r.tb.Context(), interop.ImageDesc{
		Format: format, Width: width, Height: height,
		Usage: vk.ImageUsageStorage, Mutable: formats.Texels[format].Read == formats.ReadSRGB,
	}))(r.tb)
}

// texelTypes has the type of element that is stored as each kind of channel is, and the value of that type for 1.
var texelTypes = map[cu.Format]struct {
	elementType tensor.Type
	one         float64
}{
	cu.FormatUint8: {tensor.Uint8, 255}, cu.FormatUint16: {tensor.Int16, 65535},
	cu.FormatFloat16: {tensor.Float16, 1}, cu.FormatFloat32: {tensor.Float32, 1},
}

// storedChannels returns which of red, green, blue and alpha a format stores, in its order.
func storedChannels(format vk.Format) []int {
	if formats.BlueFirst[format] {
		return []int{2, 1, 0, 3}
	}
	return []int{0, 1, 2, 3}[:formats.Texels[format].Channels]
}

// Write copies a picture into an image of its size, through Vulkan. An image of one channel takes the red.
func (r Rig) Write(img *interop.Image, picture Picture) {
	r.tb.Helper()
	format := img.Desc().Format
	stored, channels := texelTypes[formats.Texels[format].Channel], storedChannels(format)
	var elements []float64
	for _, color := range picture.Colors {
		for _, channel := range channels {
			elements = append(elements, color[channel]*stored.one)
		}
	}
	OK(r.tb, img.Write(r.tb.Context(), 0, encode(stored.elementType, elements)))
}

// Read copies an image through Vulkan. One channel gives opaque grey.
func (r Rig) Read(img *interop.Image) Picture {
	r.tb.Helper()
	desc := img.Desc()
	stored, channels := texelTypes[formats.Texels[desc.Format].Channel], storedChannels(desc.Format)
	elements := decode(stored.elementType, Must(img.Read(r.tb.Context(), 0))(r.tb))
	return NewPicture(desc.Width, desc.Height, func(x, y int) Color {
		texel := elements[(y*desc.Width+x)*len(channels):]
		color := Grey(texel[0] / stored.one)
		for i, channel := range channels {
			color[channel] = texel[i] / stored.one
		}
		return color
	})
}
