package vulkan

import "unsafe"

// Each struct has the fields of its C counterpart, in the same order. The fields that vkcuda does not
// use are blank, and C sees zeros there.

// AllocationCallbacks is VkAllocationCallbacks. It cannot be filled in, so pass nil.
type AllocationCallbacks struct {
	_ [6]uintptr // pUserData to pfnInternalFree
}

// ApplicationInfo is VkApplicationInfo.
type ApplicationInfo struct {
	SType            StructureType
	_                uintptr // pNext
	PApplicationName string
	_                uint32  // applicationVersion
	_                uintptr // pEngineName
	_                uint32  // engineVersion
	ApiVersion       uint32  //nolint:revive // Programs for vulkan-go spell it so.
}

// AttachmentDescription is VkAttachmentDescription.
type AttachmentDescription struct {
	_             uint32 // flags
	Format        Format
	Samples       SampleCountFlagBits
	LoadOp        AttachmentLoadOp
	_             uint32 // storeOp
	StencilLoadOp AttachmentLoadOp
	_             uint32 // stencilStoreOp
	InitialLayout ImageLayout
	FinalLayout   ImageLayout
}

// AttachmentReference is VkAttachmentReference.
type AttachmentReference struct {
	_      uint32 // attachment
	Layout ImageLayout
}

// BufferCreateInfo is VkBufferCreateInfo.
type BufferCreateInfo struct {
	SType StructureType
	PNext unsafe.Pointer
	_     uint32 // flags
	Size  DeviceSize
	Usage BufferUsageFlags
	_     [2]uint32 // sharingMode and queueFamilyIndexCount
	_     uintptr   // pQueueFamilyIndices
}

// CommandBufferAllocateInfo is VkCommandBufferAllocateInfo.
type CommandBufferAllocateInfo struct {
	SType              StructureType
	_                  uintptr // pNext
	CommandPool        CommandPool
	_                  uint32 // level
	CommandBufferCount uint32
}

// CommandBufferBeginInfo is VkCommandBufferBeginInfo.
type CommandBufferBeginInfo struct {
	SType StructureType
	_     uintptr // pNext
	_     uint32  // flags
	_     uintptr // pInheritanceInfo
}

// CommandPoolCreateInfo is VkCommandPoolCreateInfo.
type CommandPoolCreateInfo struct {
	SType            StructureType
	_                uintptr // pNext
	Flags            CommandPoolCreateFlags
	QueueFamilyIndex uint32
}

// ComponentMapping is VkComponentMapping.
type ComponentMapping struct {
	_ [4]uint32 // r to a
}

// CopyDescriptorSet is VkCopyDescriptorSet.
type CopyDescriptorSet struct {
	_ uint32    // sType
	_ uintptr   // pNext
	_ uint64    // srcSet
	_ [2]uint32 // srcBinding and srcArrayElement
	_ uint64    // dstSet
	_ [3]uint32 // dstBinding to descriptorCount
}

// DescriptorImageInfo is VkDescriptorImageInfo.
type DescriptorImageInfo struct {
	Sampler     Sampler
	ImageView   ImageView
	ImageLayout ImageLayout
}

// DescriptorPoolCreateInfo is VkDescriptorPoolCreateInfo.
type DescriptorPoolCreateInfo struct {
	SType         StructureType
	_             uintptr // pNext
	_             uint32  // flags
	MaxSets       uint32
	PoolSizeCount uint32
	PPoolSizes    []DescriptorPoolSize
}

// DescriptorPoolSize is VkDescriptorPoolSize.
type DescriptorPoolSize struct {
	Type            DescriptorType
	DescriptorCount uint32
}

// DescriptorSetAllocateInfo is VkDescriptorSetAllocateInfo.
type DescriptorSetAllocateInfo struct {
	SType              StructureType
	_                  uintptr // pNext
	DescriptorPool     DescriptorPool
	DescriptorSetCount uint32
	PSetLayouts        []DescriptorSetLayout
}

