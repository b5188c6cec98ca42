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

// A Texture lets a kernel sample an image or a buffer. Pass it where the kernel takes a
// cudaTextureObject_t. Closing the image or buffer closes the texture too.
//
// Like a Vulkan sampler, a texture gives integers for an integer format and linear values for an sRGB
// format, even if its description does not ask for that. Unlike a Vulkan sampler, it gives the channels
// in the order that they have in memory.
type Texture struct {
	life   *life.Node
	source *resource
	cuda   *cu.Texture
	queue  *queueTexture
}

// A View is the part of an image that a texture sees. The zero value is the whole image in its own
// format, which is the only view that CUDA has of a compressed or 10-bit image.
type View struct {
	// Format, unless it is 0, reinterprets the texels in another format of the same size. A compressed
	// format reads each texel of an R32G32_UINT or R32G32B32A32_UINT image as one block.
	Format vk.Format
	// FirstLevel becomes the texture's level 0, and FirstLayer its layer 0. Levels and Layers are counts,
	// and 0 means all that remain. Each face of a cube is a layer, so a cube's layers come in sixes.
	FirstLevel, Levels int
	FirstLayer, Layers int
}

// NewTexture makes a texture over a view of the image. If desc.TexelCoordinates is set, the texture covers
// only the view's first level.
func (img *Image) NewTexture(desc cu.TextureDesc, view View) (*Texture, error) {
	create := func(texel formats.Texel, desc cu.TextureDesc) (*cu.Texture, error) {
		if err := cmp.Or(img.checkOnePlane(), img.checkLevel(view.FirstLevel)); err != nil {
			return nil, err
		}
		if img.desc.Linear {
			return img.rowsTexture(texel, desc, view)
		}
		return img.arrayTexture(texel, desc, view)
	}
	format := cmp.Or(view.Format, img.desc.plane(0).Format)
	return img.newTexture(&queueTexture{image: img, desc: desc, view: view}, "View.Format", format, create)
}

// arrayTexture makes the CUDA texture of an optimally tiled image.
func (img *Image) arrayTexture(texel formats.Texel, desc cu.TextureDesc, view View) (*cu.Texture, error) {
	seen := cu.View{FirstLevel: view.FirstLevel, Levels: view.Levels, FirstLayer: view.FirstLayer, Layers: view.Layers}
	if view.Format != 0 {
		seen.Format = texel.Channel
		seen.Channels = texel.Channels
	}
	if !desc.TexelCoordinates || view.Levels > 1 {
		return img.array.NewTexture(desc, seen)
	}
	level, err := img.array.Level(view.FirstLevel)
	if err != nil {
		return nil, err
	}
	seen.FirstLevel = 0
	return level.NewTexture(desc, seen)
}

// rowsTexture makes the CUDA texture of a linear image.
func (img *Image) rowsTexture(texel formats.Texel, desc cu.TextureDesc, view View) (*cu.Texture, error) {
	if stored := formats.Texels[img.desc.Format]; texel.Bytes() != stored.Bytes() {
		return nil, errs.Invalid("View.Format has texels of %d bytes, but the image's have %d",
			texel.Bytes(), stored.Bytes())
	}
	err := cmp.Or(
		errs.Range("View.Levels", view.Levels, 0, 1),
		errs.Range("View.FirstLayer", view.FirstLayer, 0, 0),
		errs.Range("View.Layers", view.Layers, 0, 1),
	)
	if err != nil {
		return nil, err
	}
	rows := BufferView{Offset: img.part.Offset, Width: img.desc.Width, Height: img.desc.Height, Pitch: img.part.Pitch}
	return img.at.newTexture(texel, desc, rows)
}

// A BufferView is what a texture sees of a buffer.
type BufferView struct {
	// Offset is where the texels start, in bytes. CUDA wants that address aligned, usually to 512.
	Offset int
	Format vk.Format
	// With a Height of 0, a kernel fetches Width texels by index, with tex1Dfetch. Otherwise it
	// samples a 2D texture whose rows are Pitch bytes apart. Pitch must usually be a multiple of 32.
	Width, Height, Pitch int
}

// NewTexture makes a texture over a view of the buffer.
func (b *Buffer) NewTexture(desc cu.TextureDesc, view BufferView) (*Texture, error) {
	create := func(texel formats.Texel, desc cu.TextureDesc) (*cu.Texture, error) {
		// Sizes that overflow here are beyond the limits that cu checks.
		length := max(view.Height-1, 0)*view.Pitch + view.Width*texel.Bytes()
		err := cmp.Or(
			errs.Range("BufferView.Offset", view.Offset, 0, b.desc.Size-1),
			errs.Range("the BufferView's length in bytes", length, 1, b.desc.Size-view.Offset),
		)
		if err != nil {
			return nil, err
		}
		return b.at.newTexture(texel, desc, view)
	}
	return b.newTexture(&queueTexture{desc: desc}, "BufferView.Format", view.Format, create)
}

func (at Place) newTexture(texel formats.Texel, desc cu.TextureDesc, view BufferView) (*cu.Texture, error) {
	memory, err := at.Block.linear()
	if err != nil {
		return nil, err
	}
	return memory.NewTexture(desc, cu.MemoryView{
		Offset:   at.Offset + view.Offset,
		Format:   texel.Channel,
		Channels: texel.Channels,
		Width:    view.Width,
		Height:   view.Height,
		Pitch:    view.Pitch,
	})
}

// newTexture completes the texture's description for the format, and calls create to make the CUDA texture.
// field names the format in errors.
func (r *resource) newTexture(
	t *queueTexture, field string, format vk.Format, create func(formats.Texel, cu.TextureDesc) (*cu.Texture, error),
) (*Texture, error) {
	texel, err := formats.TexelOf(field, format)
	if err == nil && texel.Read == formats.ReadRaw {
		err = errs.New(ErrNotSupported,
			"CUDA cannot decode %v; for its bits, set %s to an integer format of the same size", format, field)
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

// Handle returns the CUtexObject, which you can put in a struct argument or give to another library on the
// stream route. It is 0 after Close.
func (t *Texture) Handle() uint64 { return t.cuda.Handle() }

// Close waits for the kernels that were given the texture, and frees it. A launch on the queue route
// that has not been submitted puts off the freeing, as [Kernel.Close] describes.
func (t *Texture) Close() error { return t.life.Close() }
