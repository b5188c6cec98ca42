package nvx

import (
	"cmp"
	"errors"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

// ViewDesc describes a part of an image that is in the general layout.
type ViewDesc struct {
	Image   vk.ImageHandle
	Shape   vk.Shape
	Layered bool
	Format  vk.Format
	// Plane counts from 1, and is 0 for an image without planes.
	Plane int
	Depth bool
	// A count of 0 means the rest.
	FirstLevel, Levels, FirstLayer, Layers int
	// BlueFirst undoes Vulkan's reordering of a format whose blue comes first in memory.
	BlueFirst bool
}

// A View is a surface or a texture for kernels.
type View struct {
	// Handle is the kernel's argument.
	Handle uint64

	dev           *Device
	view, sampler uintptr
}

// NewSurface makes a surface of one level.
func (d *Device) NewSurface(desc ViewDesc) (*View, error) {
	if desc.Shape == vk.ShapeCube { // a kernel addresses the faces as layers
		desc.Shape, desc.Layered = vk.Shape2D, true
	}
	v := &View{dev: d}
	return v.open(desc, vkapi.VK_IMAGE_USAGE_STORAGE_BIT, vkapi.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE)
}

// NewTexture makes a texture that samples as a CUDA one with that description does, or says why
// Vulkan cannot. Whether it gives integers, and decodes sRGB, follows from the view's format.
func (d *Device) NewTexture(desc ViewDesc, sampling cu.TextureDesc) (*View, error) {
	info, err := d.samplerInfo(desc, sampling)
	if err != nil {
		return nil, err
	}
	v := &View{dev: d}
	if err := check(d.views.VkCreateSampler(d.handle, info, nil, &v.sampler)); err != nil {
		return nil, err
	}
	return v.open(desc, vkapi.VK_IMAGE_USAGE_SAMPLED_BIT, vkapi.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER)
}

var viewTypes = map[vk.Shape][2]uint32{
	vk.Shape1D:   {vkapi.VK_IMAGE_VIEW_TYPE_1D, vkapi.VK_IMAGE_VIEW_TYPE_1D_ARRAY},
	vk.Shape2D:   {vkapi.VK_IMAGE_VIEW_TYPE_2D, vkapi.VK_IMAGE_VIEW_TYPE_2D_ARRAY},
	vk.Shape3D:   {vkapi.VK_IMAGE_VIEW_TYPE_3D},
	vk.ShapeCube: {vkapi.VK_IMAGE_VIEW_TYPE_CUBE, vkapi.VK_IMAGE_VIEW_TYPE_CUBE_ARRAY},
}

func (v *View) open(desc ViewDesc, usage, descriptorType uint32) (*View, error) {
	info := vkapi.VkImageViewCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, Image: uintptr(desc.Image), ViewType: viewTypes[desc.Shape][0], Format: uint32(desc.Format),
		PNext: unsafe.Pointer(&vkapi.VkImageViewUsageCreateInfo{SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_VIEW_USAGE_CREATE_INFO, Usage: usage}),
		SubresourceRange: vkapi.VkImageSubresourceRange{
			AspectMask:   vkapi.VK_IMAGE_ASPECT_COLOR_BIT,
			BaseMipLevel: uint32(desc.FirstLevel), LevelCount: cmp.Or(uint32(desc.Levels), vkapi.VK_REMAINING_MIP_LEVELS),
			BaseArrayLayer: uint32(desc.FirstLayer), LayerCount: cmp.Or(uint32(desc.Layers), vkapi.VK_REMAINING_ARRAY_LAYERS),
		},
	}
	if desc.Layered {
		info.ViewType = viewTypes[desc.Shape][1]
	}
	if desc.Depth {
		info.SubresourceRange.AspectMask = vkapi.VK_IMAGE_ASPECT_DEPTH_BIT
	} else if desc.Plane > 0 {
		info.SubresourceRange.AspectMask = vkapi.VK_IMAGE_ASPECT_PLANE_0_BIT << (desc.Plane - 1)
	}
	if desc.BlueFirst {
		info.Components.R, info.Components.B = vkapi.VK_COMPONENT_SWIZZLE_B, vkapi.VK_COMPONENT_SWIZZLE_R
	}
	d := v.dev
	if err := check(d.views.VkCreateImageView(d.handle, &info, nil, &v.view)); err != nil {
		v.view = 0
		return nil, errors.Join(err, v.Close())
	}
	v.Handle = uint64(uint32(d.api.VkGetImageViewHandleNVX(d.handle, &vkapi.VkImageViewHandleInfoNVX{
		SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_VIEW_HANDLE_INFO_NVX, ImageView: v.view, DescriptorType: descriptorType, Sampler: v.sampler,
	})))
	return v, nil
}