// DescriptorSetLayoutBinding is VkDescriptorSetLayoutBinding.
type DescriptorSetLayoutBinding struct {
	_               uint32 // binding
	DescriptorType  DescriptorType
	DescriptorCount uint32
	StageFlags      ShaderStageFlags
	_               uintptr // pImmutableSamplers
}

// DescriptorSetLayoutCreateInfo is VkDescriptorSetLayoutCreateInfo.
type DescriptorSetLayoutCreateInfo struct {
	SType        StructureType
	_            uintptr // pNext
	_            uint32  // flags
	BindingCount uint32
	PBindings    []DescriptorSetLayoutBinding
}

// DeviceCreateInfo is VkDeviceCreateInfo.
type DeviceCreateInfo struct {
	SType                   StructureType
	PNext                   unsafe.Pointer
	Flags                   DeviceCreateFlags
	QueueCreateInfoCount    uint32
	PQueueCreateInfos       []DeviceQueueCreateInfo
	EnabledLayerCount       uint32
	PpEnabledLayerNames     []string
	EnabledExtensionCount   uint32
	PpEnabledExtensionNames []string
	PEnabledFeatures        []PhysicalDeviceFeatures
}

// DeviceQueueCreateInfo is VkDeviceQueueCreateInfo.
type DeviceQueueCreateInfo struct {
	SType            StructureType
	_                uintptr // pNext
	_                uint32  // flags
	QueueFamilyIndex uint32
	QueueCount       uint32
	PQueuePriorities []float32
}

// Extent2D is VkExtent2D.
type Extent2D struct {
	Width  uint32
	Height uint32
}

// Extent3D is VkExtent3D.
type Extent3D struct {
	Width  uint32
	Height uint32
	Depth  uint32
}

// FenceCreateInfo is VkFenceCreateInfo.
type FenceCreateInfo struct {
	SType StructureType
	_     uintptr // pNext
	Flags FenceCreateFlags
}

// FramebufferCreateInfo is VkFramebufferCreateInfo.
type FramebufferCreateInfo struct {
	SType           StructureType
	_               uintptr // pNext
	_               uint32  // flags
	RenderPass      RenderPass
	AttachmentCount uint32
	PAttachments    []ImageView
	Width           uint32
	Height          uint32
	Layers          uint32
}

// GraphicsPipelineCreateInfo is VkGraphicsPipelineCreateInfo.
type GraphicsPipelineCreateInfo struct {
	SType               StructureType
	_                   uintptr // pNext
	_                   uint32  // flags
	StageCount          uint32
	PStages             []PipelineShaderStageCreateInfo
	PVertexInputState   *PipelineVertexInputStateCreateInfo
	PInputAssemblyState *PipelineInputAssemblyStateCreateInfo
	_                   uintptr // pTessellationState
	PViewportState      *PipelineViewportStateCreateInfo
	PRasterizationState *PipelineRasterizationStateCreateInfo
	PMultisampleState   *PipelineMultisampleStateCreateInfo
	_                   uintptr // pDepthStencilState
	PColorBlendState    *PipelineColorBlendStateCreateInfo
	PDynamicState       *PipelineDynamicStateCreateInfo
	Layout              PipelineLayout
	RenderPass          RenderPass
	_                   uint32 // subpass
	_                   uint64 // basePipelineHandle
	_                   int32  // basePipelineIndex
}

// ImageCreateInfo is VkImageCreateInfo.
type ImageCreateInfo struct {
	SType       StructureType
	PNext       unsafe.Pointer
	_           uint32 // flags
	ImageType   ImageType
	Format      Format
	Extent      Extent3D
	MipLevels   uint32
	ArrayLayers uint32
	Samples     SampleCountFlagBits
	_           uint32 // tiling
	Usage       ImageUsageFlags
	_           [2]uint32 // sharingMode and queueFamilyIndexCount
	_           uintptr   // pQueueFamilyIndices
	_           uint32    // initialLayout
}

