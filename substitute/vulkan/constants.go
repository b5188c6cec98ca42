package vulkan

// These are the numbers, enumerations and sets of flags.
type (
	// AttachmentLoadOp is VkAttachmentLoadOp.
	AttachmentLoadOp int32
	// Bool32 is VkBool32.
	Bool32 uint32
	// BufferUsageFlags is VkBufferUsageFlags.
	BufferUsageFlags uint32
	// ColorComponentFlags is VkColorComponentFlags.
	ColorComponentFlags uint32
	// ColorSpace is VkColorSpaceKHR.
	ColorSpace int32
	// CommandPoolCreateFlagBits is VkCommandPoolCreateFlagBits.
	CommandPoolCreateFlagBits int32
	// CommandPoolCreateFlags is VkCommandPoolCreateFlags.
	CommandPoolCreateFlags uint32
	// CompositeAlphaFlagBits is VkCompositeAlphaFlagBitsKHR.
	CompositeAlphaFlagBits int32
	// CompositeAlphaFlags is VkCompositeAlphaFlagsKHR.
	CompositeAlphaFlags uint32
	// DescriptorType is VkDescriptorType.
	DescriptorType int32
	// DeviceCreateFlags is VkDeviceCreateFlags.
	DeviceCreateFlags uint32
	// DeviceSize is VkDeviceSize.
	DeviceSize uint64
	// DynamicState is VkDynamicState.
	DynamicState int32
	// FenceCreateFlagBits is VkFenceCreateFlagBits.
	FenceCreateFlagBits int32
	// FenceCreateFlags is VkFenceCreateFlags.
	FenceCreateFlags uint32
	// Filter is VkFilter.
	Filter int32
	// Format is VkFormat.
	Format int32
	// ImageAspectFlagBits is VkImageAspectFlagBits.
	ImageAspectFlagBits int32
	// ImageAspectFlags is VkImageAspectFlags.
	ImageAspectFlags uint32
	// ImageLayout is VkImageLayout.
	ImageLayout int32
	// ImageType is VkImageType.
	ImageType int32
	// ImageUsageFlagBits is VkImageUsageFlagBits.
	ImageUsageFlagBits int32
	// ImageUsageFlags is VkImageUsageFlags.
	ImageUsageFlags uint32
	// ImageViewType is VkImageViewType.
	ImageViewType int32
	// IndexType is VkIndexType.
	IndexType int32
	// MemoryPropertyFlagBits is VkMemoryPropertyFlagBits.
	MemoryPropertyFlagBits int32
	// MemoryPropertyFlags is VkMemoryPropertyFlags.
	MemoryPropertyFlags uint32
	// PipelineBindPoint is VkPipelineBindPoint.
	PipelineBindPoint int32
	// PresentMode is VkPresentModeKHR.
	PresentMode int32
	// PrimitiveTopology is VkPrimitiveTopology.
	PrimitiveTopology int32
	// Result is VkResult.
	Result int32
	// SampleCountFlagBits is VkSampleCountFlagBits.
	SampleCountFlagBits int32
	// SamplerAddressMode is VkSamplerAddressMode.
	SamplerAddressMode int32
	// ShaderStageFlagBits is VkShaderStageFlagBits.
	ShaderStageFlagBits int32
	// ShaderStageFlags is VkShaderStageFlags.
	ShaderStageFlags uint32
	// StructureType is VkStructureType.
	StructureType int32
	// SubpassContents is VkSubpassContents.
	SubpassContents int32
	// SurfaceTransformFlagBits is VkSurfaceTransformFlagBitsKHR.
	SurfaceTransformFlagBits int32
)

// These are constants outside any enumeration.
const (
	False        Bool32  = 0
	True         Bool32  = 1
	LodClampNone float32 = 1000
	MaxUint32    uint32  = 0xffffffff
	MaxUint64    uint64  = 0xffffffffffffffff
)

