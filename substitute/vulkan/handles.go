package vulkan

import "C"

// A handle points to an incomplete C struct, so the garbage collector ignores its value.
type (
	// Buffer is VkBuffer.
	Buffer *C.struct_VkBuffer_T
	// CommandBuffer is VkCommandBuffer.
	CommandBuffer *C.struct_VkCommandBuffer_T
	// CommandPool is VkCommandPool.
	CommandPool *C.struct_VkCommandPool_T
	// DescriptorPool is VkDescriptorPool.
	DescriptorPool *C.struct_VkDescriptorPool_T
	// DescriptorSet is VkDescriptorSet.
	DescriptorSet *C.struct_VkDescriptorSet_T
	// DescriptorSetLayout is VkDescriptorSetLayout.
	DescriptorSetLayout *C.struct_VkDescriptorSetLayout_T
	// Device is VkDevice.
	Device *C.struct_VkDevice_T
	// DeviceMemory is VkDeviceMemory.
	DeviceMemory *C.struct_VkDeviceMemory_T
	// Fence is VkFence.
	Fence *C.struct_VkFence_T
	// Framebuffer is VkFramebuffer.
	Framebuffer *C.struct_VkFramebuffer_T
	// Image is VkImage.
	Image *C.struct_VkImage_T
	// ImageView is VkImageView.
	ImageView *C.struct_VkImageView_T
	// Instance is VkInstance.
	Instance *C.struct_VkInstance_T
	// PhysicalDevice is VkPhysicalDevice.
	PhysicalDevice *C.struct_VkPhysicalDevice_T
	// Pipeline is VkPipeline.
	Pipeline *C.struct_VkPipeline_T
	// PipelineCache is VkPipelineCache.
	PipelineCache *C.struct_VkPipelineCache_T
	// PipelineLayout is VkPipelineLayout.
	PipelineLayout *C.struct_VkPipelineLayout_T
	// Queue is VkQueue.
	Queue *C.struct_VkQueue_T
	// RenderPass is VkRenderPass.
	RenderPass *C.struct_VkRenderPass_T
	// Sampler is VkSampler.
	Sampler *C.struct_VkSampler_T
	// Semaphore is VkSemaphore.
	Semaphore *C.struct_VkSemaphore_T
	// ShaderModule is VkShaderModule.
	ShaderModule *C.struct_VkShaderModule_T
	// Surface is VkSurfaceKHR.
	Surface *C.struct_VkSurfaceKHR_T
	// Swapchain is VkSwapchainKHR.
	Swapchain *C.struct_VkSwapchainKHR_T
)

// These are VK_NULL_HANDLE.
var (
	NullFence         Fence
	NullImageView     ImageView
	NullPipelineCache PipelineCache
	NullSemaphore     Semaphore
	NullSurface       Surface
)