// ImageSubresourceRange is VkImageSubresourceRange.
type ImageSubresourceRange struct {
	AspectMask ImageAspectFlags
	_          uint32 // baseMipLevel
	LevelCount uint32
	_          uint32 // baseArrayLayer
	LayerCount uint32
}

// ImageViewCreateInfo is VkImageViewCreateInfo.
type ImageViewCreateInfo struct {
	SType            StructureType
	_                uintptr // pNext
	_                uint32  // flags
	Image            Image
	ViewType         ImageViewType
	Format           Format
	_                ComponentMapping // components
	SubresourceRange ImageSubresourceRange
}

// InstanceCreateInfo is VkInstanceCreateInfo.
type InstanceCreateInfo struct {
	SType                   StructureType
	_                       uintptr // pNext
	_                       uint32  // flags
	PApplicationInfo        *ApplicationInfo
	EnabledLayerCount       uint32
	PpEnabledLayerNames     []string
	EnabledExtensionCount   uint32
	PpEnabledExtensionNames []string
}

// MemoryAllocateInfo is VkMemoryAllocateInfo.
type MemoryAllocateInfo struct {
	SType           StructureType
	PNext           unsafe.Pointer
	AllocationSize  DeviceSize
	MemoryTypeIndex uint32
}

// MemoryHeap is VkMemoryHeap.
type MemoryHeap struct {
	_ uint64 // size
	_ uint32 // flags
}

// MemoryRequirements is VkMemoryRequirements.
type MemoryRequirements struct {
	_              [2]uint64 // size and alignment
	MemoryTypeBits uint32
}

// MemoryType is VkMemoryType.
type MemoryType struct {
	PropertyFlags MemoryPropertyFlags
	_             uint32 // heapIndex
}

// Offset2D is VkOffset2D.
type Offset2D struct {
	X int32
	Y int32
}

// PhysicalDeviceFeatures is VkPhysicalDeviceFeatures.
type PhysicalDeviceFeatures struct {
	_                 [2]uint32 // robustBufferAccess and fullDrawIndexUint32
	ImageCubeArray    Bool32
	_                 [16]uint32 // independentBlend to multiViewport
	SamplerAnisotropy Bool32
	_                 [35]uint32 // textureCompressionETC2 to inheritedQueries
}

// PhysicalDeviceMemoryProperties is VkPhysicalDeviceMemoryProperties.
type PhysicalDeviceMemoryProperties struct {
	MemoryTypeCount uint32
	MemoryTypes     [32]MemoryType
	_               uint32         // memoryHeapCount
	_               [16]MemoryHeap // memoryHeaps
}

// PipelineColorBlendAttachmentState is VkPipelineColorBlendAttachmentState.
type PipelineColorBlendAttachmentState struct {
	_              [7]uint32 // blendEnable to alphaBlendOp
	ColorWriteMask ColorComponentFlags
}

// PipelineColorBlendStateCreateInfo is VkPipelineColorBlendStateCreateInfo.
type PipelineColorBlendStateCreateInfo struct {
	SType           StructureType
	_               uintptr   // pNext
	_               [3]uint32 // flags to logicOp
	AttachmentCount uint32
	PAttachments    []PipelineColorBlendAttachmentState
	_               [4]float32 // blendConstants
}

// PipelineDynamicStateCreateInfo is VkPipelineDynamicStateCreateInfo.
type PipelineDynamicStateCreateInfo struct {
	SType             StructureType
	_                 uintptr // pNext
	_                 uint32  // flags
	DynamicStateCount uint32
	PDynamicStates    []DynamicState
}

// PipelineInputAssemblyStateCreateInfo is VkPipelineInputAssemblyStateCreateInfo.
type PipelineInputAssemblyStateCreateInfo struct {
	SType                  StructureType
	_                      uintptr // pNext
	_                      uint32  // flags
	Topology               PrimitiveTopology
	PrimitiveRestartEnable Bool32
}

// PipelineLayoutCreateInfo is VkPipelineLayoutCreateInfo.
type PipelineLayoutCreateInfo struct {
	SType                  StructureType
	_                      uintptr // pNext
	_                      uint32  // flags
	SetLayoutCount         uint32
	PSetLayouts            []DescriptorSetLayout
	PushConstantRangeCount uint32
	PPushConstantRanges    []PushConstantRange
}