// These are the values of the enumerations.
const (
	AttachmentLoadOpClear    AttachmentLoadOp = 1
	AttachmentLoadOpDontCare AttachmentLoadOp = 2

	ColorSpaceSrgbNonlinear ColorSpace = 0

	CommandPoolCreateResetCommandBufferBit CommandPoolCreateFlagBits = 0x2

	DescriptorTypeCombinedImageSampler DescriptorType = 1

	DynamicStateScissor DynamicState = 1

	FenceCreateSignaledBit FenceCreateFlagBits = 0x1

	FilterLinear Filter = 1

	FormatR32g32b32Sfloat Format = 106

	ImageAspectColorBit ImageAspectFlagBits = 0x1

	ImageLayoutGeneral                ImageLayout = 1
	ImageLayoutColorAttachmentOptimal ImageLayout = 2
	ImageLayoutShaderReadOnlyOptimal  ImageLayout = 5
	ImageLayoutPresentSrc             ImageLayout = 1000001002

	ImageType2d ImageType = 1

	ImageUsageTransferSrcBit     ImageUsageFlagBits = 0x1
	ImageUsageTransferDstBit     ImageUsageFlagBits = 0x2
	ImageUsageColorAttachmentBit ImageUsageFlagBits = 0x10

	ImageViewType2d ImageViewType = 1

	IndexTypeUint32 IndexType = 1

	MemoryPropertyDeviceLocalBit MemoryPropertyFlagBits = 0x1

	PipelineBindPointGraphics PipelineBindPoint = 0

	PresentModeFifo PresentMode = 2

	PrimitiveTopologyTriangleList  PrimitiveTopology = 3
	PrimitiveTopologyTriangleStrip PrimitiveTopology = 4

	Success              Result = 0
	ErrorLayerNotPresent Result = -6
	Suboptimal           Result = 1000001003
	ErrorOutOfDate       Result = -1000001004

	SampleCount1Bit SampleCountFlagBits = 0x1

	SamplerAddressModeClampToEdge SamplerAddressMode = 2

	ShaderStageVertexBit   ShaderStageFlagBits = 0x1
	ShaderStageFragmentBit ShaderStageFlagBits = 0x10

	StructureTypeApplicationInfo                      StructureType = 0
	StructureTypeInstanceCreateInfo                   StructureType = 1
	StructureTypeDeviceQueueCreateInfo                StructureType = 2
	StructureTypeDeviceCreateInfo                     StructureType = 3
	StructureTypeMemoryAllocateInfo                   StructureType = 5
	StructureTypeFenceCreateInfo                      StructureType = 8
	StructureTypeSemaphoreCreateInfo                  StructureType = 9
	StructureTypeBufferCreateInfo                     StructureType = 12
	StructureTypeImageCreateInfo                      StructureType = 14
	StructureTypeImageViewCreateInfo                  StructureType = 15
	StructureTypeShaderModuleCreateInfo               StructureType = 16
	StructureTypePipelineShaderStageCreateInfo        StructureType = 18
	StructureTypePipelineVertexInputStateCreateInfo   StructureType = 19
	StructureTypePipelineInputAssemblyStateCreateInfo StructureType = 20
	StructureTypePipelineViewportStateCreateInfo      StructureType = 22
	StructureTypePipelineRasterizationStateCreateInfo StructureType = 23
	StructureTypePipelineMultisampleStateCreateInfo   StructureType = 24
	StructureTypePipelineColorBlendStateCreateInfo    StructureType = 26
	StructureTypePipelineDynamicStateCreateInfo       StructureType = 27
	StructureTypeGraphicsPipelineCreateInfo           StructureType = 28
	StructureTypePipelineLayoutCreateInfo             StructureType = 30
	StructureTypeSamplerCreateInfo                    StructureType = 31
	StructureTypeDescriptorSetLayoutCreateInfo        StructureType = 32
	StructureTypeDescriptorPoolCreateInfo             StructureType = 33
	StructureTypeDescriptorSetAllocateInfo            StructureType = 34
	StructureTypeWriteDescriptorSet                   StructureType = 35
	StructureTypeFramebufferCreateInfo                StructureType = 37
	StructureTypeRenderPassCreateInfo                 StructureType = 38
	StructureTypeCommandPoolCreateInfo                StructureType = 39
	StructureTypeCommandBufferAllocateInfo            StructureType = 40
	StructureTypeCommandBufferBeginInfo               StructureType = 42
	StructureTypeRenderPassBeginInfo                  StructureType = 43
	StructureTypeSwapchainCreateInfo                  StructureType = 1000001000
	StructureTypePresentInfo                          StructureType = 1000001001

	SubpassContentsInline SubpassContents = 0
)
