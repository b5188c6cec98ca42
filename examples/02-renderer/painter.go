package main

import (
	"encoding/binary"
	"image"
	"unsafe"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/examples/internal/engine"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/interop/vulkango"
	"github.com/vkcuda/vkcuda/shaders"
	"github.com/vkcuda/vkcuda/vk"
)

// This file is ordinary Vulkan. All that it takes from the ring is an image for each slot.

const (
	format   = vk.FormatR32G32B32A32Sfloat
	fragment = vulkan.ShaderStageFlags(vulkan.ShaderStageFragmentBit)
)

type shape struct {
	area  image.Rectangle
	color [4]float32
}

// A painter draws shapes over what a slot's picture already has.
type painter struct {
	pass         vulkan.RenderPass
	layout       vulkan.PipelineLayout
	pipeline     vulkan.Pipeline
	framebuffers []vulkan.Framebuffer
}

func newPainter(e *engine.Engine, ring *interop.Ring) *painter {
	const general = vulkan.ImageLayoutGeneral
	p := &painter{pass: engine.Create(e, &vulkan.RenderPassCreateInfo{
		SType: vulkan.StructureTypeRenderPassCreateInfo, AttachmentCount: 1, SubpassCount: 1,
		PAttachments: []vulkan.AttachmentDescription{{
			Format: vulkan.Format(format), Samples: 1, InitialLayout: general, FinalLayout: general,
		}},
		PSubpasses: []vulkan.SubpassDescription{{
			ColorAttachmentCount: 1, PColorAttachments: []vulkan.AttachmentReference{{Layout: general}},
		}},
	}, vulkan.CreateRenderPass, vulkan.DestroyRenderPass)}
	for slot := range ring.Depth() {
		view := engine.Create(e, &vulkan.ImageViewCreateInfo{
			SType: vulkan.StructureTypeImageViewCreateInfo, Image: vulkango.Image(ring.Image(slot, 0).Vulkan()),
			ViewType: vulkan.ImageViewType2d, Format: vulkan.Format(format),
			SubresourceRange: vulkan.ImageSubresourceRange{
				AspectMask: vulkan.ImageAspectFlags(vulkan.ImageAspectColorBit), LevelCount: 1, LayerCount: 1,
			},
		}, vulkan.CreateImageView, vulkan.DestroyImageView)
		p.framebuffers = append(p.framebuffers, engine.Create(e, &vulkan.FramebufferCreateInfo{
			SType: vulkan.StructureTypeFramebufferCreateInfo, RenderPass: p.pass,
			Width: width, Height: height, Layers: 1, AttachmentCount: 1, PAttachments: []vulkan.ImageView{view},
		}, vulkan.CreateFramebuffer, vulkan.DestroyFramebuffer))
	}
	p.layout = engine.Create(e, &vulkan.PipelineLayoutCreateInfo{
		SType:                  vulkan.StructureTypePipelineLayoutCreateInfo,
		PushConstantRangeCount: 1, PPushConstantRanges: []vulkan.PushConstantRange{{StageFlags: fragment, Size: 16}},
	}, vulkan.CreatePipelineLayout, vulkan.DestroyPipelineLayout)
	p.createPipeline(e)
	return p
}

// newShaderStage loads a file of SPIR-V as one stage of a pipeline.
func newShaderStage(
	e *engine.Engine, kind vulkan.ShaderStageFlagBits, name string,
) vulkan.PipelineShaderStageCreateInfo {
	code := engine.Must(shaders.Files.ReadFile(name))
	words := make([]uint32, len(code)/4)
	engine.Must(binary.Decode(code, binary.LittleEndian, words))
	module := engine.Create(e, &vulkan.ShaderModuleCreateInfo{
		SType: vulkan.StructureTypeShaderModuleCreateInfo, CodeSize: uint(len(code)), PCode: words,
	}, vulkan.CreateShaderModule, vulkan.DestroyShaderModule)
	return vulkan.PipelineShaderStageCreateInfo{
		SType: vulkan.StructureTypePipelineShaderStageCreateInfo, Stage: kind, Module: module, PName: "main\x00",
	}
}

