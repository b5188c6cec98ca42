//go:build linux

package gputest

import (
	_ "embed"
	"slices"
	"testing"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/ffi"
	"github.com/vkcuda/vkcuda/internal/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

//go:embed consume.comp.spv
var consumeSPIRV []byte

// A Consumer is a compute shader that reads every texel of an RGBA8 frame into another image.
type Consumer struct {
	tb               testing.TB
	device           uintptr
	api              *vkapi.Compute
	pipeline, layout uintptr
	sets             []uintptr
}

type destructor func(device, handle uintptr, _ *vkapi.VkAllocationCallbacks)

// create makes a Vulkan object that is destroyed when the test ends.
func create[Info any](c *Consumer, info *Info, construct func(uintptr, *Info, *vkapi.VkAllocationCallbacks, *uintptr) ffi.Status, destroy destructor) uintptr {
	var handle uintptr
	c.check(construct(c.device, info, nil, &handle))
	c.tb.Cleanup(func() { destroy(c.device, handle, nil) })
	return handle
}

func (c *Consumer) check(status ffi.Status) {
	if status.Code != 0 {
		c.tb.Fatalf("%s: %v", status.Call, vk.Result(status.Code))
	}
}

// NewConsumer prepares to read any of frames into result. All are storage images in the general layout.
func NewConsumer(tb testing.TB, host vk.Host, frames []vk.ImageHandle, result vk.ImageHandle) *Consumer {
	tb.Helper()
	getDeviceProcAddr := vkapi.Resolver(host.GetInstanceProcAddr, uintptr(host.Instance))("vkGetDeviceProcAddr")
	c := &Consumer{tb: tb, device: uintptr(host.Device), api: vkapi.LoadCompute(vkapi.Resolver(getDeviceProcAddr, uintptr(host.Device)))}
	setLayout := c.makePipeline()
	pool := create(c, &vkapi.VkDescriptorPoolCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, MaxSets: uint32(len(frames)), PoolSizeCount: 1,
		PPoolSizes: &vkapi.VkDescriptorPoolSize{Type: vkapi.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, DescriptorCount: uint32(2 * len(frames))},
	}, c.api.VkCreateDescriptorPool, c.api.VkDestroyDescriptorPool)
	c.sets = make([]uintptr, len(frames))
	for i, frame := range frames {
		c.check(c.api.VkAllocateDescriptorSets(c.device, &vkapi.VkDescriptorSetAllocateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, DescriptorPool: pool, DescriptorSetCount: 1, PSetLayouts: &setLayout,
		}, &c.sets[i]))
		for binding, image := range []vk.ImageHandle{frame, result} {
			c.api.VkUpdateDescriptorSets(c.device, 1, &vkapi.VkWriteDescriptorSet{
				SType: vkapi.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, DstSet: c.sets[i], DstBinding: uint32(binding),
				DescriptorCount: 1, DescriptorType: vkapi.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
				PImageInfo: &vkapi.VkDescriptorImageInfo{ImageView: c.view(image), ImageLayout: vkapi.VK_IMAGE_LAYOUT_GENERAL},
			}, 0, nil)
		}
	}
	return c
}

func (c *Consumer) makePipeline() (setLayout uintptr) {
	bindings := make([]vkapi.VkDescriptorSetLayoutBinding, 2)
	for i := range bindings {
		bindings[i] = vkapi.VkDescriptorSetLayoutBinding{
			Binding: uint32(i), DescriptorType: vkapi.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, DescriptorCount: 1, StageFlags: vkapi.VK_SHADER_STAGE_COMPUTE_BIT,
		}
	}
	setLayout = create(c, &vkapi.VkDescriptorSetLayoutCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, BindingCount: 2, PBindings: &bindings[0],
	}, c.api.VkCreateDescriptorSetLayout, c.api.VkDestroyDescriptorSetLayout)
	c.layout = create(c, &vkapi.VkPipelineLayoutCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, SetLayoutCount: 1, PSetLayouts: &setLayout,
	}, c.api.VkCreatePipelineLayout, c.api.VkDestroyPipelineLayout)
	code := slices.Clone(consumeSPIRV) // for its alignment
	module := create(c, &vkapi.VkShaderModuleCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, CodeSize: uint64(len(code)), PCode: (*uint32)(unsafe.Pointer(&code[0])),
	}, c.api.VkCreateShaderModule, c.api.VkDestroyShaderModule)
	c.check(c.api.VkCreateComputePipelines(c.device, 0, 1, &vkapi.VkComputePipelineCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, Layout: c.layout,
		Stage: vkapi.VkPipelineShaderStageCreateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
			Stage: vkapi.VK_SHADER_STAGE_COMPUTE_BIT, Module: module, PName: ffi.CString("main"),
		},
	}, nil, &c.pipeline))
	c.tb.Cleanup(func() { c.api.VkDestroyPipeline(c.device, c.pipeline, nil) })
	return setLayout
}

func (c *Consumer) view(image vk.ImageHandle) uintptr {
	return create(c, &vkapi.VkImageViewCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, Image: uintptr(image),
		ViewType: vkapi.VK_IMAGE_VIEW_TYPE_2D, Format: vkapi.VK_FORMAT_R8G8B8A8_UNORM,
		SubresourceRange: vkapi.VkImageSubresourceRange{AspectMask: vkapi.VK_IMAGE_ASPECT_COLOR_BIT, LevelCount: 1, LayerCount: 1},
	}, c.api.VkCreateImageView, c.api.VkDestroyImageView)
}

// Record records the reading of one of the frames.
func (c *Consumer) Record(cmd vk.CommandBufferHandle, frame, width, height int) {
	c.api.VkCmdBindPipeline(uintptr(cmd), vkapi.VK_PIPELINE_BIND_POINT_COMPUTE, c.pipeline)
	c.api.VkCmdBindDescriptorSets(uintptr(cmd), vkapi.VK_PIPELINE_BIND_POINT_COMPUTE, c.layout, 0, 1, &c.sets[frame], 0, nil)
	c.api.VkCmdDispatch(uintptr(cmd), uint32(width+31)/32, uint32(height+7)/8, 1)
}
