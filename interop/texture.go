package interop

import (
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/life"
)

// A Surface is one level of an image as a kernel argument: a cudaSurfaceObject_t, which reads
// and writes the texels' bytes as they are. It owns nothing.
type Surface struct {
	image *Image
	level int
}

// Surface returns a level's surface. If there is no such level, the launch says so.
func (img *Image) Surface(level int) Surface { return Surface{img, level} }

// Handle returns the CUsurfObject, for a struct argument or another library. It is 0 if the
// image is closed or has no such level.
func (s Surface) Handle() uint64 {
	if s.check() != nil {
		return 0
	}
	return s.image.surfaces[s.level].Handle()
}

func (s Surface) check() error {
	if s.image == nil {
		return errNilArgument
	}
	return s.image.checkLevel(s.level)
}

var errNilArgument = errors.New("it is nil")

// A Texture is a way to sample an image, as a kernel argument: a cudaTextureObject_t. Closing
// the image closes it too.
type Texture struct {
	life   *life.Node
	source *resource
	cuda   *cu.Texture
}

// NewTexture makes a texture over all the image's levels, or over level 0 with
// TexelCoordinates. Like a Vulkan sampler, it gives integers for an integer format and linear
// values for an sRGB one, without desc saying so.
func (img *Image) NewTexture(desc cu.TextureDesc) (*Texture, error) {
	if err := img.life.Enter(); err != nil {
		return nil, err
	}
	defer img.life.Leave()
	desc.Integers = desc.Integers || img.texel.read == readInteger
	desc.SRGB = desc.SRGB || img.texel.read == readSRGB && !desc.Integers
	create := img.array.NewTexture
	if desc.TexelCoordinates {
		top, err := img.array.Level(0)
		if err != nil {
			return nil, err
		}
		create = top.NewTexture
	}
	texture, err := create(desc)
	if err != nil {
		return nil, err
	}
	return &Texture{life.New(img.life, "texture of "+img.name, texture.Close), img.resource, texture}, nil
}

// Handle returns the CUtexObject, for a struct argument or another library. It is 0 after Close.
func (t *Texture) Handle() uint64 { return t.cuda.Handle() }

// Close waits for the kernels that were given the texture, and frees it.
func (t *Texture) Close() error { return t.life.Close() }