// PipelineMultisampleStateCreateInfo is VkPipelineMultisampleStateCreateInfo.
type PipelineMultisampleStateCreateInfo struct {
	SType                StructureType
	_                    uintptr // pNext
	_                    uint32  // flags
	RasterizationSamples SampleCountFlagBits
	_                    uint32    // sampleShadingEnable
	_                    float32   // minSampleShading
	_                    uintptr   // pSampleMask
	_                    [2]uint32 // alphaToCoverageEnable and alphaToOneEnable
}

// PipelineRasterizationStateCreateInfo is VkPipelineRasterizationStateCreateInfo.
type PipelineRasterizationStateCreateInfo struct {
	SType     StructureType
	_         uintptr    // pNext
	_         [7]uint32  // flags to depthBiasEnable
	_         [3]float32 // depthBiasConstantFactor to depthBiasSlopeFactor
	LineWidth float32
}

// PipelineShaderStageCreateInfo is VkPipelineShaderStageCreateInfo.
type PipelineShaderStageCreateInfo struct {
	SType  StructureType
	_      uintptr // pNext
	_      uint32  // flags
	Stage  ShaderStageFlagBits
	Module ShaderModule
	PName  string
	_      uintptr // pSpecializationInfo
}

// PipelineVertexInputStateCreateInfo is VkPipelineVertexInputStateCreateInfo.
type PipelineVertexInputStateCreateInfo struct {
	SType                           StructureType
	_                               uintptr // pNext
	_                               uint32  // flags
	VertexBindingDescriptionCount   uint32
	PVertexBindingDescriptions      []VertexInputBindingDescription
	VertexAttributeDescriptionCount uint32
	PVertexAttributeDescriptions    []VertexInputAttributeDescription
}

// PipelineViewportStateCreateInfo is VkPipelineViewportStateCreateInfo.
type PipelineViewportStateCreateInfo struct {
	SType         StructureType
	_             uintptr // pNext
	_             uint32  // flags
	ViewportCount uint32
	PViewports    []Viewport
	ScissorCount  uint32
	PScissors     []Rect2D
}

// PresentInfo is VkPresentInfoKHR.
type PresentInfo struct {
	SType              StructureType
	_                  uintptr // pNext
	WaitSemaphoreCount uint32
	PWaitSemaphores    []Semaphore
	SwapchainCount     uint32
	PSwapchains        []Swapchain
	PImageIndices      []uint32
	_                  uintptr // pResults
}

// PushConstantRange is VkPushConstantRange.
type PushConstantRange struct {
	StageFlags ShaderStageFlags
	_          uint32 // offset
	Size       uint32
}

// QueueFamilyProperties is VkQueueFamilyProperties.
type QueueFamilyProperties struct {
	_ [3]uint32 // queueFlags to timestampValidBits
	_ Extent3D  // minImageTransferGranularity
}

// Rect2D is VkRect2D.
type Rect2D struct {
	Offset Offset2D
	Extent Extent2D
}

// RenderPassBeginInfo is VkRenderPassBeginInfo.
type RenderPassBeginInfo struct {
	SType           StructureType
	_               uintptr // pNext
	RenderPass      RenderPass
	Framebuffer     Framebuffer
	RenderArea      Rect2D
	ClearValueCount uint32
	PClearValues    []ClearValue
}

// RenderPassCreateInfo is VkRenderPassCreateInfo.
type RenderPassCreateInfo struct {
	SType           StructureType
	_               uintptr // pNext
	_               uint32  // flags
	AttachmentCount uint32
	PAttachments    []AttachmentDescription
	SubpassCount    uint32
	PSubpasses      []SubpassDescription
	_               uint32  // dependencyCount
	_               uintptr // pDependencies
}

