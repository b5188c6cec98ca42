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
	image := &vkapi.VkDescriptorImageInfo{Sampler: sampler, ImageView: view, ImageLayout: vkapi.VK_IMAGE_LAYOUT_GENERAL}
	return Binding{vkapi.VkWriteDescriptorSet{DescriptorType: kind, PImageInfo: image}}
}

// StorageBuffer binds a whole buffer.
func StorageBuffer(buffer vk.BufferHandle) Binding {
	whole := &vkapi.VkDescriptorBufferInfo{Buffer: uintptr(buffer), Range: math.MaxUint64}
	return Binding{vkapi.VkWriteDescriptorSet{
		DescriptorType: vkapi.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, PBufferInfo: whole,
	}}
}

const (
	computeStage  = vkapi.VK_SHADER_STAGE_COMPUTE_BIT
	constantBytes = 4
)

// A Program is a compute shader, which may have one 32-bit push constant, and its descriptor sets.
type Program struct {
	api              *vkapi.Renderer
	layout, pipeline uintptr
	sets             []uintptr
	constant         uint32
}

// NewProgram makes a descriptor set of each list of bindings. All lists have the same kinds.
func (s *Scope) NewProgram(spirv []byte, sets ...[]Binding) *Program {
	setLayout := s.newSetLayout(sets[0])
	p := &Program{api: s.API, sets: make([]uintptr, len(sets))}
	p.layout = Create(s, &vkapi.VkPipelineLayoutCreateInfo{
		SType:                  vkapi.VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
		SetLayoutCount:         1,
		PSetLayouts:            &setLayout,
		PushConstantRangeCount: 1,
		PPushConstantRanges:    &vkapi.VkPushConstantRange{StageFlags: computeStage, Size: constantBytes},
	}, s.API.VkCreatePipelineLayout, s.API.VkDestroyPipelineLayout)
	shader := s.Stage(computeStage, spirv)
	p.pipeline = Pipeline(s, &vkapi.VkComputePipelineCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, Layout: p.layout, Stage: shader,
	}, s.API.VkCreateComputePipelines)
	pool := s.newPool(sets[0], len(sets))
	for i, bindings := range sets {
		p.sets[i] = s.newSet(pool, setLayout, bindings)
	}
	return p
}

func (s *Scope) newSetLayout(bindings []Binding) uintptr {
	var kinds []vkapi.VkDescriptorSetLayoutBinding
	for i, b := range bindings {
		kinds = append(kinds, vkapi.VkDescriptorSetLayoutBinding{
			Binding: uint32(i), DescriptorType: b.write.DescriptorType, DescriptorCount: 1, StageFlags: computeStage,
		})
	}
	return Create(s, &vkapi.VkDescriptorSetLayoutCreateInfo{
		SType:        vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
		BindingCount: uint32(len(kinds)), PBindings: &kinds[0],
	}, s.API.VkCreateDescriptorSetLayout, s.API.VkDestroyDescriptorSetLayout)
}

// newPool makes a descriptor pool for a number of sets with such bindings.
func (s *Scope) newPool(bindings []Binding, sets int) uintptr {
	var sizes []vkapi.VkDescriptorPoolSize
	for _, b := range bindings {
		sizes = append(sizes, vkapi.VkDescriptorPoolSize{Type: b.write.DescriptorType, DescriptorCount: uint32(sets)})
	}
	return Create(s, &vkapi.VkDescriptorPoolCreateInfo{
		SType:   vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
		MaxSets: uint32(sets), PoolSizeCount: uint32(len(sizes)), PPoolSizes: &sizes[0],
	}, s.API.VkCreateDescriptorPool, s.API.VkDestroyDescriptorPool)
}

// newSet allocates a descriptor set and writes the bindings to it.
func (s *Scope) newSet(pool, layout uintptr, bindings []Binding) (set uintptr) {
	info := vkapi.VkDescriptorSetAllocateInfo{
		SType:          vkapi.VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
		DescriptorPool: pool, DescriptorSetCount: 1, PSetLayouts: &layout,
	}
	made := s.Do(func() ffi.Status { return s.API.VkAllocateDescriptorSets(s.Device, &info, &set) })
	if !made {
		return 0
	}
	for i, b := range bindings {
		write := b.write
		write.SType = vkapi.VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET
		write.DstSet = set
		write.DstBinding = uint32(i)
		write.DescriptorCount = 1
		s.API.VkUpdateDescriptorSets(s.Device, 1, &write, 0, nil)
	}
	return set
}

// Push records the push constant.
func (p *Program) Push(cmd vk.CommandBufferHandle, constant uint32) {
	p.constant = constant // The driver's parameter must be on the heap, and the program already is.
	p.api.VkCmdPushConstants(uintptr(cmd), p.layout, computeStage, 0, constantBytes, unsafe.Pointer(&p.constant))
}

// Dispatch records a run of the shader with one of the sets.
func (p *Program) Dispatch(cmd vk.CommandBufferHandle, set, groupsX, groupsY int) {
	const bindPoint = vkapi.VK_PIPELINE_BIND_POINT_COMPUTE
	p.api.VkCmdBindPipeline(uintptr(cmd), bindPoint, p.pipeline)
	p.api.VkCmdBindDescriptorSets(uintptr(cmd), bindPoint, p.layout, 0, 1, &p.sets[set], 0, nil)
	p.api.VkCmdDispatch(uintptr(cmd), uint32(groupsX), uint32(groupsY), 1)
}
