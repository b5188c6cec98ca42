package vulkan

import "unsafe"

// instanceCommands lists the commands that InitInstance looks up.
var instanceCommands = []string{
	"vkAcquireNextImageKHR", "vkAllocateCommandBuffers", "vkAllocateDescriptorSets", "vkAllocateMemory",
	"vkBeginCommandBuffer", "vkBindBufferMemory", "vkBindImageMemory", "vkCmdBeginRenderPass",
	"vkCmdBindDescriptorSets", "vkCmdBindIndexBuffer", "vkCmdBindPipeline", "vkCmdBindVertexBuffers", "vkCmdDraw",
	"vkCmdDrawIndexed", "vkCmdEndRenderPass", "vkCmdPushConstants", "vkCmdSetScissor", "vkCreateBuffer",
	"vkCreateCommandPool", "vkCreateDescriptorPool", "vkCreateDescriptorSetLayout", "vkCreateDevice",
	"vkCreateFence", "vkCreateFramebuffer", "vkCreateGraphicsPipelines", "vkCreateImage", "vkCreateImageView",
	"vkCreatePipelineLayout", "vkCreateRenderPass", "vkCreateSampler", "vkCreateSemaphore", "vkCreateShaderModule",
	"vkCreateSwapchainKHR", "vkDestroyBuffer", "vkDestroyCommandPool", "vkDestroyDescriptorPool",
	"vkDestroyDescriptorSetLayout", "vkDestroyDevice", "vkDestroyFence", "vkDestroyFramebuffer", "vkDestroyImage",
	"vkDestroyImageView", "vkDestroyInstance", "vkDestroyPipeline", "vkDestroyPipelineLayout",
	"vkDestroyRenderPass", "vkDestroySampler", "vkDestroySemaphore", "vkDestroyShaderModule", "vkDestroySurfaceKHR",
	"vkDestroySwapchainKHR", "vkDeviceWaitIdle", "vkEndCommandBuffer", "vkFreeMemory",
	"vkGetBufferMemoryRequirements", "vkGetDeviceQueue", "vkGetImageMemoryRequirements",
	"vkGetPhysicalDeviceMemoryProperties", "vkGetPhysicalDeviceQueueFamilyProperties",
	"vkGetPhysicalDeviceSurfaceCapabilitiesKHR", "vkGetPhysicalDeviceSurfaceFormatsKHR",
	"vkGetPhysicalDeviceSurfaceSupportKHR", "vkGetSwapchainImagesKHR", "vkQueuePresentKHR", "vkResetFences",
	"vkUpdateDescriptorSets", "vkWaitForFences",
}

// CreateInstance calls vkCreateInstance.
func CreateInstance(info *InstanceCreateInfo, allocator *AllocationCallbacks, instance *Instance) Result {
	return call("vkCreateInstance", info, allocator, instance)
}

// DestroyInstance calls vkDestroyInstance.
func DestroyInstance(instance Instance, allocator *AllocationCallbacks) {
	call("vkDestroyInstance", instance, allocator)
}

// GetPhysicalDeviceQueueFamilyProperties calls vkGetPhysicalDeviceQueueFamilyProperties.
func GetPhysicalDeviceQueueFamilyProperties(
	physical PhysicalDevice, count *uint32, properties []QueueFamilyProperties,
) {
	call("vkGetPhysicalDeviceQueueFamilyProperties", physical, count, properties)
}

// GetPhysicalDeviceMemoryProperties calls vkGetPhysicalDeviceMemoryProperties.
func GetPhysicalDeviceMemoryProperties(physical PhysicalDevice, memoryProperties *PhysicalDeviceMemoryProperties) {
	call("vkGetPhysicalDeviceMemoryProperties", physical, memoryProperties)
}

// CreateDevice calls vkCreateDevice.
func CreateDevice(
	physical PhysicalDevice, info *DeviceCreateInfo, allocator *AllocationCallbacks, device *Device,
) Result {
	return call("vkCreateDevice", physical, info, allocator, device)
}

// DestroyDevice calls vkDestroyDevice.
func DestroyDevice(device Device, allocator *AllocationCallbacks) {
	call("vkDestroyDevice", device, allocator)
}

