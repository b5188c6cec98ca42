package vk

import (
	"fmt"

	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// Layout is a VkImageLayout.
type Layout uint32

// The layouts.
const (
	LayoutUndefined       Layout = vkapi.VK_IMAGE_LAYOUT_UNDEFINED
	LayoutGeneral         Layout = vkapi.VK_IMAGE_LAYOUT_GENERAL
	LayoutColorAttachment Layout = vkapi.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL
	LayoutDepthAttachment Layout = vkapi.VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL
	LayoutDepthReadOnly   Layout = vkapi.VK_IMAGE_LAYOUT_DEPTH_STENCIL_READ_ONLY_OPTIMAL
	LayoutShaderReadOnly  Layout = vkapi.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
	LayoutTransferSrc     Layout = vkapi.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
	LayoutTransferDst     Layout = vkapi.VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
)

// String returns the constant's name, less its prefix, as in "ShaderReadOnly".
func (l Layout) String() string {
	switch l {
	case LayoutUndefined:
		return "Undefined"
	case LayoutGeneral:
		return "General"
	case LayoutColorAttachment:
		return "ColorAttachment"
	case LayoutDepthAttachment:
		return "DepthAttachment"
	case LayoutDepthReadOnly:
		return "DepthReadOnly"
	case LayoutShaderReadOnly:
		return "ShaderReadOnly"
	case LayoutTransferSrc:
		return "TransferSrc"
	case LayoutTransferDst:
		return "TransferDst"
	}
	return fmt.Sprintf("VkImageLayout %d", uint32(l))
}
