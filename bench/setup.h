// What baseline.c needs before its first frame: both APIs on one GPU, shared images and semaphores,
// the kernel and the shader. Nothing here is timed, and the process's exit frees it.
#include <cuda.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define FAIL(...) (fprintf(stderr, "baseline: " __VA_ARGS__), fputc('\n', stderr), exit(1))
// Both APIs return 0 for success.
#define OK(call) do { int code_ = (call); if (code_) FAIL("%s returned %d", #call, code_); } while (0)
#define INFO(type, name, ...) (&(Vk##type){.sType = VK_STRUCTURE_TYPE_##name, __VA_ARGS__})
#define EXTENSION(name) ((PFN_##name)vkGetDeviceProcAddr(device, #name))
#define EMBED(name, path) \
  __asm__(".pushsection .rodata\n.balign 4\n" #name ": .incbin \"" path "\"\n" #name "_end: .byte 0\n.popsection"); \
  extern const char name[], name##_end[]

EMBED(ptx, "shaders/bench.ptx");
EMBED(spirv, "shaders/consume.comp.spv");

static const uint32_t family = 0;  // on NVIDIA's GPUs, graphics and compute
static uint32_t width, height;
static VkPhysicalDevice physical;
static VkDevice device;
static VkQueue queue;
static VkPipeline pipeline;
static VkPipelineLayout layout;
static VkDescriptorSetLayout set_layout;
static CUfunction kernel;
static VkCuFunctionNVX queue_kernel;  // null if the driver lacks the extensions

static const VkImageSubresourceRange whole = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

// Takes the GPU whose UUID is given in hexadecimal, or else CUDA's first.
static void open_cuda(const char *wanted, CUuuid *uuid) {
  int count;
  OK(cuInit(0));
  OK(cuDeviceGetCount(&count));
  for (CUdevice gpu = 0; gpu < count; gpu++) {
    char hex[33];
    OK(cuDeviceGetUuid(uuid, gpu));
    for (int i = 0; i < 16; i++) sprintf(hex + 2 * i, "%02x", (unsigned char)uuid->bytes[i]);
    if (wanted && strcmp(wanted, hex)) continue;
    CUcontext context;
    CUmodule module;
    OK(cuDevicePrimaryCtxRetain(&context, gpu));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoadData(&module, ptx));
    OK(cuModuleGetFunction(&kernel, module, "paint"));
    return;
  }
  FAIL("CUDA does not see the GPU");
}

static void open_vulkan(const CUuuid *uuid) {
  VkInstance instance;
  OK(vkCreateInstance(INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO,
      .pApplicationInfo = INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2)), NULL, &instance));
  VkPhysicalDevice all[32];
  uint32_t count = 32;
  OK(vkEnumeratePhysicalDevices(instance, &count, all));
  for (uint32_t i = 0; i < count; i++) {
    VkPhysicalDeviceIDProperties *id = INFO(PhysicalDeviceIDProperties, PHYSICAL_DEVICE_ID_PROPERTIES);
    vkGetPhysicalDeviceProperties2(all[i], INFO(PhysicalDeviceProperties2, PHYSICAL_DEVICE_PROPERTIES_2, .pNext = id));
    if (!memcmp(id->deviceUUID, uuid->bytes, 16)) physical = all[i];
  }
  if (!physical) FAIL("Vulkan does not see the GPU");

  const char *extensions[] = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd", "VK_NVX_binary_import", "VK_NVX_image_view_handle"};
  VkDeviceCreateInfo *info = INFO(DeviceCreateInfo, DEVICE_CREATE_INFO,
      .pNext = INFO(PhysicalDeviceVulkan12Features, PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = true),
      .queueCreateInfoCount = 1, .enabledExtensionCount = 4, .ppEnabledExtensionNames = extensions,
      .pQueueCreateInfos = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO, .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &(float){1}));
  if (vkCreateDevice(physical, info, NULL, &device) == VK_SUCCESS) {
    VkCuModuleNVX module;
    OK(EXTENSION(vkCreateCuModuleNVX)(device, INFO(CuModuleCreateInfoNVX, CU_MODULE_CREATE_INFO_NVX, .dataSize = ptx_end - ptx + 1, .pData = ptx), NULL, &module));
    OK(EXTENSION(vkCreateCuFunctionNVX)(device, INFO(CuFunctionCreateInfoNVX, CU_FUNCTION_CREATE_INFO_NVX, .module = module, .pName = "paint"), NULL, &queue_kernel));
  } else {
    info->enabledExtensionCount = 2;
    OK(vkCreateDevice(physical, info, NULL, &device));
  }
  vkGetDeviceQueue(device, family, 0, &queue);
}

