// Package scene holds the demo's scenes. Each makes its frames in two ways: with kernels, and
// with a reference in Go, which is both the fallback without a GPU and the kernels' test oracle.
package scene

import (
	"context"
	"image"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/shaders"
	"github.com/vkcuda/vkcuda/vk"
)

// A Scene makes frames. A frame is an RGBA8 image of the window's size, or the mesh's vertices.
type Scene struct {
	Name string
	Kind Kind
	// Passes draw a frame, in order.
	Passes []Pass
	// Reference writes the frame at a time in seconds: the vertices, or one level after another.
	Reference func(frame []byte, size image.Point, seconds float64)
	// Load prepares the kernels, which live as long as the device.
	Load func(context.Context, *interop.Device) (Launcher, error)
}

// Kind is what a scene's frames are.
type Kind int

// The kinds of frame.
const (
	Image Kind = iota
	MipmappedImage
	Mesh
	Tiles
)

// A Pass names the GLSL of one draw: of the mesh, or else of the whole screen.
type Pass struct {
	Vertex, Fragment string
	Mesh             bool
}

// A Launcher queues the kernels that write the frame at a time into the turn's image or buffer.
type Launcher func(turn interop.CUDATurn, size image.Point, seconds float64) error

// All returns the scenes. picture is what the scene "image" shows, and must be opaque.
func All(picture *image.RGBA) []Scene {
	return []Scene{fractalScene(), wavesScene(), lensScene(picture)}
}

// Video returns the scene that draws each of several videos in a tile. It makes no frames itself.
func Video() Scene {
	return Scene{Name: "video", Kind: Tiles, Passes: []Pass{{Vertex: "tile.vert", Fragment: "plain.frag"}}}
}

// Levels returns the number of mip levels in a frame, which is 0 for a mesh.
func (s Scene) Levels(size image.Point) int {
	switch s.Kind {
	case MipmappedImage:
		return vk.MipLevels(size.X, size.Y)
	case Image:
		return 1
	default:
		return 0
	}
}

// FrameBytes returns the length of the frame that Reference writes.
func (s Scene) FrameBytes(size image.Point) int {
	if s.Kind == Mesh {
		return meshColumns * meshRows * VertexBytes
	}
	return chainBytes(size, s.Levels(size))
}

// loadKernel loads a kernel from the PTX of file.cu.
func loadKernel(dev *interop.Device, file, name string) (*interop.Kernel, error) {
	ptx, err := shaders.Files.ReadFile(file + ".ptx")
	if err != nil {
		return nil, err
	}
	return dev.LoadKernel(ptx, name)
}
