//go:build linux

package gputest

import (
	"testing"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/ffi"
	"github.com/vkcuda/vkcuda/internal/gputest/glsl"
	"github.com/vkcuda/vkcuda/internal/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

// A renderer makes the Vulkan objects that only a renderer has. They last until the test ends.
type renderer struct {
	tb     testing.TB
	device uintptr
	api    *vkapi.Renderer
}

func deviceResolver(host vk.Host) ffi.Resolver {
	return vkapi.Resolver(vkapi.Resolver(host.GetInstanceProcAddr, uintptr(host.Instance))("vkGetDeviceProcAddr"), uintptr(host.Device))
}

func newRenderer(tb testing.TB, host vk.Host) renderer {
	return renderer{tb, uintptr(host.Device), vkapi.LoadRenderer(deviceResolver(host))}
}

type destructor func(device, handle uintptr, _ *vkapi.VkAllocationCallbacks)

func create[Info any](r renderer, info *Info, construct func(uintptr, *Info, *vkapi.VkAllocationCallbacks, *uintptr) ffi.Status, destroy destructor) uintptr {
	var handle uintptr
	r.check(construct(r.device, info, nil, &handle))
	r.tb.Cleanup(func() { destroy(r.device, handle, nil) })
	return handle
}

func (r renderer) check(status ffi.Status) {
	if status.Code != 0 {
		r.tb.Fatalf("%s: %v", status.Call, vk.Result(status.Code))
	}
}

func (r renderer) stage(stage uint32, shader string) vkapi.VkPipelineShaderStageCreateInfo {
	code := Must(glsl.Files.ReadFile(shader + ".spv"))(r.tb)
	module := create(r, &vkapi.VkShaderModuleCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, CodeSize: uint64(len(code)), PCode: (*uint32)(unsafe.Pointer(&code[0])),
	}, r.api.VkCreateShaderModule, r.api.VkDestroyShaderModule)
	return vkapi.VkPipelineShaderStageCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, Stage: stage, Module: module, PName: ffi.CString("main"),
	}
}

func (r renderer) view(image vk.ImageHandle, viewType uint32, format vk.Format, part vkapi.VkImageSubresourceRange) uintptr {
	if part.AspectMask == 0 {
		part.AspectMask = vkapi.VK_IMAGE_ASPECT_COLOR_BIT
		if format == vk.FormatD16Unorm || format == vk.FormatD32Sfloat {
			part.AspectMask = vkapi.VK_IMAGE_ASPECT_DEPTH_BIT
		}
	}
	return create(r, &vkapi.VkImageViewCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO, Image: uintptr(image), ViewType: viewType, Format: uint32(format), SubresourceRange: part,
	}, r.api.VkCreateImageView, r.api.VkDestroyImageView)
}

func (r renderer) plainView(image vk.ImageHandle, format vk.Format) uintptr {
	return r.view(image, vkapi.VK_IMAGE_VIEW_TYPE_2D, format, vkapi.VkImageSubresourceRange{LevelCount: 1, LayerCount: 1})
}

// A program is a compute shader with one descriptor of each of some types, in binding order.
type program struct {
	renderer
	types                       []uint32
	setLayout, layout, pipeline uintptr
}

func (r renderer) newProgram(shader string, types ...uint32) *program {
	p := &program{renderer: r, types: types}
	var bindings []vkapi.VkDescriptorSetLayoutBinding
	for i, kind := range types {
		bindings = append(bindings, vkapi.VkDescriptorSetLayoutBinding{
			Binding: uint32(i), DescriptorType: kind, DescriptorCount: 1, StageFlags: vkapi.VK_SHADER_STAGE_COMPUTE_BIT,
		})
	}
	p.setLayout = create(r, &vkapi.VkDescriptorSetLayoutCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, BindingCount: uint32(len(bindings)), PBindings: &bindings[0],
	}, r.api.VkCreateDescriptorSetLayout, r.api.VkDestroyDescriptorSetLayout)
	p.layout = create(r, &vkapi.VkPipelineLayoutCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, SetLayoutCount: 1, PSetLayouts: &p.setLayout,
	}, r.api.VkCreatePipelineLayout, r.api.VkDestroyPipelineLayout)
	r.check(r.api.VkCreateComputePipelines(r.device, 0, 1, &vkapi.VkComputePipelineCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, Layout: p.layout, Stage: r.stage(vkapi.VK_SHADER_STAGE_COMPUTE_BIT, shader),
	}, nil, &p.pipeline))
	r.tb.Cleanup(func() { r.api.VkDestroyPipeline(r.device, p.pipeline, nil) })
	return p
}

// newSet takes the image or buffer of each binding.
func (p *program) newSet(writes ...vkapi.VkWriteDescriptorSet) (set uintptr) {
	var sizes []vkapi.VkDescriptorPoolSize
	for _, kind := range p.types {
		sizes = append(sizes, vkapi.VkDescriptorPoolSize{Type: kind, DescriptorCount: 1})
	}
	pool := create(p.renderer, &vkapi.VkDescriptorPoolCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, MaxSets: 1, PoolSizeCount: uint32(len(sizes)), PPoolSizes: &sizes[0],
	}, p.api.VkCreateDescriptorPool, p.api.VkDestroyDescriptorPool)
	p.check(p.api.VkAllocateDescriptorSets(p.device, &vkapi.VkDescriptorSetAllocateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, DescriptorPool: pool, DescriptorSetCount: 1, PSetLayouts: &p.setLayout,
	}, &set))
	for i, write := range writes {
		write.SType, write.DstSet, write.DstBinding = vkapi.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, set, uint32(i)
		write.DescriptorCount, write.DescriptorType = 1, p.types[i]
		p.api.VkUpdateDescriptorSets(p.device, 1, &write, 0, nil)
	}
	return set
}

func imageWrite(view, sampler uintptr) vkapi.VkWriteDescriptorSet {
	return vkapi.VkWriteDescriptorSet{PImageInfo: &vkapi.VkDescriptorImageInfo{Sampler: sampler, ImageView: view, ImageLayout: vkapi.VK_IMAGE_LAYOUT_GENERAL}}
}

func (p *program) dispatch(cmd vk.CommandBufferHandle, set *uintptr, groupsX, groupsY int) {
	p.api.VkCmdBindPipeline(uintptr(cmd), vkapi.VK_PIPELINE_BIND_POINT_COMPUTE, p.pipeline)
	p.api.VkCmdBindDescriptorSets(uintptr(cmd), vkapi.VK_PIPELINE_BIND_POINT_COMPUTE, p.layout, 0, 1, set, 0, nil)
	p.api.VkCmdDispatch(uintptr(cmd), uint32(groupsX), uint32(groupsY), 1)
}