// GetDeviceQueue calls vkGetDeviceQueue.
func GetDeviceQueue(device Device, queueFamilyIndex uint32, queueIndex uint32, queue *Queue) {
	call("vkGetDeviceQueue", device, queueFamilyIndex, queueIndex, queue)
}

// DeviceWaitIdle calls vkDeviceWaitIdle.
func DeviceWaitIdle(device Device) Result {
	return call("vkDeviceWaitIdle", device)
}

// AllocateMemory calls vkAllocateMemory.
func AllocateMemory(
	device Device, info *MemoryAllocateInfo, allocator *AllocationCallbacks, memory *DeviceMemory,
) Result {
	return call("vkAllocateMemory", device, info, allocator, memory)
}

// FreeMemory calls vkFreeMemory.
func FreeMemory(device Device, memory DeviceMemory, allocator *AllocationCallbacks) {
	call("vkFreeMemory", device, memory, allocator)
}

// GetBufferMemoryRequirements calls vkGetBufferMemoryRequirements.
func GetBufferMemoryRequirements(device Device, buffer Buffer, memoryRequirements *MemoryRequirements) {
	call("vkGetBufferMemoryRequirements", device, buffer, memoryRequirements)
}

// BindBufferMemory calls vkBindBufferMemory.
func BindBufferMemory(device Device, buffer Buffer, memory DeviceMemory, memoryOffset DeviceSize) Result {
	return call("vkBindBufferMemory", device, buffer, memory, memoryOffset)
}

// GetImageMemoryRequirements calls vkGetImageMemoryRequirements.
func GetImageMemoryRequirements(device Device, image Image, memoryRequirements *MemoryRequirements) {
	call("vkGetImageMemoryRequirements", device, image, memoryRequirements)
}

// BindImageMemory calls vkBindImageMemory.
func BindImageMemory(device Device, image Image, memory DeviceMemory, memoryOffset DeviceSize) Result {
	return call("vkBindImageMemory", device, image, memory, memoryOffset)
}

// CreateFence calls vkCreateFence.
func CreateFence(device Device, info *FenceCreateInfo, allocator *AllocationCallbacks, fence *Fence) Result {
	return call("vkCreateFence", device, info, allocator, fence)
}

// DestroyFence calls vkDestroyFence.
func DestroyFence(device Device, fence Fence, allocator *AllocationCallbacks) {
	call("vkDestroyFence", device, fence, allocator)
}

// ResetFences calls vkResetFences.
func ResetFences(device Device, fenceCount uint32, fences []Fence) Result {
	return call("vkResetFences", device, fenceCount, fences)
}

// WaitForFences calls vkWaitForFences.
func WaitForFences(device Device, fenceCount uint32, fences []Fence, waitAll Bool32, timeout uint64) Result {
	return call("vkWaitForFences", device, fenceCount, fences, waitAll, timeout)
}

// CreateSemaphore calls vkCreateSemaphore.
func CreateSemaphore(
	device Device, info *SemaphoreCreateInfo, allocator *AllocationCallbacks, semaphore *Semaphore,
) Result {
	return call("vkCreateSemaphore", device, info, allocator, semaphore)
}

// DestroySemaphore calls vkDestroySemaphore.
func DestroySemaphore(device Device, semaphore Semaphore, allocator *AllocationCallbacks) {
	call("vkDestroySemaphore", device, semaphore, allocator)
}

// CreateBuffer calls vkCreateBuffer.
func CreateBuffer(device Device, info *BufferCreateInfo, allocator *AllocationCallbacks, buffer *Buffer) Result {
	return call("vkCreateBuffer", device, info, allocator, buffer)
}

// DestroyBuffer calls vkDestroyBuffer.
func DestroyBuffer(device Device, buffer Buffer, allocator *AllocationCallbacks) {
	call("vkDestroyBuffer", device, buffer, allocator)
}

// CreateImage calls vkCreateImage.
func CreateImage(device Device, info *ImageCreateInfo, allocator *AllocationCallbacks, image *Image) Result {
	return call("vkCreateImage", device, info, allocator, image)
}

// DestroyImage calls vkDestroyImage.
func DestroyImage(device Device, image Image, allocator *AllocationCallbacks) {
	call("vkDestroyImage", device, image, allocator)
}

// CreateImageView calls vkCreateImageView.
func CreateImageView(device Device, info *ImageViewCreateInfo, allocator *AllocationCallbacks, view *ImageView) Result {
	return call("vkCreateImageView", device, info, allocator, view)
}