static void make_pipeline(void) {
  VkDescriptorSetLayoutBinding bindings[2];
  for (uint32_t i = 0; i < 2; i++) bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkShaderModule module;
  OK(vkCreateDescriptorSetLayout(device, INFO(DescriptorSetLayoutCreateInfo, DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 2, .pBindings = bindings), NULL, &set_layout));
  OK(vkCreatePipelineLayout(device, INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &set_layout), NULL, &layout));
  OK(vkCreateShaderModule(device, INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO, .codeSize = spirv_end - spirv, .pCode = (const uint32_t *)spirv), NULL, &module));
  OK(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO, .layout = layout,
      .stage = *INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .module = module, .pName = "main")), NULL, &pipeline));
}

static VkDeviceMemory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags, const void *chain) {
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(physical, &types);
  for (uint32_t i = 0; i < types.memoryTypeCount; i++) {
    if (!(needs.memoryTypeBits >> i & 1) || (types.memoryTypes[i].propertyFlags & flags) != flags) continue;
    VkDeviceMemory memory;
    OK(vkAllocateMemory(device, INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .pNext = chain, .allocationSize = needs.size, .memoryTypeIndex = i), NULL, &memory));
    return memory;
  }
  FAIL("no memory type has the flags %#x", flags);
}

typedef struct {
  VkCommandPool pool;
  VkCommandBuffer buffer;
} Commands;

static Commands make_commands(void) {
  Commands c;
  OK(vkCreateCommandPool(device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = family), NULL, &c.pool));
  OK(vkAllocateCommandBuffers(device, INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = c.pool, .commandBufferCount = 1), &c.buffer));
  return c;
}

static VkCommandBuffer begin(Commands c) {
  OK(vkResetCommandPool(device, c.pool, 0));
  OK(vkBeginCommandBuffer(c.buffer, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT)));
  return c.buffer;
}

static void submit_and_wait(VkCommandBuffer cmd) {
  OK(vkEndCommandBuffer(cmd));
  OK(vkQueueSubmit(queue, 1, INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &cmd), VK_NULL_HANDLE));
  OK(vkQueueWaitIdle(queue));
}

// Orders all earlier use of an image before all later, and leaves it in the general layout.
static void transfer(VkCommandBuffer cmd, VkImage image, VkImageLayout old, uint32_t from, uint32_t to) {
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1,
      INFO(ImageMemoryBarrier, IMAGE_MEMORY_BARRIER, .image = image, .subresourceRange = whole, .oldLayout = old, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
          .srcAccessMask = from == VK_QUEUE_FAMILY_EXTERNAL ? 0 : VK_ACCESS_MEMORY_WRITE_BIT, .srcQueueFamilyIndex = from,
          .dstAccessMask = to == VK_QUEUE_FAMILY_EXTERNAL ? 0 : VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT, .dstQueueFamilyIndex = to));
}

typedef struct {
  VkImage image;
  VkImageView view;
  uint64_t surface;  // the kernel's argument: in CUDA if the image is shared, else in the queue
} Image;

static CUsurfObject import_image(VkDeviceMemory memory, VkDeviceSize size) {
  CUDA_EXTERNAL_MEMORY_HANDLE_DESC handle = {.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD, .size = size, .flags = CUDA_EXTERNAL_MEMORY_DEDICATED};
  OK(EXTENSION(vkGetMemoryFdKHR)(device, INFO(MemoryGetFdInfoKHR, MEMORY_GET_FD_INFO_KHR, .memory = memory, .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT), &handle.handle.fd));
  CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC shape = {.arrayDesc = {width, height, 0, CU_AD_FORMAT_UNSIGNED_INT8, 4, CUDA_ARRAY3D_SURFACE_LDST}, .numLevels = 1};
  CUDA_RESOURCE_DESC level = {.resType = CU_RESOURCE_TYPE_ARRAY};
  CUexternalMemory external;
  CUmipmappedArray levels;
  CUsurfObject surface;
  OK(cuImportExternalMemory(&external, &handle));
  OK(cuExternalMemoryGetMappedMipmappedArray(&levels, external, &shape));
  OK(cuMipmappedArrayGetLevel(&level.res.array.hArray, levels, 0));
  OK(cuSurfObjectCreate(&surface, &level));
  return surface;
}

