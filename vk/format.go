package vk

import (
	"fmt"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// Format is a VkFormat. Any of Vulkan's formats converts to it.
type Format uint32

// The formats that CUDA can hold too.
const (
	FormatR8Unorm            Format = vkapi.VK_FORMAT_R8_UNORM
	FormatR8Snorm            Format = vkapi.VK_FORMAT_R8_SNORM
	FormatR8Uint             Format = vkapi.VK_FORMAT_R8_UINT
	FormatR8Sint             Format = vkapi.VK_FORMAT_R8_SINT
	FormatR8G8Unorm          Format = vkapi.VK_FORMAT_R8G8_UNORM
	FormatR8G8Snorm          Format = vkapi.VK_FORMAT_R8G8_SNORM
	FormatR8G8Uint           Format = vkapi.VK_FORMAT_R8G8_UINT
	FormatR8G8Sint           Format = vkapi.VK_FORMAT_R8G8_SINT
	FormatR8G8B8A8Unorm      Format = vkapi.VK_FORMAT_R8G8B8A8_UNORM
	FormatR8G8B8A8Snorm      Format = vkapi.VK_FORMAT_R8G8B8A8_SNORM
	FormatR8G8B8A8Uint       Format = vkapi.VK_FORMAT_R8G8B8A8_UINT
	FormatR8G8B8A8Sint       Format = vkapi.VK_FORMAT_R8G8B8A8_SINT
	FormatR16Unorm           Format = vkapi.VK_FORMAT_R16_UNORM
	FormatR16Snorm           Format = vkapi.VK_FORMAT_R16_SNORM
	FormatR16Uint            Format = vkapi.VK_FORMAT_R16_UINT
	FormatR16Sint            Format = vkapi.VK_FORMAT_R16_SINT
	FormatR16Sfloat          Format = vkapi.VK_FORMAT_R16_SFLOAT
	FormatR16G16Unorm        Format = vkapi.VK_FORMAT_R16G16_UNORM
	FormatR16G16Snorm        Format = vkapi.VK_FORMAT_R16G16_SNORM
	FormatR16G16Uint         Format = vkapi.VK_FORMAT_R16G16_UINT
	FormatR16G16Sint         Format = vkapi.VK_FORMAT_R16G16_SINT
	FormatR16G16Sfloat       Format = vkapi.VK_FORMAT_R16G16_SFLOAT
	FormatR16G16B16A16Unorm  Format = vkapi.VK_FORMAT_R16G16B16A16_UNORM
	FormatR16G16B16A16Snorm  Format = vkapi.VK_FORMAT_R16G16B16A16_SNORM
	FormatR16G16B16A16Uint   Format = vkapi.VK_FORMAT_R16G16B16A16_UINT
	FormatR16G16B16A16Sint   Format = vkapi.VK_FORMAT_R16G16B16A16_SINT
	FormatR16G16B16A16Sfloat Format = vkapi.VK_FORMAT_R16G16B16A16_SFLOAT
	FormatR32Uint            Format = vkapi.VK_FORMAT_R32_UINT
	FormatR32Sint            Format = vkapi.VK_FORMAT_R32_SINT
	FormatR32Sfloat          Format = vkapi.VK_FORMAT_R32_SFLOAT
	FormatR32G32Uint         Format = vkapi.VK_FORMAT_R32G32_UINT
	FormatR32G32Sint         Format = vkapi.VK_FORMAT_R32G32_SINT
	FormatR32G32Sfloat       Format = vkapi.VK_FORMAT_R32G32_SFLOAT
	FormatR32G32B32A32Uint   Format = vkapi.VK_FORMAT_R32G32B32A32_UINT
	FormatR32G32B32A32Sint   Format = vkapi.VK_FORMAT_R32G32B32A32_SINT
	FormatR32G32B32A32Sfloat Format = vkapi.VK_FORMAT_R32G32B32A32_SFLOAT
	FormatR8G8B8A8Srgb       Format = vkapi.VK_FORMAT_R8G8B8A8_SRGB
	FormatB8G8R8A8Unorm      Format = vkapi.VK_FORMAT_B8G8R8A8_UNORM
	FormatB8G8R8A8Srgb       Format = vkapi.VK_FORMAT_B8G8R8A8_SRGB
	FormatB8G8R8A8Snorm      Format = vkapi.VK_FORMAT_B8G8R8A8_SNORM
	FormatB8G8R8A8Uint       Format = vkapi.VK_FORMAT_B8G8R8A8_UINT
	FormatB8G8R8A8Sint       Format = vkapi.VK_FORMAT_B8G8R8A8_SINT
	FormatR8Srgb             Format = vkapi.VK_FORMAT_R8_SRGB

	FormatA8B8G8R8Unorm    Format = vkapi.VK_FORMAT_A8B8G8R8_UNORM_PACK32
	FormatA8B8G8R8Snorm    Format = vkapi.VK_FORMAT_A8B8G8R8_SNORM_PACK32
	FormatA8B8G8R8Uint     Format = vkapi.VK_FORMAT_A8B8G8R8_UINT_PACK32
	FormatA8B8G8R8Sint     Format = vkapi.VK_FORMAT_A8B8G8R8_SINT_PACK32
	FormatA8B8G8R8Srgb     Format = vkapi.VK_FORMAT_A8B8G8R8_SRGB_PACK32
	FormatA2B10G10R10Unorm Format = vkapi.VK_FORMAT_A2B10G10R10_UNORM_PACK32
	FormatA2R10G10B10Unorm Format = vkapi.VK_FORMAT_A2R10G10B10_UNORM_PACK32
	FormatA2B10G10R10Uint  Format = vkapi.VK_FORMAT_A2B10G10R10_UINT_PACK32
	FormatB10G11R11Ufloat  Format = vkapi.VK_FORMAT_B10G11R11_UFLOAT_PACK32
	FormatE5B9G9R9Ufloat   Format = vkapi.VK_FORMAT_E5B9G9R9_UFLOAT_PACK32
	FormatR5G6B5Unorm      Format = vkapi.VK_FORMAT_R5G6B5_UNORM_PACK16

	FormatD16Unorm  Format = vkapi.VK_FORMAT_D16_UNORM
	FormatD32Sfloat Format = vkapi.VK_FORMAT_D32_SFLOAT

	FormatBC1RGBUnorm  Format = vkapi.VK_FORMAT_BC1_RGB_UNORM_BLOCK
	FormatBC1RGBSrgb   Format = vkapi.VK_FORMAT_BC1_RGB_SRGB_BLOCK
	FormatBC1RGBAUnorm Format = vkapi.VK_FORMAT_BC1_RGBA_UNORM_BLOCK
	FormatBC1RGBASrgb  Format = vkapi.VK_FORMAT_BC1_RGBA_SRGB_BLOCK
	FormatBC2Unorm     Format = vkapi.VK_FORMAT_BC2_UNORM_BLOCK
	FormatBC2Srgb      Format = vkapi.VK_FORMAT_BC2_SRGB_BLOCK
	FormatBC3Unorm     Format = vkapi.VK_FORMAT_BC3_UNORM_BLOCK
	FormatBC3Srgb      Format = vkapi.VK_FORMAT_BC3_SRGB_BLOCK
	FormatBC4Unorm     Format = vkapi.VK_FORMAT_BC4_UNORM_BLOCK
	FormatBC4Snorm     Format = vkapi.VK_FORMAT_BC4_SNORM_BLOCK
	FormatBC5Unorm     Format = vkapi.VK_FORMAT_BC5_UNORM_BLOCK
	FormatBC5Snorm     Format = vkapi.VK_FORMAT_BC5_SNORM_BLOCK
	FormatBC6HUfloat   Format = vkapi.VK_FORMAT_BC6H_UFLOAT_BLOCK
	FormatBC6HSfloat   Format = vkapi.VK_FORMAT_BC6H_SFLOAT_BLOCK
	FormatBC7Unorm     Format = vkapi.VK_FORMAT_BC7_UNORM_BLOCK
	FormatBC7Srgb      Format = vkapi.VK_FORMAT_BC7_SRGB_BLOCK

	FormatNV12 Format = vkapi.VK_FORMAT_G8_B8R8_2PLANE_420_UNORM
	FormatP010 Format = vkapi.VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16
	FormatP016 Format = vkapi.VK_FORMAT_G16_B16R16_2PLANE_420_UNORM
)

// Common formats that CUDA cannot hold: three channels, 24-bit depth, and stencil.
const (
	FormatR8G8B8Unorm     Format = vkapi.VK_FORMAT_R8G8B8_UNORM
	FormatR8G8B8Srgb      Format = vkapi.VK_FORMAT_R8G8B8_SRGB
	FormatB8G8R8Unorm     Format = vkapi.VK_FORMAT_B8G8R8_UNORM
	FormatR16G16B16Sfloat Format = vkapi.VK_FORMAT_R16G16B16_SFLOAT
	FormatR32G32B32Sfloat Format = vkapi.VK_FORMAT_R32G32B32_SFLOAT
	FormatX8D24Unorm      Format = vkapi.VK_FORMAT_X8_D24_UNORM_PACK32
	FormatD16UnormS8Uint  Format = vkapi.VK_FORMAT_D16_UNORM_S8_UINT
	FormatD24UnormS8Uint  Format = vkapi.VK_FORMAT_D24_UNORM_S8_UINT
	FormatD32SfloatS8Uint Format = vkapi.VK_FORMAT_D32_SFLOAT_S8_UINT
	FormatS8Uint          Format = vkapi.VK_FORMAT_S8_UINT
)

// String returns the format's name in Vulkan, less its prefix.
func (f Format) String() string {
	if name, ok := vkapi.FormatNames[int32(f)]; ok {
		return name[len("VK_FORMAT_"):]
	}
	return fmt.Sprintf("VkFormat %d", uint32(f))
}

// Planes returns 2 for NV12, P010 and P016, whose chroma has half the width and height. Otherwise
// it returns 1.
func (f Format) Planes() int {
	if f == FormatNV12 || f == FormatP010 || f == FormatP016 {
		return 2
	}
	return 1
}

// aspects returns what a barrier names for the whole of an image.
func (f Format) aspects() uint32 {
	switch f {
	case FormatD16Unorm, FormatX8D24Unorm, FormatD32Sfloat:
		return vkapi.VK_IMAGE_ASPECT_DEPTH_BIT
	case FormatS8Uint:
		return vkapi.VK_IMAGE_ASPECT_STENCIL_BIT
	case FormatD16UnormS8Uint, FormatD24UnormS8Uint, FormatD32SfloatS8Uint:
		return vkapi.VK_IMAGE_ASPECT_DEPTH_BIT | vkapi.VK_IMAGE_ASPECT_STENCIL_BIT
	}
	return vkapi.VK_IMAGE_ASPECT_COLOR_BIT
}

// aspect returns the one aspect that stands for a plane. Of depth and stencil, it is depth.
func (f Format) aspect(plane int) uint32 {
	if f.Planes() > 1 {
		return vkapi.VK_IMAGE_ASPECT_PLANE_0_BIT << plane
	}
	if f.aspects()&vkapi.VK_IMAGE_ASPECT_DEPTH_BIT != 0 {
		return vkapi.VK_IMAGE_ASPECT_DEPTH_BIT
	}
	return f.aspects()
}

func (f Format) checkPlane(field string, plane int) error {
	return errs.Range(field, plane, 0, f.Planes()-1)
}