// DestroyImageView calls vkDestroyImageView.
func DestroyImageView(device Device, imageView ImageView, allocator *AllocationCallbacks) {
	call("vkDestroyImageView", device, imageView, allocator)
}

// CreateShaderModule calls vkCreateShaderModule.
func CreateShaderModule(
	device Device, info *ShaderModuleCreateInfo, allocator *AllocationCallbacks, shaderModule *ShaderModule,
) Result {
	return call("vkCreateShaderModule", device, info, allocator, shaderModule)
}

// DestroyShaderModule calls vkDestroyShaderModule.
func DestroyShaderModule(device Device, shaderModule ShaderModule, allocator *AllocationCallbacks) {
	call("vkDestroyShaderModule", device, shaderModule, allocator)
}

// CreateGraphicsPipelines calls vkCreateGraphicsPipelines.
func CreateGraphicsPipelines(
	device Device, pipelineCache PipelineCache, createInfoCount uint32, createInfos []GraphicsPipelineCreateInfo,
	allocator *AllocationCallbacks, pipelines []Pipeline,
) Result {
	return call("vkCreateGraphicsPipelines", device, pipelineCache, createInfoCount, createInfos, allocator, pipelines)
}

// DestroyPipeline calls vkDestroyPipeline.
func DestroyPipeline(device Device, pipeline Pipeline, allocator *AllocationCallbacks) {
	call("vkDestroyPipeline", device, pipeline, allocator)
}

// CreatePipelineLayout calls vkCreatePipelineLayout.
func CreatePipelineLayout(
	device Device, info *PipelineLayoutCreateInfo, allocator *AllocationCallbacks, pipelineLayout *PipelineLayout,
) Result {
	return call("vkCreatePipelineLayout", device, info, allocator, pipelineLayout)
}

// DestroyPipelineLayout calls vkDestroyPipelineLayout.
func DestroyPipelineLayout(device Device, pipelineLayout PipelineLayout, allocator *AllocationCallbacks) {
	call("vkDestroyPipelineLayout", device, pipelineLayout, allocator)
}

// CreateSampler calls vkCreateSampler.
func CreateSampler(device Device, info *SamplerCreateInfo, allocator *AllocationCallbacks, sampler *Sampler) Result {
	return call("vkCreateSampler", device, info, allocator, sampler)
}

// DestroySampler calls vkDestroySampler.
func DestroySampler(device Device, sampler Sampler, allocator *AllocationCallbacks) {
	call("vkDestroySampler", device, sampler, allocator)
}

// CreateDescriptorSetLayout calls vkCreateDescriptorSetLayout.
func CreateDescriptorSetLayout(
	device Device, info *DescriptorSetLayoutCreateInfo, allocator *AllocationCallbacks,
	setLayout *DescriptorSetLayout,
) Result {
	return call("vkCreateDescriptorSetLayout", device, info, allocator, setLayout)
}

// DestroyDescriptorSetLayout calls vkDestroyDescriptorSetLayout.
func DestroyDescriptorSetLayout(device Device, layout DescriptorSetLayout, allocator *AllocationCallbacks) {
	call("vkDestroyDescriptorSetLayout", device, layout, allocator)
}

// CreateDescriptorPool calls vkCreateDescriptorPool.
func CreateDescriptorPool(
	device Device, info *DescriptorPoolCreateInfo, allocator *AllocationCallbacks, descriptorPool *DescriptorPool,
) Result {
	return call("vkCreateDescriptorPool", device, info, allocator, descriptorPool)
}

// DestroyDescriptorPool calls vkDestroyDescriptorPool.
func DestroyDescriptorPool(device Device, descriptorPool DescriptorPool, allocator *AllocationCallbacks) {
	call("vkDestroyDescriptorPool", device, descriptorPool, allocator)
}

// AllocateDescriptorSets calls vkAllocateDescriptorSets.
func AllocateDescriptorSets(device Device, info *DescriptorSetAllocateInfo, sets *DescriptorSet) Result {
	return call("vkAllocateDescriptorSets", device, info, sets)
}

