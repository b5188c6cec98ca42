package vk

import (
	"fmt"

	"github.com/vkcuda/vkcuda/internal/vkapi"
)

// Format is a VkFormat. Any of Vulkan's colour formats converts to it.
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
)

// Formats of three channels, which CUDA cannot hold.
const (
	FormatR8G8B8Unorm     Format = vkapi.VK_FORMAT_R8G8B8_UNORM
	FormatR8G8B8Srgb      Format = vkapi.VK_FORMAT_R8G8B8_SRGB
	FormatB8G8R8Unorm     Format = vkapi.VK_FORMAT_B8G8R8_UNORM
	FormatR16G16B16Sfloat Format = vkapi.VK_FORMAT_R16G16B16_SFLOAT
	FormatR32G32B32Sfloat Format = vkapi.VK_FORMAT_R32G32B32_SFLOAT
)

// String returns the format's name in Vulkan, less its prefix.
func (f Format) String() string {
	if name, ok := vkapi.FormatNames[int32(f)]; ok {
		return name[len("VK_FORMAT_"):]
	}
	return fmt.Sprintf("VkFormat %d", uint32(f))
}