// SamplerCreateInfo is VkSamplerCreateInfo.
type SamplerCreateInfo struct {
	SType        StructureType
	_            uintptr // pNext
	_            uint32  // flags
	MagFilter    Filter
	MinFilter    Filter
	_            uint32 // mipmapMode
	AddressModeU SamplerAddressMode
	AddressModeV SamplerAddressMode
	_            uint32    // addressModeW
	_            float32   // mipLodBias
	_            uint32    // anisotropyEnable
	_            float32   // maxAnisotropy
	_            [2]uint32 // compareEnable and compareOp
	_            float32   // minLod
	MaxLod       float32
	_            [2]uint32 // borderColor and unnormalizedCoordinates
}

// SemaphoreCreateInfo is VkSemaphoreCreateInfo.
type SemaphoreCreateInfo struct {
	SType StructureType
	_     uintptr // pNext
	_     uint32  // flags
}

// ShaderModuleCreateInfo is VkShaderModuleCreateInfo.
type ShaderModuleCreateInfo struct {
	SType    StructureType
	_        uintptr // pNext
	_        uint32  // flags
	CodeSize uint
	PCode    []uint32
}

// SubpassDescription is VkSubpassDescription.
type SubpassDescription struct {
	_                    [3]uint32 // flags to inputAttachmentCount
	_                    uintptr   // pInputAttachments
	ColorAttachmentCount uint32
	PColorAttachments    []AttachmentReference
	_                    [2]uintptr // pResolveAttachments and pDepthStencilAttachment
	_                    uint32     // preserveAttachmentCount
	_                    uintptr    // pPreserveAttachments
}

// SurfaceCapabilities is VkSurfaceCapabilitiesKHR.
type SurfaceCapabilities struct {
	MinImageCount           uint32
	MaxImageCount           uint32
	CurrentExtent           Extent2D
	_                       [2]Extent2D // minImageExtent and maxImageExtent
	_                       [2]uint32   // maxImageArrayLayers and supportedTransforms
	CurrentTransform        SurfaceTransformFlagBits
	SupportedCompositeAlpha CompositeAlphaFlags
	SupportedUsageFlags     ImageUsageFlags
}

// SurfaceFormat is VkSurfaceFormatKHR.
type SurfaceFormat struct {
	Format     Format
	ColorSpace ColorSpace
}

// SwapchainCreateInfo is VkSwapchainCreateInfoKHR.
type SwapchainCreateInfo struct {
	SType            StructureType
	_                uintptr // pNext
	_                uint32  // flags
	Surface          Surface
	MinImageCount    uint32
	ImageFormat      Format
	ImageColorSpace  ColorSpace
	ImageExtent      Extent2D
	ImageArrayLayers uint32
	ImageUsage       ImageUsageFlags
	_                [2]uint32 // imageSharingMode and queueFamilyIndexCount
	_                uintptr   // pQueueFamilyIndices
	PreTransform     SurfaceTransformFlagBits
	CompositeAlpha   CompositeAlphaFlagBits
	PresentMode      PresentMode
	_                uint32 // clipped
	_                uint64 // oldSwapchain
}

// VertexInputAttributeDescription is VkVertexInputAttributeDescription.
type VertexInputAttributeDescription struct {
	Location uint32
	_        uint32 // binding
	Format   Format
	Offset   uint32
}

// VertexInputBindingDescription is VkVertexInputBindingDescription.
type VertexInputBindingDescription struct {
	_      uint32 // binding
	Stride uint32
	_      uint32 // inputRate
}

// Viewport is VkViewport.
type Viewport struct {
	_        [2]float32 // x and y
	Width    float32
	Height   float32
	_        float32 // minDepth
	MaxDepth float32
}

// WriteDescriptorSet is VkWriteDescriptorSet.
type WriteDescriptorSet struct {
	SType           StructureType
	_               uintptr // pNext
	DstSet          DescriptorSet
	_               [2]uint32 // dstBinding and dstArrayElement
	DescriptorCount uint32
	DescriptorType  DescriptorType
	PImageInfo      []DescriptorImageInfo
	_               [2]uintptr // pBufferInfo and pTexelBufferView
}
