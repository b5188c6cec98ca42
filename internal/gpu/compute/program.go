package compute

import (
	"math"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

// A Binding is what a shader finds at one binding. Images are in the general layout.
type Binding struct{ write vkapi.VkWriteDescriptorSet }

// StorageImage binds an RGBA8 image.
func (s *Scope) StorageImage(image vk.ImageHandle) Binding {
	return imageBinding(vkapi.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, s.PlainView(image, vk.FormatR8G8B8A8Unorm), 0)
}

// Sampled binds a view and a sampler.
func Sampled(view, sampler uintptr) Binding {
	return imageBinding(vkapi.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, view, sampler)
}

func imageBinding(kind uint32, view, sampler uintptr) Binding {
	return Binding{vkapi.VkWriteDescriptorSet{
		DescriptorType: kind, PImageInfo: &vkapi.VkDescriptorImageInfo{Sampler: sampler, ImageView: view, ImageLayout: vkapi.VK_IMAGE_LAYOUT_GENERAL},
	}}
}

// StorageBuffer binds a whole buffer.
func StorageBuffer(buffer vk.BufferHandle) Binding {
	return Binding{vkapi.VkWriteDescriptorSet{
		DescriptorType: vkapi.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, PBufferInfo: &vkapi.VkDescriptorBufferInfo{Buffer: uintptr(buffer), Range: math.MaxUint64},
	}}
}

// A Program is a compute shader, which may have one 32-bit push constant, and its descriptor sets.
type Program struct {
	api              *vkapi.Renderer
	layout, pipeline uintptr
	sets             []uintptr
	constant         uint32
}

// NewProgram makes a descriptor set of each list of bindings. All lists have the same kinds.
func (s *Scope) NewProgram(spirv []byte, sets ...[]Binding) *Program {
	var (
		bindings []vkapi.VkDescriptorSetLayoutBinding
		sizes    []vkapi.VkDescriptorPoolSize
	)
	for i, b := range sets[0] {
		bindings = append(bindings, vkapi.VkDescriptorSetLayoutBinding{
			Binding: uint32(i), DescriptorType: b.write.DescriptorType, DescriptorCount: 1, StageFlags: vkapi.VK_SHADER_STAGE_COMPUTE_BIT,
		})
		sizes = append(sizes, vkapi.VkDescriptorPoolSize{Type: b.write.DescriptorType, DescriptorCount: uint32(len(sets))})
	}
	setLayout := Create(s, &vkapi.VkDescriptorSetLayoutCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, BindingCount: uint32(len(bindings)), PBindings: &bindings[0],
	}, s.API.VkCreateDescriptorSetLayout, s.API.VkDestroyDescriptorSetLayout)
	p := &Program{api: s.API, sets: make([]uintptr, len(sets)), layout: Create(s, &vkapi.VkPipelineLayoutCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, SetLayoutCount: 1, PSetLayouts: &setLayout,
		PushConstantRangeCount: 1, PPushConstantRanges: &vkapi.VkPushConstantRange{StageFlags: vkapi.VK_SHADER_STAGE_COMPUTE_BIT, Size: 4},
	}, s.API.VkCreatePipelineLayout, s.API.VkDestroyPipelineLayout)}
	p.pipeline = Pipeline(s, &vkapi.VkComputePipelineCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, Layout: p.layout, Stage: s.Stage(vkapi.VK_SHADER_STAGE_COMPUTE_BIT, spirv),
	}, s.API.VkCreateComputePipelines)
	allocation := vkapi.VkDescriptorSetAllocateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, DescriptorSetCount: 1, PSetLayouts: &setLayout,
		DescriptorPool: Create(s, &vkapi.VkDescriptorPoolCreateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, MaxSets: uint32(len(sets)), PoolSizeCount: uint32(len(sizes)), PPoolSizes: &sizes[0],
		}, s.API.VkCreateDescriptorPool, s.API.VkDestroyDescriptorPool),
	}
	for i, set := range sets {
		if !s.Do(func() ffi.Status { return s.API.VkAllocateDescriptorSets(s.Device, &allocation, &p.sets[i]) }) {
			break
		}
		for binding, b := range set {
			b.write.SType, b.write.DstSet, b.write.DstBinding, b.write.DescriptorCount = vkapi.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, p.sets[i], uint32(binding), 1
			s.API.VkUpdateDescriptorSets(s.Device, 1, &b.write, 0, nil)
		}
	}
	return p
}

// Push records the push constant.
func (p *Program) Push(cmd vk.CommandBufferHandle, constant uint32) {
	p.constant = constant
	p.api.VkCmdPushConstants(uintptr(cmd), p.layout, vkapi.VK_SHADER_STAGE_COMPUTE_BIT, 0, 4, unsafe.Pointer(&p.constant))
}

// Dispatch records a run of the shader with one of the sets.
func (p *Program) Dispatch(cmd vk.CommandBufferHandle, set, groupsX, groupsY int) {
	p.api.VkCmdBindPipeline(uintptr(cmd), vkapi.VK_PIPELINE_BIND_POINT_COMPUTE, p.pipeline)
	p.api.VkCmdBindDescriptorSets(uintptr(cmd), vkapi.VK_PIPELINE_BIND_POINT_COMPUTE, p.layout, 0, 1, &p.sets[set], 0, nil)
	p.api.VkCmdDispatch(uintptr(cmd), uint32(groupsX), uint32(groupsY), 1)
}
