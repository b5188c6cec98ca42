package interop

import (
	"io"
	"os"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// These are what packages cu and vk offer to this one alone.
var (
	innerCU = inner.CUDA.(interface {
		LaunchPacked(*cu.Stream, *cu.Kernel, cu.Grid, []byte) error
		CheckMipmappedArray(d cu.Device, desc cu.ArrayDesc, levels int) error
		CheckGrid(*cu.Kernel, cu.Grid) (cu.Grid, error)
		SharedBytes(*cu.Kernel) int
		VulkanLevels(desc cu.ArrayDesc, levels int) int
	})
	innerVK = inner.Vulkan.(interface {
		ImportMemory(*vk.Device, inner.Memory) (inner.Backing, io.Closer, error)
		ImportBuffer(*vk.Device, vk.BufferDesc, inner.Backing) (*vk.Buffer, error)
		ImportImage(*vk.Device, vk.ImageDesc, inner.Backing) (*vk.Image, error)
		BorrowBuffer(*vk.Device, vk.BufferHandle) (*vk.Buffer, error)
		BorrowImage(*vk.Device, vk.ImageHandle, vk.ImageDesc) (*vk.Image, error)
		ExportMemory(*vk.Device, vk.MemoryHandle) (*os.File, error)
		ExportSemaphore(*vk.Device, vk.SemaphoreHandle) (*os.File, error)
		Reached(t *vk.Timeline, value uint64, timeout time.Duration) (bool, error)
		BufferNeeds(*vk.Buffer) inner.Requirements
		ImageNeeds(*vk.Image) inner.Requirements
		Planes(*vk.Image) ([]inner.Plane, error)
		WithDefaults(vk.ImageDesc) vk.ImageDesc
	})
)
