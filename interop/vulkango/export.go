package vulkango

import (
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
)

const opaqueFD = vkapi.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT

// These structs are global so that they never move, and C may hold on to them.
var (
	exportMemory = vkapi.VkExportMemoryAllocateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, HandleTypes: opaqueFD,
	}
	exportBuffer = vkapi.VkExternalMemoryBufferCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, HandleTypes: opaqueFD,
	}
	exportImage = vkapi.VkExternalMemoryImageCreateInfo{
		SType: vkapi.VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, HandleTypes: opaqueFD,
	}
	exportSemaphore = vkapi.VkExportSemaphoreCreateInfo{
		SType:       vkapi.VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO,
		HandleTypes: vkapi.VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT,
	}
)

// ExportableMemory is the last PNext of a MemoryAllocateInfo, for interop's ImportBlock.
func ExportableMemory() unsafe.Pointer { return unsafe.Pointer(&exportMemory) }

// ExportableBuffer is the last PNext of a BufferCreateInfo, for interop's ImportBuffer.
func ExportableBuffer() unsafe.Pointer { return unsafe.Pointer(&exportBuffer) }

// ExportableImage is the last PNext of an ImageCreateInfo, for interop's ImportImage.
func ExportableImage() unsafe.Pointer { return unsafe.Pointer(&exportImage) }

// ExportableSemaphore is the last PNext of a SemaphoreCreateInfo, for interop's ImportSemaphore.
func ExportableSemaphore() unsafe.Pointer { return unsafe.Pointer(&exportSemaphore) }
