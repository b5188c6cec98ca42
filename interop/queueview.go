package interop

import (
	"cmp"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	"github.com/vkcuda/vkcuda/interop/internal/nvx"
	"github.com/vkcuda/vkcuda/vk"
)

// On the queue route, surfaces and textures are Vulkan image views. This file makes them.

// rawFormats has, for each size of texel, a format that holds any such texel as it is.
var rawFormats = map[int]vk.Format{
	1: vk.FormatR8Uint, 2: vk.FormatR16Uint, 4: vk.FormatR32Uint,
	8: vk.FormatR32G32Uint, 16: vk.FormatR32G32B32A32Uint,
}

func (img *Image) isPlane() bool { return img.whole != img }

func (img *Image) viewDesc() nvx.ViewDesc {
	desc := nvx.ViewDesc{
		Image: img.Vulkan(), Shape: img.desc.Shape, Layered: img.desc.cuda().Layers > 0, Format: img.desc.Format,
		Depth: formats.Texels[img.desc.Format].Read == formats.ReadDepth,
	}
	if img.isPlane() {
		desc.Plane = img.plane + 1
	}
	return desc
}

// mutable reports whether Vulkan allows views in other formats. The library makes every image with
// planes mutable, but an engine's own image is so only if its description says it.
func (img *Image) mutable() bool { return img.desc.Mutable || img.isPlane() && !img.borrowed }

func (img *Image) checkViewable(usage vk.ImageUsage, usageName string) error {
	switch {
	case img.desc.Usage&usage == 0:
		return notInQueue("%s needs vk.ImageUsage%s in its Usage, and also Mutable if %v lacks that",
			img.name, usageName, img.desc.Format)
	case img.isPlane() && !img.mutable():
		return notInQueue("a plane of %s needs the image to be Mutable", img.name)
	}
	return nil
}

// queueSurface returns the handle of a level's surface. The image must have been entered.
func (img *Image) queueSurface(level int) (uint64, error) {
	img.mu.Lock()
	defer img.mu.Unlock()
	if handle, made := img.queueSurfaces[level]; made {
		return handle, nil
	}
	if err := img.checkViewable(vk.ImageUsageStorage, "Storage"); err != nil {
		return 0, err
	}
	desc := img.viewDesc()
	desc.FirstLevel, desc.Levels = level, 1
	if img.mutable() && !desc.Depth {
		desc.Format = rawFormats[formats.Texels[desc.Format].Bytes()]
	}
	view, err := img.dev.nvx.NewSurface(desc)
	if err != nil {
		return 0, err
	}
	if img.queueSurfaces == nil {
		img.queueSurfaces = map[int]uint64{}
	}
	img.queueSurfaces[level] = view.Handle
	img.views = append(img.views, view)
	return view.Handle, nil
}

// queueTexture is a texture as the queue route sees it. It makes its view on first use.
type queueTexture struct {
	// image is nil for a texture of a buffer.
	image *Image
	desc  cu.TextureDesc
	view  View

	mu   sync.Mutex
	made *nvx.View
}

// handle returns the kernel's argument. The texture must have been entered.
func (t *queueTexture) handle() (uint64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.made == nil {
		made, err := t.makeView()
		if err != nil {
			return 0, err
		}
		t.made = made
	}
	return t.made.Handle, nil
}

func (t *queueTexture) makeView() (*nvx.View, error) {
	img := t.image
	if img == nil {
		return nil, notInQueue("there are no textures of buffers; pass the buffer itself")
	}
	if img.desc.Linear {
		return nil, notInQueue("there are no textures of linear images")
	}
	desc := img.viewDesc()
	desc.Format = cmp.Or(t.view.Format, desc.Format)
	desc.BlueFirst = formats.BlueFirst[desc.Format]
	desc.FirstLevel, desc.Levels = t.view.FirstLevel, t.view.Levels
	desc.FirstLayer, desc.Layers = t.view.FirstLayer, t.view.Layers
	if t.desc.TexelCoordinates {
		desc.Levels = 1
	}
	texel := formats.Texels[desc.Format]
	canReinterpret := img.mutable() && !desc.Depth && texel.Read != formats.ReadDepth && !texel.Channel.Compressed()
	switch {
	case desc.Format != img.desc.Format && !canReinterpret:
		return nil, notInQueue("View.Format needs a Mutable colour image, and cannot be compressed or depth")
	case t.desc.SRGB != (texel.Read == formats.ReadSRGB), t.desc.Integers != (texel.Read == formats.ReadInteger):
		return nil, notInQueue("TextureDesc.Integers and SRGB must follow the format, %v; use View.Format", desc.Format)
	}
	if err := img.checkViewable(vk.ImageUsageSampled, "Sampled"); err != nil {
		return nil, err
	}
	return img.dev.nvx.NewTexture(desc, t.desc)
}

func (t *queueTexture) Close() error {
	if t.made == nil {
		return nil
	}
	return t.made.Close()
}
