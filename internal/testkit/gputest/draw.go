//go:build linux

package gputest

import (
	"testing"

	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/internal/gpu/compute"
	"github.com/vkcuda/vkcuda/vk"
)

// A Drawing is a render pass over an RGBA8 and a depth image, each in its attachment layout. It
// clears the depth to 0.25 and draws the pattern of frame 1.
type Drawing struct {
	Color, Depth  vk.ImageHandle
	DepthFormat   vk.Format
	Width, Height int
	// Rows limits the drawing to the first rows, where it also writes the depth 0.5. If it is 0, the
	// drawing covers the whole image and leaves the depth alone.
	Rows int
}

// Record records the render pass.
func (d Drawing) Record(tb testing.TB, host vk.Host, cmd vk.CommandBufferHandle) {
	tb.Helper()
	r := Scope(tb, host)
	attachment := func(format vk.Format, layout vk.Layout) vkapi.VkAttachmentDescription {
		return vkapi.VkAttachmentDescription{
			Format:        uint32(format),
			Samples:       1,
			LoadOp:        vkapi.VK_ATTACHMENT_LOAD_OP_CLEAR,
			InitialLayout: uint32(layout),
			FinalLayout:   uint32(layout),
		}
	}
	attachments := []vkapi.VkAttachmentDescription{
		attachment(vk.FormatR8G8B8A8Unorm, vk.LayoutColorAttachment),
		attachment(d.DepthFormat, vk.LayoutDepthAttachment),
	}
	pass := compute.Create(r, &vkapi.VkRenderPassCreateInfo{
		SType:           vkapi.VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
		AttachmentCount: 2,
		PAttachments:    &attachments[0],
		SubpassCount:    1,
		PSubpasses: &vkapi.VkSubpassDescription{
			ColorAttachmentCount: 1,
			PColorAttachments:    &vkapi.VkAttachmentReference{Layout: uint32(vk.LayoutColorAttachment)},
			PDepthStencilAttachment: &vkapi.VkAttachmentReference{
				Attachment: 1,
				Layout:     uint32(vk.LayoutDepthAttachment),
			},
		},
	}, r.API.VkCreateRenderPass, r.API.VkDestroyRenderPass)
	views := []uintptr{r.PlainView(d.Color, vk.FormatR8G8B8A8Unorm), r.PlainView(d.Depth, d.DepthFormat)}
	area := vkapi.VkRect2D{Extent: vkapi.VkExtent2D{Width: uint32(d.Width), Height: uint32(d.Height)}}
	framebuffer := compute.Create(r, &vkapi.VkFramebufferCreateInfo{
		SType:           vkapi.VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
		RenderPass:      pass,
		AttachmentCount: 2,
		PAttachments:    &views[0],
		Width:           area.Extent.Width,
		Height:          area.Extent.Height,
		Layers:          1,
	}, r.API.VkCreateFramebuffer, r.API.VkDestroyFramebuffer)
	pipeline := d.pipeline(tb, r, pass, area)
	OK(tb, r.Err)
	clears := make([]vkapi.VkClearValue, 2)
	clears[1].DepthStencil().Depth = 0.25
	r.API.VkCmdBeginRenderPass(uintptr(cmd), &vkapi.VkRenderPassBeginInfo{
		SType:           vkapi.VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO,
		RenderPass:      pass,
		Framebuffer:     framebuffer,
		RenderArea:      area,
		ClearValueCount: 2,
		PClearValues:    &clears[0],
	}, 0)
	r.API.VkCmdBindPipeline(uintptr(cmd), vkapi.VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline)
	r.API.VkCmdDraw(uintptr(cmd), 3, 1, 0, 0)
	r.API.VkCmdEndRenderPass(uintptr(cmd))
}

func (d Drawing) pipeline(tb testing.TB, r *compute.Scope, pass uintptr, scissor vkapi.VkRect2D) uintptr {
	depth := vkapi.VkPipelineDepthStencilStateCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO,
	}
	if d.Rows > 0 {
		scissor.Extent.Height = uint32(d.Rows)
		depth.DepthTestEnable = 1
		depth.DepthWriteEnable = 1
		depth.DepthCompareOp = vkapi.VK_COMPARE_OP_ALWAYS
	}
	stages := []vkapi.VkPipelineShaderStageCreateInfo{
		r.Stage(vkapi.VK_SHADER_STAGE_VERTEX_BIT, Shader(tb, "pattern.vert")),
		r.Stage(vkapi.VK_SHADER_STAGE_FRAGMENT_BIT, Shader(tb, "pattern.frag")),
	}
	layout := vkapi.VkPipelineLayoutCreateInfo{SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO}
	return compute.Pipeline(r, &vkapi.VkGraphicsPipelineCreateInfo{
		SType:              vkapi.VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
		RenderPass:         pass,
		StageCount:         2,
		PStages:            &stages[0],
		PDepthStencilState: &depth,
		Layout:             compute.Create(r, &layout, r.API.VkCreatePipelineLayout, r.API.VkDestroyPipelineLayout),
		PVertexInputState: &vkapi.VkPipelineVertexInputStateCreateInfo{
			SType: vkapi.VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO,
		},
		PInputAssemblyState: &vkapi.VkPipelineInputAssemblyStateCreateInfo{
			SType:    vkapi.VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
			Topology: vkapi.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST,
		},
		PViewportState: &vkapi.VkPipelineViewportStateCreateInfo{
			SType:         vkapi.VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
			ScissorCount:  1,
			PScissors:     &scissor,
			ViewportCount: 1,
			PViewports:    &vkapi.VkViewport{Width: float32(d.Width), Height: float32(d.Height), MaxDepth: 1},
		},
		PRasterizationState: &vkapi.VkPipelineRasterizationStateCreateInfo{
			SType:     vkapi.VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO,
			LineWidth: 1,
		},
		PMultisampleState: &vkapi.VkPipelineMultisampleStateCreateInfo{
			SType:                vkapi.VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
			RasterizationSamples: 1,
		},
		PColorBlendState: &vkapi.VkPipelineColorBlendStateCreateInfo{
			SType:           vkapi.VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
			AttachmentCount: 1,
			PAttachments:    &vkapi.VkPipelineColorBlendAttachmentState{ColorWriteMask: 0xf},
		},
	}, r.API.VkCreateGraphicsPipelines)
}
