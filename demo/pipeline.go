package main

import (
	"encoding/binary"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/demo/internal/scene"
	"github.com/vkcuda/vkcuda/shaders"
)

func (p *painter) newPipeline(s *scope, pass scene.Pass) vulkan.Pipeline {
	input := vulkan.PipelineVertexInputStateCreateInfo{SType: vulkan.StructureTypePipelineVertexInputStateCreateInfo}
	if pass.Mesh {
		input.VertexBindingDescriptionCount = 1
		input.PVertexBindingDescriptions = []vulkan.VertexInputBindingDescription{{Stride: scene.VertexBytes}}
		input.VertexAttributeDescriptionCount = 2
		input.PVertexAttributeDescriptions = []vulkan.VertexInputAttributeDescription{
			{Location: 0, Format: vulkan.FormatR32g32b32Sfloat},
			{Location: 1, Format: vulkan.FormatR32g32b32Sfloat, Offset: scene.VertexBytes / 2},
		}
	}
	const allChannels = 0xf
	viewport := vulkan.Viewport{Width: float32(p.size.X), Height: float32(p.size.Y), MaxDepth: 1}
	return create(s, p.dev, &vulkan.GraphicsPipelineCreateInfo{
		SType: vulkan.StructureTypeGraphicsPipelineCreateInfo, Layout: p.layout, RenderPass: p.pass,
		StageCount: 2,
		PStages: []vulkan.PipelineShaderStageCreateInfo{
			p.newStage(s, vulkan.ShaderStageVertexBit, pass.Vertex),
			p.newStage(s, vulkan.ShaderStageFragmentBit, pass.Fragment),
		},
		PVertexInputState: &input,
		PInputAssemblyState: &vulkan.PipelineInputAssemblyStateCreateInfo{
			SType:    vulkan.StructureTypePipelineInputAssemblyStateCreateInfo,
			Topology: vulkan.PrimitiveTopologyTriangleStrip, PrimitiveRestartEnable: vulkan.True,
		},
		PViewportState: &vulkan.PipelineViewportStateCreateInfo{
			SType:         vulkan.StructureTypePipelineViewportStateCreateInfo,
			ViewportCount: 1, PViewports: []vulkan.Viewport{viewport},
			ScissorCount: 1, PScissors: []vulkan.Rect2D{{Extent: extent(p.size)}},
		},
		PRasterizationState: &vulkan.PipelineRasterizationStateCreateInfo{
			SType: vulkan.StructureTypePipelineRasterizationStateCreateInfo, LineWidth: 1,
		},
		PMultisampleState: &vulkan.PipelineMultisampleStateCreateInfo{
			SType: vulkan.StructureTypePipelineMultisampleStateCreateInfo, RasterizationSamples: vulkan.SampleCount1Bit,
		},
		PColorBlendState: &vulkan.PipelineColorBlendStateCreateInfo{
			SType:           vulkan.StructureTypePipelineColorBlendStateCreateInfo,
			AttachmentCount: 1, PAttachments: []vulkan.PipelineColorBlendAttachmentState{{ColorWriteMask: allChannels}},
		},
	}, createPipeline, vulkan.DestroyPipeline)
}

// createPipeline gives vulkan.CreateGraphicsPipelines the form that create takes.
func createPipeline(
	d vulkan.Device, info *vulkan.GraphicsPipelineCreateInfo, _ *vulkan.AllocationCallbacks, made *vulkan.Pipeline,
) vulkan.Result {
	infos := []vulkan.GraphicsPipelineCreateInfo{*info}
	pipelines := make([]vulkan.Pipeline, 1)
	result := vulkan.CreateGraphicsPipelines(d, vulkan.NullPipelineCache, 1, infos, nil, pipelines)
	*made = pipelines[0]
	return result
}

func (p *painter) newStage(
	s *scope, stage vulkan.ShaderStageFlagBits, name string,
) vulkan.PipelineShaderStageCreateInfo {
	words, err := readSPIRV(name)
	if s.err == nil {
		s.err = err
	}
	module := create(s, p.dev, &vulkan.ShaderModuleCreateInfo{
		SType: vulkan.StructureTypeShaderModuleCreateInfo, CodeSize: uint(4 * len(words)), PCode: words,
	}, vulkan.CreateShaderModule, vulkan.DestroyShaderModule)
	return vulkan.PipelineShaderStageCreateInfo{
		SType: vulkan.StructureTypePipelineShaderStageCreateInfo, Stage: stage, Module: module, PName: "main\x00",
	}
}

func readSPIRV(name string) ([]uint32, error) {
	code, err := shaders.Files.ReadFile(name + ".spv")
	if err != nil {
		return nil, err
	}
	words := make([]uint32, len(code)/4)
	_, err = binary.Decode(code, binary.LittleEndian, words)
	return words, err
}