func (p *painter) createPipeline(e *engine.Engine) {
	const allChannels = 0xf
	infos := []vulkan.GraphicsPipelineCreateInfo{{
		SType: vulkan.StructureTypeGraphicsPipelineCreateInfo, RenderPass: p.pass, Layout: p.layout, StageCount: 2,
		PStages: []vulkan.PipelineShaderStageCreateInfo{
			newShaderStage(e, vulkan.ShaderStageVertexBit, "screen.vert.spv"),
			newShaderStage(e, vulkan.ShaderStageFragmentBit, "flat.frag.spv"),
		},
		PVertexInputState: &vulkan.PipelineVertexInputStateCreateInfo{
			SType: vulkan.StructureTypePipelineVertexInputStateCreateInfo,
		},
		PInputAssemblyState: &vulkan.PipelineInputAssemblyStateCreateInfo{
			SType:    vulkan.StructureTypePipelineInputAssemblyStateCreateInfo,
			Topology: vulkan.PrimitiveTopologyTriangleList,
		},
		PViewportState: &vulkan.PipelineViewportStateCreateInfo{
			SType: vulkan.StructureTypePipelineViewportStateCreateInfo, ScissorCount: 1,
			ViewportCount: 1, PViewports: []vulkan.Viewport{{Width: width, Height: height}},
		},
		PDynamicState: &vulkan.PipelineDynamicStateCreateInfo{
			SType:             vulkan.StructureTypePipelineDynamicStateCreateInfo,
			DynamicStateCount: 1, PDynamicStates: []vulkan.DynamicState{vulkan.DynamicStateScissor},
		},
		PRasterizationState: &vulkan.PipelineRasterizationStateCreateInfo{
			SType: vulkan.StructureTypePipelineRasterizationStateCreateInfo, LineWidth: 1,
		},
		PMultisampleState: &vulkan.PipelineMultisampleStateCreateInfo{
			SType: vulkan.StructureTypePipelineMultisampleStateCreateInfo, RasterizationSamples: 1,
		},
		PColorBlendState: &vulkan.PipelineColorBlendStateCreateInfo{
			SType:           vulkan.StructureTypePipelineColorBlendStateCreateInfo,
			AttachmentCount: 1, PAttachments: []vulkan.PipelineColorBlendAttachmentState{{ColorWriteMask: allChannels}},
		},
	}}
	pipelines := make([]vulkan.Pipeline, 1)
	result := vulkan.CreateGraphicsPipelines(e.Device, vulkan.NullPipelineCache, 1, infos, nil, pipelines)
	engine.Check(vulkan.Error(result))
	p.pipeline = pipelines[0]
	e.Defer(func() { vulkan.DestroyPipeline(e.Device, p.pipeline, nil) })
}

func rect(r image.Rectangle) vulkan.Rect2D {
	return vulkan.Rect2D{
		Offset: vulkan.Offset2D{X: int32(r.Min.X), Y: int32(r.Min.Y)},
		Extent: vulkan.Extent2D{Width: uint32(r.Dx()), Height: uint32(r.Dy())},
	}
}

func (p *painter) draw(cmd vulkan.CommandBuffer, slot int, shapes []shape) {
	begin := vulkan.RenderPassBeginInfo{
		SType: vulkan.StructureTypeRenderPassBeginInfo, RenderPass: p.pass, Framebuffer: p.framebuffers[slot],
		RenderArea: rect(image.Rect(0, 0, width, height)),
	}
	defer begin.Free()
	vulkan.CmdBeginRenderPass(cmd, &begin, vulkan.SubpassContentsInline)
	vulkan.CmdBindPipeline(cmd, vulkan.PipelineBindPointGraphics, p.pipeline)
	for _, s := range shapes {
		vulkan.CmdSetScissor(cmd, 0, 1, []vulkan.Rect2D{rect(s.area)})
		vulkan.CmdPushConstants(cmd, p.layout, fragment, 0, 16, unsafe.Pointer(&s.color))
		vulkan.CmdDraw(cmd, 3, 1, 0, 0)
	}
	vulkan.CmdEndRenderPass(cmd)
}

// commands is a command buffer that is recorded anew for each frame.
type commands struct{ buffer vulkan.CommandBuffer }

func newCommands(e *engine.Engine, family int) commands {
	pool := engine.Create(e, &vulkan.CommandPoolCreateInfo{
		SType: vulkan.StructureTypeCommandPoolCreateInfo, QueueFamilyIndex: uint32(family),
		Flags: vulkan.CommandPoolCreateFlags(vulkan.CommandPoolCreateResetCommandBufferBit),
	}, vulkan.CreateCommandPool, vulkan.DestroyCommandPool)
	buffers := make([]vulkan.CommandBuffer, 1)
	info := vulkan.CommandBufferAllocateInfo{
		SType: vulkan.StructureTypeCommandBufferAllocateInfo, CommandPool: pool, CommandBufferCount: 1,
	}
	engine.Check(vulkan.Error(vulkan.AllocateCommandBuffers(e.Device, &info, buffers)))
	return commands{buffers[0]}
}

func (c commands) handle() vk.CommandBufferHandle { return vulkango.CommandBufferHandle(c.buffer) }

func (c commands) begin() vk.CommandBufferHandle {
	info := vulkan.CommandBufferBeginInfo{SType: vulkan.StructureTypeCommandBufferBeginInfo}
	defer info.Free()
	engine.Check(vulkan.Error(vulkan.BeginCommandBuffer(c.buffer, &info)))
	return c.handle()
}

func (c commands) end() vk.Submission {
	engine.Check(vulkan.Error(vulkan.EndCommandBuffer(c.buffer)))
	return vk.Submission{Commands: []vk.CommandBufferHandle{c.handle()}}
}
