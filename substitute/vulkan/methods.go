package vulkan

// With vulkan-go, a program calls Free to release a struct's copy in C memory, and Deref to read results
// back from that copy. Here no copy outlasts a call and results are written in place, so these methods
// have no work to do. They are declared only for the structs on which vkcuda calls them.

// Free has nothing to release.
func (*CommandBufferAllocateInfo) Free() {}

// Free has nothing to release.
func (*CommandBufferBeginInfo) Free() {}

// Free has nothing to release.
func (*CommandPoolCreateInfo) Free() {}

// Free has nothing to release.
func (*DescriptorPoolCreateInfo) Free() {}

// Free has nothing to release.
func (*DescriptorSetAllocateInfo) Free() {}

// Free has nothing to release.
func (*DescriptorSetLayoutCreateInfo) Free() {}

// Free has nothing to release.
func (*DeviceCreateInfo) Free() {}

// Free has nothing to release.
func (*FenceCreateInfo) Free() {}

// Free has nothing to release.
func (*FramebufferCreateInfo) Free() {}

// Free has nothing to release.
func (*GraphicsPipelineCreateInfo) Free() {}

// Free has nothing to release.
func (*ImageViewCreateInfo) Free() {}

// Free has nothing to release.
func (*InstanceCreateInfo) Free() {}

// Free has nothing to release.
func (*PipelineLayoutCreateInfo) Free() {}

// Free has nothing to release.
func (*PresentInfo) Free() {}

// Free has nothing to release.
func (*RenderPassBeginInfo) Free() {}

// Free has nothing to release.
func (*RenderPassCreateInfo) Free() {}

// Free has nothing to release.
func (*SamplerCreateInfo) Free() {}

// Free has nothing to release.
func (*SemaphoreCreateInfo) Free() {}

// Free has nothing to release.
func (*ShaderModuleCreateInfo) Free() {}

// Free has nothing to release.
func (*SurfaceCapabilities) Free() {}

// Free has nothing to release.
func (*SwapchainCreateInfo) Free() {}

// Free has nothing to release.
func (*WriteDescriptorSet) Free() {}

// Deref has nothing to read back.
func (*Extent2D) Deref() {}

// Deref has nothing to read back.
func (*MemoryRequirements) Deref() {}

// Deref has nothing to read back.
func (*MemoryType) Deref() {}

// Deref has nothing to read back.
func (*PhysicalDeviceMemoryProperties) Deref() {}

// Deref has nothing to read back.
func (*SurfaceCapabilities) Deref() {}

// Deref has nothing to read back.
func (*SurfaceFormat) Deref() {}