// UpdateDescriptorSets calls vkUpdateDescriptorSets.
func UpdateDescriptorSets(
	device Device, writeCount uint32, writes []WriteDescriptorSet, copyCount uint32, copies []CopyDescriptorSet,
) {
	call("vkUpdateDescriptorSets", device, writeCount, writes, copyCount, copies)
}

// CreateFramebuffer calls vkCreateFramebuffer.
func CreateFramebuffer(
	device Device, info *FramebufferCreateInfo, allocator *AllocationCallbacks, framebuffer *Framebuffer,
) Result {
	return call("vkCreateFramebuffer", device, info, allocator, framebuffer)
}

// DestroyFramebuffer calls vkDestroyFramebuffer.
func DestroyFramebuffer(device Device, framebuffer Framebuffer, allocator *AllocationCallbacks) {
	call("vkDestroyFramebuffer", device, framebuffer, allocator)
}

// CreateRenderPass calls vkCreateRenderPass.
func CreateRenderPass(
	device Device, info *RenderPassCreateInfo, allocator *AllocationCallbacks, renderPass *RenderPass,
) Result {
	return call("vkCreateRenderPass", device, info, allocator, renderPass)
}

// DestroyRenderPass calls vkDestroyRenderPass.
func DestroyRenderPass(device Device, renderPass RenderPass, allocator *AllocationCallbacks) {
	call("vkDestroyRenderPass", device, renderPass, allocator)
}

// CreateCommandPool calls vkCreateCommandPool.
func CreateCommandPool(
	device Device, info *CommandPoolCreateInfo, allocator *AllocationCallbacks, commandPool *CommandPool,
) Result {
	return call("vkCreateCommandPool", device, info, allocator, commandPool)
}

// DestroyCommandPool calls vkDestroyCommandPool.
func DestroyCommandPool(device Device, commandPool CommandPool, allocator *AllocationCallbacks) {
	call("vkDestroyCommandPool", device, commandPool, allocator)
}

// AllocateCommandBuffers calls vkAllocateCommandBuffers.
func AllocateCommandBuffers(device Device, info *CommandBufferAllocateInfo, commandBuffers []CommandBuffer) Result {
	return call("vkAllocateCommandBuffers", device, info, commandBuffers)
}

// BeginCommandBuffer calls vkBeginCommandBuffer.
func BeginCommandBuffer(cmd CommandBuffer, beginInfo *CommandBufferBeginInfo) Result {
	return call("vkBeginCommandBuffer", cmd, beginInfo)
}

// EndCommandBuffer calls vkEndCommandBuffer.
func EndCommandBuffer(cmd CommandBuffer) Result {
	return call("vkEndCommandBuffer", cmd)
}

// CmdBindPipeline calls vkCmdBindPipeline.
func CmdBindPipeline(cmd CommandBuffer, bindPoint PipelineBindPoint, pipeline Pipeline) {
	call("vkCmdBindPipeline", cmd, bindPoint, pipeline)
}

// CmdSetScissor calls vkCmdSetScissor.
func CmdSetScissor(cmd CommandBuffer, firstScissor uint32, scissorCount uint32, scissors []Rect2D) {
	call("vkCmdSetScissor", cmd, firstScissor, scissorCount, scissors)
}

// CmdBindDescriptorSets calls vkCmdBindDescriptorSets.
func CmdBindDescriptorSets(
	cmd CommandBuffer, bindPoint PipelineBindPoint, layout PipelineLayout, firstSet uint32, setCount uint32,
	sets []DescriptorSet, offsetCount uint32, dynamicOffsets []uint32,
) {
	call("vkCmdBindDescriptorSets", cmd, bindPoint, layout, firstSet, setCount, sets, offsetCount, dynamicOffsets)
}

// CmdBindIndexBuffer calls vkCmdBindIndexBuffer.
func CmdBindIndexBuffer(cmd CommandBuffer, buffer Buffer, offset DeviceSize, indexType IndexType) {
	call("vkCmdBindIndexBuffer", cmd, buffer, offset, indexType)
}

// CmdBindVertexBuffers calls vkCmdBindVertexBuffers.
func CmdBindVertexBuffers(
	cmd CommandBuffer, firstBinding uint32, bindingCount uint32, buffers []Buffer, offsets []DeviceSize,
) {
	call("vkCmdBindVertexBuffers", cmd, firstBinding, bindingCount, buffers, offsets)
}

