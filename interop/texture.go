package interop

import (
	"cmp"
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	"github.com/vkcuda/vkcuda/vk"
)

// A Texture is a way to sample an image or a buffer, as a kernel argument: a cudaTextureObject_t.
// Closing the resource closes it too.
//
// Like a Vulkan sampler, it gives integers for an integer format and linear values for an sRGB one,
// without its description saying so. Unlike one, it gives channels in their order in memory.
type Texture struct {
	life   *life.Node
	source *resource
	cuda   *cu.Texture
	queue  *inQueue
}

// A View is what a texture sees of an image. The zero value is all of it, as it is; CUDA has no
// other view of a compressed or 10-bit image.
type View struct {
	// Format, unless 0, reads the texels as others of the same size. A compressed one reads each
	// texel of R32G32_UINT or R32G32B32A32_UINT as a block.
	Format vk.Format
	// FirstLevel becomes level 0 and FirstLayer layer 0. A count of 0 means the rest. Layers count a
	// cube's faces, and so come in sixes.
	FirstLevel, Levels int
	FirstLayer, Layers int
}

// NewTexture makes a texture over a view of the image. With TexelCoordinates, that is over the
// view's first level.
func (img *Image) NewTexture(desc cu.TextureDesc, view View) (*Texture, error) {
	return img.newTexture(&inQueue{image: img, desc: desc, view: view}, "View.Format", cmp.Or(view.Format, img.desc.plane(0).Format), func(texel formats.Texel, desc cu.TextureDesc) (*cu.Texture, error) {
		seen := cu.View{FirstLevel: view.FirstLevel, Levels: view.Levels, FirstLayer: view.FirstLayer, Layers: view.Layers}
		if view.Format != 0 {
			seen.Format, seen.Channels = texel.Channel, texel.Channels
		}
		switch err := cmp.Or(img.checkOnePlane(), img.checkLevel(view.FirstLevel)); {
		case err != nil:
			return nil, err
		case img.desc.Linear:
			return img.rowsTexture(texel, desc, view)
		case !desc.TexelCoordinates || view.Levels > 1:
			return img.array.NewTexture(desc, seen)
		}
		level, err := img.array.Level(view.FirstLevel)
		if err != nil {
			return nil, err
		}
		seen.FirstLevel = 0
		return level.NewTexture(desc, seen)
	})
}

func (img *Image) rowsTexture(texel formats.Texel, desc cu.TextureDesc, view View) (*cu.Texture, error) {
	if stored := formats.Texels[img.desc.Format]; texel.Bytes() != stored.Bytes() {
		return nil, errs.Invalid("View.Format has texels of %d bytes, but the image's have %d", texel.Bytes(), stored.Bytes())
	}
	err := cmp.Or(errs.Range("View.Levels", view.Levels, 0, 1), errs.Range("View.FirstLayer", view.FirstLayer, 0, 0), errs.Range("View.Layers", view.Layers, 0, 1))
	if err != nil {
		return nil, err
	}
	rows := BufferView{Offset: img.part.Offset, Width: img.desc.Width, Height: img.desc.Height, Pitch: img.part.Pitch}
	return img.at.newTexture(texel, desc, rows)
}

// A BufferView is what a texture sees of a buffer.
type BufferView struct {
	// Offset is where the texels start, in bytes. CUDA wants that address aligned, mostly to 512.
	Offset int
	Format vk.Format
	// With a Height of 0, a kernel fetches Width texels by index, with tex1Dfetch. Otherwise it
	// samples a 2D texture whose rows are Pitch bytes apart, mostly a multiple of 32.
	Width, Height, Pitch int
}

// NewTexture makes a texture over a view of the buffer.
func (b *Buffer) NewTexture(desc cu.TextureDesc, view BufferView) (*Texture, error) {
	return b.newTexture(&inQueue{desc: desc}, "BufferView.Format", view.Format, func(texel formats.Texel, desc cu.TextureDesc) (*cu.Texture, error) {
		// Sizes that overflow here are beyond the limits that cu checks.
		length := max(view.Height-1, 0)*view.Pitch + view.Width*texel.Bytes()
		err := cmp.Or(errs.Range("BufferView.Offset", view.Offset, 0, b.desc.Size-1), errs.Range("the BufferView's length in bytes", length, 1, b.desc.Size-view.Offset))
		if err != nil {
			return nil, err
		}
		return b.at.newTexture(texel, desc, view)
	})
}

func (at Place) newTexture(texel formats.Texel, desc cu.TextureDesc, view BufferView) (*cu.Texture, error) {
	memory, err := at.Block.linear()
	if err != nil {
		return nil, err
	}
	return memory.NewTexture(desc, cu.MemoryView{
		Offset: at.Offset + view.Offset, Format: texel.Channel, Channels: texel.Channels, Width: view.Width, Height: view.Height, Pitch: view.Pitch,
	})
}

// newTexture calls create with the description completed for the format.
func (r *resource) newTexture(t *inQueue, field string, format vk.Format, create func(formats.Texel, cu.TextureDesc) (*cu.Texture, error)) (*Texture, error) {
	texel, err := formats.TexelOf(field, format)
	if err == nil && texel.Read == formats.ReadRaw {
		err = errs.New(ErrNotSupported, "CUDA cannot decode %v; for its bits, set %s to an integer format of the same size", format, field)
	}
	if err != nil {
		return nil, blame(r.name, err)
	}
	if err := r.life.Enter(); err != nil {
		return nil, err
	}
	defer r.life.Leave()
	t.desc.Integers = t.desc.Integers || texel.Read == formats.ReadInteger
	t.desc.SRGB = t.desc.SRGB || texel.Read == formats.ReadSRGB && !t.desc.Integers
	texture, err := create(texel, t.desc)
	if err != nil {
		return nil, blame(r.name, err)
	}
	release := func() error { return errors.Join(t.Close(), texture.Close()) }
	return &Texture{life.New(r.life, "texture of "+r.name, release), r, texture, t}, nil
}

// Handle returns the CUtexObject, for a struct argument or another library on the stream route.
// It is 0 after Close.
func (t *Texture) Handle() uint64 { return t.cuda.Handle() }

// Close waits for the kernels that were given the texture, and frees it; but see [Kernel.Close].
func (t *Texture) Close() error { return t.life.Close() }
