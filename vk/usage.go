package vk

import (
	"fmt"
	"strings"

	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

// BufferUsage is a set of VkBufferUsageFlagBits.
type BufferUsage uint32

// What a buffer may be used as. One that this package makes always has the first two.
const (
	BufferUsageTransferSrc  BufferUsage = vkapi.VK_BUFFER_USAGE_TRANSFER_SRC_BIT
	BufferUsageTransferDst  BufferUsage = vkapi.VK_BUFFER_USAGE_TRANSFER_DST_BIT
	BufferUsageUniformTexel BufferUsage = vkapi.VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT
	BufferUsageStorageTexel BufferUsage = vkapi.VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
	BufferUsageUniform      BufferUsage = vkapi.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
	BufferUsageStorage      BufferUsage = vkapi.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT
	BufferUsageIndex        BufferUsage = vkapi.VK_BUFFER_USAGE_INDEX_BUFFER_BIT
	BufferUsageVertex       BufferUsage = vkapi.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT
	BufferUsageIndirect     BufferUsage = vkapi.VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT
	// BufferUsageAddress gives it a device address, which a kernel on the queue route needs.
	BufferUsageAddress BufferUsage = vkapi.VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT

	bufferUsageCopy = BufferUsageTransferSrc | BufferUsageTransferDst
)

var bufferUsageNames = []namedBit[BufferUsage]{
	{BufferUsageTransferSrc, "TransferSrc"},
	{BufferUsageTransferDst, "TransferDst"},
	{BufferUsageUniformTexel, "UniformTexel"},
	{BufferUsageStorageTexel, "StorageTexel"},
	{BufferUsageUniform, "Uniform"},
	{BufferUsageStorage, "Storage"},
	{BufferUsageIndex, "Index"},
	{BufferUsageVertex, "Vertex"},
	{BufferUsageIndirect, "Indirect"},
	{BufferUsageAddress, "Address"},
}

// String returns the names of the constants in the set, less their prefix, as in "Storage|Vertex". Bits that have
// no constant follow in hexadecimal, and the empty set is "0".
func (u BufferUsage) String() string { return bitNames(u, bufferUsageNames) }

// ImageUsage is a set of VkImageUsageFlagBits.
type ImageUsage uint32

// What an image may be used as. One that this package makes always has the first two.
const (
	ImageUsageTransferSrc     ImageUsage = vkapi.VK_IMAGE_USAGE_TRANSFER_SRC_BIT
	ImageUsageTransferDst     ImageUsage = vkapi.VK_IMAGE_USAGE_TRANSFER_DST_BIT
	ImageUsageSampled         ImageUsage = vkapi.VK_IMAGE_USAGE_SAMPLED_BIT
	ImageUsageStorage         ImageUsage = vkapi.VK_IMAGE_USAGE_STORAGE_BIT
	ImageUsageColorAttachment ImageUsage = vkapi.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT
	ImageUsageDepthAttachment ImageUsage = vkapi.VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT
	ImageUsageInputAttachment ImageUsage = vkapi.VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT

	imageUsageCopy = ImageUsageTransferSrc | ImageUsageTransferDst
)

var imageUsageNames = []namedBit[ImageUsage]{
	{ImageUsageTransferSrc, "TransferSrc"},
	{ImageUsageTransferDst, "TransferDst"},
	{ImageUsageSampled, "Sampled"},
	{ImageUsageStorage, "Storage"},
	{ImageUsageColorAttachment, "ColorAttachment"},
	{ImageUsageDepthAttachment, "DepthAttachment"},
	{ImageUsageInputAttachment, "InputAttachment"},
}

// String returns the names of the constants in the set, less their prefix, as in "Sampled|Storage". Bits that have
// no constant follow in hexadecimal, and the empty set is "0".
func (u ImageUsage) String() string { return bitNames(u, imageUsageNames) }

type namedBit[Set ~uint32] struct {
	bit  Set
	name string
}

func bitNames[Set ~uint32](set Set, known []namedBit[Set]) string {
	if set == 0 {
		return "0"
	}
	var names []string
	for _, named := range known {
		if set&named.bit != 0 {
			names = append(names, named.name)
			set &^= named.bit
		}
	}
	if set != 0 {
		names = append(names, fmt.Sprintf("%#x", uint32(set)))
	}
	return strings.Join(names, "|")
}