// Close destroys the view.
func (v *View) Close() error {
	if v.view != 0 {
		v.dev.views.VkDestroyImageView(v.dev.handle, v.view, nil)
	}
	if v.sampler != 0 {
		v.dev.views.VkDestroySampler(v.dev.handle, v.sampler, nil)
	}
	return nil
}

var addressModes = map[cu.AddressMode]uint32{
	cu.AddressClamp: vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, cu.AddressWrap: vkapi.VK_SAMPLER_ADDRESS_MODE_REPEAT,
	cu.AddressMirror: vkapi.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT, cu.AddressBorder: vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
}

// Each colour's integer form follows its float form.
var borderColors = map[[4]float32]uint32{
	{}:           vkapi.VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK,
	{0, 0, 0, 1}: vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK,
	{1, 1, 1, 1}: vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE,
}

// maxBias is the least maxSamplerLodBias of NVIDIA's GPUs.
const maxBias = 15

func (d *Device) checkSampling(view ViewDesc, s cu.TextureDesc) error {
	refuse := func(what string) error { return errs.New(errs.ErrNotSupported, "on the queue route, %s", what) }
	border, plain := borderColors[s.BorderColor]
	bordered := s.AddressU == cu.AddressBorder || s.AddressV == cu.AddressBorder || s.AddressW == cu.AddressBorder
	switch cube := view.Shape == vk.ShapeCube; {
	case bordered && (!plain || view.BlueFirst && border == vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK):
		return refuse("TextureDesc.BorderColor must be transparent black, opaque white or, unless blue comes first, opaque black")
	case view.Shape == vk.Shape1D && !view.Layered: // tex1D compiles to a 2D fetch, which reads zeros from a 1D view
		return refuse("there are no 1D textures without layers; use a 2D image of one row")
	case cube && s.CubeSeams:
		return refuse("there is no TextureDesc.CubeSeams")
	case cube && view.Layered && !d.host.CubeArrays:
		return refuse("a texture of several cubes needs Host.CubeArrays; enable the imageCubeArray feature")
	case s.MaxAnisotropy > 1 && !d.host.Anisotropy:
		return refuse("TextureDesc.MaxAnisotropy needs Host.Anisotropy; enable the samplerAnisotropy feature")
	case s.MipBias > maxBias || s.MipBias < -maxBias:
		return refuse("TextureDesc.MipBias must be from -15 to 15")
	case s.TexelCoordinates && (view.Layered || cube || view.Shape == vk.Shape3D || s.MaxAnisotropy > 1):
		return refuse("TextureDesc.TexelCoordinates needs a 1D or 2D image without layers, and no MaxAnisotropy")
	}
	return nil
}

func (d *Device) samplerInfo(view ViewDesc, s cu.TextureDesc) (*vkapi.VkSamplerCreateInfo, error) {
	const noLimit = 1000
	// The two APIs number their filters alike.
	info := &vkapi.VkSamplerCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, MagFilter: uint32(s.Filter), MinFilter: uint32(s.Filter),
		AddressModeU: addressModes[s.AddressU], AddressModeV: addressModes[s.AddressV], AddressModeW: addressModes[s.AddressW],
		BorderColor: borderColors[s.BorderColor], MaxAnisotropy: float32(s.MaxAnisotropy),
	}
	if s.TexelCoordinates {
		info.UnnormalizedCoordinates = 1
	} else {
		info.MipmapMode, info.MipLodBias, info.MinLod, info.MaxLod = uint32(s.MipFilter), s.MipBias, min(s.MinLevel, noLimit), cmp.Or(s.MaxLevel, noLimit)
	}
	if view.Shape == vk.Shape1D {
		info.AddressModeV = addressModes[cu.AddressClamp]
	}
	if s.MaxAnisotropy > 1 {
		info.AnisotropyEnable = 1
	}
	if s.Integers {
		info.BorderColor++
	}
	return info, d.checkSampling(view, s)
}
