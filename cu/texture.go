package cu

import (
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// A Texture lets a kernel sample an array or linear memory, which is its parent. As a kernel
// argument it is a cudaTextureObject_t.
type Texture struct {
	object
	handle uint64
}

// A textureSource is what a texture reads.
type textureSource struct {
	resource *cuapi.CUDA_RESOURCE_DESC
	// view is nil if the texture sees all of the resource, as it is.
	view   *cuapi.CUDA_RESOURCE_VIEW_DESC
	format Format
	levels int
	cube   bool
}

// NewTexture makes a texture object over a view of the array.
func (a *Array) NewTexture(desc TextureDesc, view View) (*Texture, error) {
	return newArrayTexture(a.object, a.resource(), a.desc, 1, desc, view)
}

// NewTexture makes a texture object over a view of the levels.
func (m *MipmappedArray) NewTexture(desc TextureDesc, view View) (*Texture, error) {
	if desc.TexelCoordinates {
		return nil, errs.Invalid(
			"cu: TextureDesc.TexelCoordinates cannot span mip levels; make the texture from one level")
	}
	resource := &cuapi.CUDA_RESOURCE_DESC{ResType: cuapi.CU_RESOURCE_TYPE_MIPMAPPED_ARRAY}
	resource.Res.Mipmap().HMipmappedArray = m.handle
	return newArrayTexture(m.object, resource, m.levels[0].desc, len(m.levels), desc, view)
}

// NewTexture makes a texture object over a view of the memory.
func (m *Memory) NewTexture(desc TextureDesc, view MemoryView) (*Texture, error) {
	resource, err := view.resource(m)
	if err != nil {
		return nil, err
	}
	if view.Height == 0 {
		allowed := TextureDesc{Integers: desc.Integers, SRGB: desc.SRGB, TexelCoordinates: desc.TexelCoordinates}
		if desc != allowed {
			return nil, errs.Invalid("cu: with a MemoryView.Height of 0 texels are fetched by index, " +
				"so TextureDesc can set only Integers and SRGB")
		}
		desc.TexelCoordinates = true
	}
	return newTexture(m.object, textureSource{resource: resource, format: view.Format, levels: 1}, desc)
}

// newArrayTexture makes a texture over a view of resource, which is an array with that many levels.
func newArrayTexture(
	parent object, resource *cuapi.CUDA_RESOURCE_DESC, array ArrayDesc, levels int, desc TextureDesc, view View,
) (*Texture, error) {
	if array.Height == 0 { // The GPU samples a 1D array as one row, and would blend in the border above it.
		desc.AddressV = AddressClamp
	}
	source := textureSource{resource: resource, format: array.Format, levels: levels, cube: array.Cube}
	if err := view.apply(&source, array); err != nil {
		return nil, err
	}
	return newTexture(parent, source, desc)
}

func newTexture(parent object, source textureSource, desc TextureDesc) (*Texture, error) {
	if err := desc.check(source.format); err != nil {
		return nil, err
	}
	obj, handle, err := newChild(parent, "texture", func(api *cuapi.Driver, handle *uint64) error {
		return check(api.CuTexObjectCreate(handle, source.resource, desc.raw(source), source.view))
	}, (*cuapi.Driver).CuTexObjectDestroy)
	if err != nil {
		return nil, err
	}
	return &Texture{obj, handle}, nil
}

// Handle returns the CUtexObject.
func (t *Texture) Handle() uint64 { return life.IfOpen(t.life, t.handle) }
