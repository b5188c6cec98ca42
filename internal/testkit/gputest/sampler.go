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
	types := map[vk.Shape][2]int32{
		vk.Shape1D:   {vkapi.VK_IMAGE_VIEW_TYPE_1D, vkapi.VK_IMAGE_VIEW_TYPE_1D_ARRAY},
		vk.Shape2D:   {vkapi.VK_IMAGE_VIEW_TYPE_2D, vkapi.VK_IMAGE_VIEW_TYPE_2D_ARRAY},
		vk.Shape3D:   {vkapi.VK_IMAGE_VIEW_TYPE_3D},
		vk.ShapeCube: {vkapi.VK_IMAGE_VIEW_TYPE_CUBE, vkapi.VK_IMAGE_VIEW_TYPE_CUBE_ARRAY},
	}[shape]
	if layers > 1 && (shape != vk.ShapeCube || layers > vk.CubeFaces) {
		return types[1]
	}
	return types[0]
}

// Sampling is an image in the general layout, and how a shader samples it.
type Sampling struct {
	Image    vk.ImageHandle
	ViewType int32
	Format   vk.Format
	// Prefix is GLSL's for the sampler's type: "", "u" or "i".
	Prefix string
	// Plane counts from 1, and is 0 for an image without planes.
	Plane                                  int
	FirstLevel, Levels, FirstLayer, Layers int
	// Sampler's border is transparent black, or opaque white if its colour is not zero.
	Sampler cu.TextureDesc
}

// RecordSampling records a shader that fills in the results of the count probes in a buffer.
func RecordSampling(tb testing.TB, host vk.Host, cmd vk.CommandBufferHandle, s Sampling, probes vk.BufferHandle, count int) {
	tb.Helper()
	shader := s.Prefix + "sampler" + [...]string{"1D", "2D", "3D", "Cube", "1DArray", "2DArray", "CubeArray"}[s.ViewType] + ".comp"
	part := vkapi.VkImageSubresourceRange{
		BaseMipLevel: uint32(s.FirstLevel), LevelCount: cmp.Or(uint32(s.Levels), vkapi.VK_REMAINING_MIP_LEVELS),
		BaseArrayLayer: uint32(s.FirstLayer), LayerCount: cmp.Or(uint32(s.Layers), vkapi.VK_REMAINING_ARRAY_LAYERS),
	}
	if s.Plane > 0 {
		part.AspectMask = vkapi.VK_IMAGE_ASPECT_PLANE_0_BIT << (s.Plane - 1)
	}
	r := Scope(tb, host)
	program := r.NewProgram(Shader(tb, shader), []compute.Binding{
		compute.Sampled(r.View(s.Image, uint32(s.ViewType), s.Format, part), newSampler(r, s.Sampler, s.Prefix != "")), compute.StorageBuffer(probes),
	})
	OK(tb, r.Err)
	program.Dispatch(cmd, 0, count, 1)
}

func newSampler(r *compute.Scope, desc cu.TextureDesc, integers bool) uintptr {
	modes := map[cu.AddressMode]uint32{
		cu.AddressClamp: vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, cu.AddressWrap: vkapi.VK_SAMPLER_ADDRESS_MODE_REPEAT,
		cu.AddressMirror: vkapi.VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT, cu.AddressBorder: vkapi.VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER,
	}
	// The two APIs number their filters alike.
	info := vkapi.VkSamplerCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO, MagFilter: uint32(desc.Filter), MinFilter: uint32(desc.Filter), MipmapMode: uint32(desc.MipFilter),
		AddressModeU: modes[desc.AddressU], AddressModeV: modes[desc.AddressV], AddressModeW: modes[desc.AddressW],
		MipLodBias: desc.MipBias, MinLod: desc.MinLevel, MaxLod: cmp.Or(desc.MaxLevel, 1000), MaxAnisotropy: float32(desc.MaxAnisotropy),
	}
	if desc.MaxAnisotropy > 1 {
		info.AnisotropyEnable = 1
	}
	if desc.TexelCoordinates {
		info.UnnormalizedCoordinates, info.MaxLod = 1, 0
	}
	if desc.BorderColor != [4]float32{} {
		info.BorderColor = vkapi.VK_BORDER_COLOR_FLOAT_OPAQUE_WHITE
	}
	if integers {
		info.BorderColor++ // each colour's integer form follows its float form
	}
	return compute.Create(r, &info, r.API.VkCreateSampler, r.API.VkDestroySampler)
}