// CmdDraw calls vkCmdDraw.
func CmdDraw(cmd CommandBuffer, vertexCount uint32, instanceCount uint32, firstVertex uint32, firstInstance uint32) {
	call("vkCmdDraw", cmd, vertexCount, instanceCount, firstVertex, firstInstance)
}

// CmdDrawIndexed calls vkCmdDrawIndexed.
func CmdDrawIndexed(
	cmd CommandBuffer, indexCount uint32, instanceCount uint32, firstIndex uint32, vertexOffset int32,
	firstInstance uint32,
) {
	call("vkCmdDrawIndexed", cmd, indexCount, instanceCount, firstIndex, vertexOffset, firstInstance)
}

// CmdPushConstants calls vkCmdPushConstants.
func CmdPushConstants(
	cmd CommandBuffer, layout PipelineLayout, stageFlags ShaderStageFlags, offset uint32, size uint32,
	values unsafe.Pointer,
) {
	call("vkCmdPushConstants", cmd, layout, stageFlags, offset, size, values)
}

// CmdBeginRenderPass calls vkCmdBeginRenderPass.
func CmdBeginRenderPass(cmd CommandBuffer, renderPassBegin *RenderPassBeginInfo, contents SubpassContents) {
	call("vkCmdBeginRenderPass", cmd, renderPassBegin, contents)
}

// CmdEndRenderPass calls vkCmdEndRenderPass.
func CmdEndRenderPass(cmd CommandBuffer) {
	call("vkCmdEndRenderPass", cmd)
}

// DestroySurface calls vkDestroySurfaceKHR.
func DestroySurface(instance Instance, surface Surface, allocator *AllocationCallbacks) {
	call("vkDestroySurfaceKHR", instance, surface, allocator)
}

// GetPhysicalDeviceSurfaceSupport calls vkGetPhysicalDeviceSurfaceSupportKHR.
func GetPhysicalDeviceSurfaceSupport(
	physical PhysicalDevice, queueFamilyIndex uint32, surface Surface, supported *Bool32,
) Result {
	return call("vkGetPhysicalDeviceSurfaceSupportKHR", physical, queueFamilyIndex, surface, supported)
}

// GetPhysicalDeviceSurfaceCapabilities calls vkGetPhysicalDeviceSurfaceCapabilitiesKHR.
func GetPhysicalDeviceSurfaceCapabilities(
	physical PhysicalDevice, surface Surface, surfaceCapabilities *SurfaceCapabilities,
) Result {
	return call("vkGetPhysicalDeviceSurfaceCapabilitiesKHR", physical, surface, surfaceCapabilities)
}

// GetPhysicalDeviceSurfaceFormats calls vkGetPhysicalDeviceSurfaceFormatsKHR.
func GetPhysicalDeviceSurfaceFormats(
	physical PhysicalDevice, surface Surface, count *uint32, formats []SurfaceFormat,
) Result {
	return call("vkGetPhysicalDeviceSurfaceFormatsKHR", physical, surface, count, formats)
}

// CreateSwapchain calls vkCreateSwapchainKHR.
func CreateSwapchain(
	device Device, info *SwapchainCreateInfo, allocator *AllocationCallbacks, swapchain *Swapchain,
) Result {
	return call("vkCreateSwapchainKHR", device, info, allocator, swapchain)
}

// DestroySwapchain calls vkDestroySwapchainKHR.
func DestroySwapchain(device Device, swapchain Swapchain, allocator *AllocationCallbacks) {
	call("vkDestroySwapchainKHR", device, swapchain, allocator)
}

// GetSwapchainImages calls vkGetSwapchainImagesKHR.
func GetSwapchainImages(device Device, swapchain Swapchain, count *uint32, images []Image) Result {
	return call("vkGetSwapchainImagesKHR", device, swapchain, count, images)
}

// AcquireNextImage calls vkAcquireNextImageKHR.
func AcquireNextImage(
	device Device, swapchain Swapchain, timeout uint64, semaphore Semaphore, fence Fence, imageIndex *uint32,
) Result {
	return call("vkAcquireNextImageKHR", device, swapchain, timeout, semaphore, fence, imageIndex)
}

// QueuePresent calls vkQueuePresentKHR.
func QueuePresent(queue Queue, presentInfo *PresentInfo) Result {
	return call("vkQueuePresentKHR", queue, presentInfo)
}