// Leaves the image in the general layout and, if it is shared, with CUDA.
static Image make_image(bool shared) {
  const VkExternalMemoryHandleTypeFlags types = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
  Image img = {0};
  OK(vkCreateImage(device, INFO(ImageCreateInfo, IMAGE_CREATE_INFO,
      .pNext = shared ? INFO(ExternalMemoryImageCreateInfo, EXTERNAL_MEMORY_IMAGE_CREATE_INFO, .handleTypes = types) : NULL,
      .imageType = VK_IMAGE_TYPE_2D, .format = VK_FORMAT_R8G8B8A8_UNORM, .extent = {width, height, 1}, .mipLevels = 1, .arrayLayers = 1, .samples = 1,
      .usage = VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT), NULL, &img.image));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device, img.image, &needs);
  VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, INFO(MemoryDedicatedAllocateInfo, MEMORY_DEDICATED_ALLOCATE_INFO, .image = img.image,
      .pNext = shared ? INFO(ExportMemoryAllocateInfo, EXPORT_MEMORY_ALLOCATE_INFO, .handleTypes = types) : NULL));
  OK(vkBindImageMemory(device, img.image, memory, 0));
  OK(vkCreateImageView(device, INFO(ImageViewCreateInfo, IMAGE_VIEW_CREATE_INFO,
      .image = img.image, .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = VK_FORMAT_R8G8B8A8_UNORM, .subresourceRange = whole), NULL, &img.view));
  VkCommandBuffer cmd = begin(make_commands());
  transfer(cmd, img.image, VK_IMAGE_LAYOUT_UNDEFINED, family, shared ? VK_QUEUE_FAMILY_EXTERNAL : family);
  submit_and_wait(cmd);
  if (shared) {
    img.surface = import_image(memory, needs.size);
  } else if (queue_kernel) {
    img.surface = EXTENSION(vkGetImageViewHandleNVX)(device, INFO(ImageViewHandleInfoNVX, IMAGE_VIEW_HANDLE_INFO_NVX,
        .imageView = img.view, .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE));
  }
  return img;
}

static VkDescriptorSet make_set(VkImageView frame, VkImageView result) {
  VkDescriptorPool pool;
  VkDescriptorSet set;
  OK(vkCreateDescriptorPool(device, INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO,
      .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &(VkDescriptorPoolSize){VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 2}), NULL, &pool));
  OK(vkAllocateDescriptorSets(device, INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO, .descriptorPool = pool, .descriptorSetCount = 1, .pSetLayouts = &set_layout), &set));
  VkDescriptorImageInfo images[] = {{VK_NULL_HANDLE, frame, VK_IMAGE_LAYOUT_GENERAL}, {VK_NULL_HANDLE, result, VK_IMAGE_LAYOUT_GENERAL}};
  vkUpdateDescriptorSets(device, 1, INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET,
      .dstSet = set, .descriptorCount = 2, .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, .pImageInfo = images), 0, NULL);
  return set;
}

typedef struct {
  VkSemaphore vulkan;
  CUexternalSemaphore cuda;
} Semaphore;

static Semaphore make_semaphore(VkSemaphoreType type, bool shared) {
  const VkExternalSemaphoreHandleTypeFlagBits kind = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
  Semaphore s = {0};
  OK(vkCreateSemaphore(device, INFO(SemaphoreCreateInfo, SEMAPHORE_CREATE_INFO, .pNext = INFO(SemaphoreTypeCreateInfo, SEMAPHORE_TYPE_CREATE_INFO, .semaphoreType = type,
      .pNext = shared ? INFO(ExportSemaphoreCreateInfo, EXPORT_SEMAPHORE_CREATE_INFO, .handleTypes = kind) : NULL)), NULL, &s.vulkan));
  if (!shared) return s;
  CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC handle = {
      .type = type == VK_SEMAPHORE_TYPE_BINARY ? CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD : CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD};
  OK(EXTENSION(vkGetSemaphoreFdKHR)(device, INFO(SemaphoreGetFdInfoKHR, SEMAPHORE_GET_FD_INFO_KHR, .semaphore = s.vulkan, .handleType = kind), &handle.handle.fd));
  OK(cuImportExternalSemaphore(&s.cuda, &handle));
  return s;
}

// Exits unless every texel of an image is that of the kernel's frame.
static void check_frame(const char *method, VkImage image, uint32_t frame) {
  VkBuffer buffer;
  VkMemoryRequirements needs;
  uint32_t *texels;
  OK(vkCreateBuffer(device, INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = 4 * width * height, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT), NULL, &buffer));
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  VkDeviceMemory memory = allocate(needs, VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT, NULL);
  OK(vkBindBufferMemory(device, buffer, memory, 0));
  OK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, (void **)&texels));
  VkCommandBuffer cmd = begin(make_commands());
  transfer(cmd, image, VK_IMAGE_LAYOUT_GENERAL, family, family);
  vkCmdCopyImageToBuffer(cmd, image, VK_IMAGE_LAYOUT_GENERAL, buffer, 1,
      &(VkBufferImageCopy){.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {width, height, 1}});
  vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1,
      INFO(MemoryBarrier, MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT), 0, NULL, 0, NULL);
  submit_and_wait(cmd);
  for (uint32_t i = 0; i < width * height; i++) {
    if (texels[i] != (i % width | i / width << 12 | frame << 24)) FAIL("%s: in frame %u, texel %u is %#x", method, frame, i, texels[i]);
  }
}
