package nvx

import (
	"cmp"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

// newSampler makes a sampler, unless the device has as many as it allows. A driver need not check that limit.
// The samplers of an adopted device's owner count towards it too, but Vulkan cannot tell how many those are.
func (d *Device) newSampler(info *vkapi.VkSamplerCreateInfo) (uintptr, error) {
	count := d.samplers.Add(1)
	if limit := d.limits.MaxSamplerAllocationCount; count > int64(limit) {
		d.samplers.Add(-1)
		return 0, errs.New(errs.ErrOutOfMemory, "on the queue route, each texture takes a sampler, "+
			"and the device's maxSamplerAllocationCount is %d; close some textures", limit)
	}
	var sampler uintptr
	if err := check(d.views.VkCreateSampler(d.handle, info, nil, &sampler)); err != nil {
		d.samplers.Add(-1)
		return 0, err
	}
	return sampler, nil
}

func (d *Device) destroySampler(sampler uintptr) {
	d.views.VkDestroySampler(d.handle, sampler, nil)
	d.samplers.Add(-1)
}

// addressMode returns the VkSamplerAddressMode.
func addressMode(mode cu.AddressMode) uint32 {
	switch mode {
	case cu.AddressWrap:
		return vkapi.VK_SAMPLER_ADDRESS_MODE_REPEAT
	case cu.AddressMirror:
		return vkapi.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT
	case cu.AddressBorder:
		return vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER
	}
	return vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE
}

// borderColor returns the VkBorderColor for a texture that gives floats. Vulkan has only three colours, and for any
// other one known is false.
func borderColor(color [4]float32) (border uint32, known bool) {
	switch color {
	case [4]float32{0, 0, 0, 1}:
		return vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK, true
	case [4]float32{1, 1, 1, 1}:
		return vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE, true
	}
	return vkapi.VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK, color == [4]float32{}
}

func refuse(format string, args ...any) error {
	return errs.New(errs.ErrNotSupported, "on the queue route, "+format, args...)
}

// checkSampling returns the reason why no Vulkan sampler on this device samples the view as s says, or nil.
func (d *Device) checkSampling(view ViewDesc, s cu.TextureDesc) error {
	border, known := borderColor(s.BorderColor)
	// Vulkan leaves opaque black undefined for a view that reorders its channels.
	borderWorks := known && (!view.BlueFirst || border != vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_BLACK)
	bordered := s.AddressU == cu.AddressBorder || s.AddressV == cu.AddressBorder || s.AddressW == cu.AddressBorder
	cube := view.Shape == vk.ShapeCube
	anisotropic := s.MaxAnisotropy > 1
	maxBias := d.limits.MaxSamplerLodBias
	switch {
	case bordered && !borderWorks:
		return refuse("TextureDesc.BorderColor must be transparent black, opaque white or, " +
			"unless blue comes first, opaque black")
	case view.Shape == vk.Shape1D && !view.Layered: // tex1D compiles to a 2D fetch, which reads zeros from a 1D view.
		return refuse("there are no 1D textures without layers; use a 2D image of one row")
	case cube && s.CubeSeams:
		return refuse("there is no TextureDesc.CubeSeams")
	case cube && view.Layered && !d.host.CubeArrays:
		return refuse("a texture of several cubes needs Host.CubeArrays; enable the imageCubeArray feature")
	case anisotropic && !d.host.Anisotropy:
		return refuse("TextureDesc.MaxAnisotropy needs Host.Anisotropy; enable the samplerAnisotropy feature")
	case anisotropic && float32(s.MaxAnisotropy) > d.limits.MaxSamplerAnisotropy:
		return refuse("TextureDesc.MaxAnisotropy must be at most %v", d.limits.MaxSamplerAnisotropy)
	case s.MipBias > maxBias || s.MipBias < -maxBias:
		return refuse("TextureDesc.MipBias must be from %v to %v", -maxBias, maxBias)
	case s.TexelCoordinates && (view.Layered || cube || view.Shape == vk.Shape3D || anisotropic):
		return refuse("TextureDesc.TexelCoordinates needs a 1D or 2D image without layers, and no MaxAnisotropy")
	}
	return nil
}

// samplerInfo translates a description that checkSampling has accepted. The two APIs number their filters alike.
func samplerInfo(view ViewDesc, s cu.TextureDesc) *vkapi.VkSamplerCreateInfo {
	border, _ := borderColor(s.BorderColor) // An unknown colour is one that no address mode uses.
	if s.Integers {
		border++ // The integer form of each colour follows its float form.
	}
	info := &vkapi.VkSamplerCreateInfo{
		SType:         vkapi.VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
		MagFilter:     uint32(s.Filter),
		MinFilter:     uint32(s.Filter),
		AddressModeU:  addressMode(s.AddressU),
		AddressModeV:  addressMode(s.AddressV),
		AddressModeW:  addressMode(s.AddressW),
		BorderColor:   border,
		MaxAnisotropy: float32(s.MaxAnisotropy),
	}
	if s.TexelCoordinates {
		info.UnnormalizedCoordinates = 1
	} else {
		const noLimit = 1000 // This is VK_LOD_CLAMP_NONE.
		info.MipmapMode = uint32(s.MipFilter)
		info.MipLodBias = s.MipBias
		info.MinLod = min(s.MinLevel, noLimit)
		info.MaxLod = cmp.Or(s.MaxLevel, noLimit)
	}
	if view.Shape == vk.Shape1D {
		info.AddressModeV = addressMode(cu.AddressClamp)
	}
	if s.MaxAnisotropy > 1 {
		info.AnisotropyEnable = 1
	}
	return info
}
