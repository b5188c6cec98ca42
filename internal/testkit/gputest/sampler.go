//go:build linux

package gputest

import (
	"cmp"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/internal/gpu/compute"
	"github.com/vkcuda/vkcuda/vk"
)

// A Probe is one sample, as the kernel "probe" and the sampling shaders lay it out.
type Probe struct {
	At, Gradients [4]float32
	// Result has the bits of floats or of integers.
	Result [4]uint32
	Level  float32
	_      [3]float32
}

// ViewType returns the VkImageViewType of a shape, which the test kernels take too.
func ViewType(shape vk.Shape, layers int) int32 {
	switch {
	case shape == vk.Shape1D && layers > 1:
		return vkapi.VK_IMAGE_VIEW_TYPE_1D_ARRAY
	case shape == vk.Shape1D:
		return vkapi.VK_IMAGE_VIEW_TYPE_1D
	case shape == vk.Shape3D:
		return vkapi.VK_IMAGE_VIEW_TYPE_3D
	case shape == vk.ShapeCube && layers > vk.CubeFaces:
		return vkapi.VK_IMAGE_VIEW_TYPE_CUBE_ARRAY
	case shape == vk.ShapeCube:
		return vkapi.VK_IMAGE_VIEW_TYPE_CUBE
	case layers > 1:
		return vkapi.VK_IMAGE_VIEW_TYPE_2D_ARRAY
	default:
		return vkapi.VK_IMAGE_VIEW_TYPE_2D
	}
}

// samplerTypes gives the GLSL sampler type for each VkImageViewType.
var samplerTypes = map[int32]string{
	vkapi.VK_IMAGE_VIEW_TYPE_1D:         "sampler1D",
	vkapi.VK_IMAGE_VIEW_TYPE_1D_ARRAY:   "sampler1DArray",
	vkapi.VK_IMAGE_VIEW_TYPE_2D:         "sampler2D",
	vkapi.VK_IMAGE_VIEW_TYPE_2D_ARRAY:   "sampler2DArray",
	vkapi.VK_IMAGE_VIEW_TYPE_3D:         "sampler3D",
	vkapi.VK_IMAGE_VIEW_TYPE_CUBE:       "samplerCube",
	vkapi.VK_IMAGE_VIEW_TYPE_CUBE_ARRAY: "samplerCubeArray",
}

// Sampling is an image in the general layout, and how a shader samples it.
type Sampling struct {
	Image    vk.ImageHandle
	ViewType int32
	Format   vk.Format
	// Prefix starts the name of the sampler's type in GLSL: "", "u" or "i".
	Prefix string
	// Plane counts from 1, and is 0 for an image without planes.
	Plane                                  int
	FirstLevel, Levels, FirstLayer, Layers int
	// Sampler's border is transparent black, or opaque white if its colour is not zero.
	Sampler cu.TextureDesc
}

// RecordSampling records a shader that fills in the results of the count probes in a buffer.
func RecordSampling(
	tb testing.TB, host vk.Host, cmd vk.CommandBufferHandle, s Sampling, probes vk.BufferHandle, count int,
) {
	tb.Helper()
	shader := s.Prefix + samplerTypes[s.ViewType] + ".comp"
	part := vkapi.VkImageSubresourceRange{
		BaseMipLevel: uint32(s.FirstLevel), LevelCount: cmp.Or(uint32(s.Levels), vkapi.VK_REMAINING_MIP_LEVELS),
		BaseArrayLayer: uint32(s.FirstLayer), LayerCount: cmp.Or(uint32(s.Layers), vkapi.VK_REMAINING_ARRAY_LAYERS),
	}
	if s.Plane > 0 {
		part.AspectMask = vkapi.VK_IMAGE_ASPECT_PLANE_0_BIT << (s.Plane - 1)
	}
	r := Scope(tb, host)
	program := r.NewProgram(Shader(tb, shader), []compute.Binding{
		compute.Sampled(r.View(s.Image, uint32(s.ViewType), s.Format, part), newSampler(r, s.Sampler, s.Prefix != "")),
		compute.StorageBuffer(probes),
	})
	OK(tb, r.Err)
	program.Dispatch(cmd, 0, count, 1)
}

func newSampler(r *compute.Scope, desc cu.TextureDesc, integers bool) uintptr {
	modes := map[cu.AddressMode]uint32{
		cu.AddressClamp:  vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
		cu.AddressWrap:   vkapi.VK_SAMPLER_ADDRESS_MODE_REPEAT,
		cu.AddressMirror: vkapi.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
		cu.AddressBorder: vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
	}
	// The two APIs number their filters alike.
	info := vkapi.VkSamplerCreateInfo{
		SType:         vkapi.VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
		MagFilter:     uint32(desc.Filter),
		MinFilter:     uint32(desc.Filter),
		MipmapMode:    uint32(desc.MipFilter),
		AddressModeU:  modes[desc.AddressU],
		AddressModeV:  modes[desc.AddressV],
		AddressModeW:  modes[desc.AddressW],
		MipLodBias:    desc.MipBias,
		MinLod:        desc.MinLevel,
		MaxLod:        cmp.Or(desc.MaxLevel, 1000),
		MaxAnisotropy: float32(desc.MaxAnisotropy),
	}
	if desc.MaxAnisotropy > 1 {
		info.AnisotropyEnable = 1
	}
	if desc.TexelCoordinates {
		info.UnnormalizedCoordinates = 1
		info.MaxLod = 0
	}
	if desc.BorderColor != [4]float32{} {
		info.BorderColor = vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE
	}
	if integers {
		info.BorderColor++ // Each colour's integer form follows its float form.
	}
	return compute.Create(r, &info, r.API.VkCreateSampler, r.API.VkDestroySampler)
}
