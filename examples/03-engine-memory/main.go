// Engine-memory shares a buffer and an image that an engine has placed in a block of its own. The
// engine's part differs from what it would do anyway by three PNext fields.
package main

import (
	"bytes"
	"context"
	"fmt"
	"image/color"
	"log"
	"math/bits"

	"github.com/vulkan-go/vulkan"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/examples/internal/engine"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/interop/vulkango"
	"github.com/vkcuda/vkcuda/shaders"
	"github.com/vkcuda/vkcuda/vk"
)

const (
	blockSize    = 16 << 20
	bufferOffset = 1 << 20
	imageOffset  = 2 << 20
)

var (
	bufferDesc = interop.BufferDesc{Size: 1000, Usage: vk.BufferUsageVertex | vk.BufferUsageTransferSrc}
	imageDesc  = interop.ImageDesc{
		Width: 256, Height: 256, Format: vk.FormatR8G8B8A8Unorm,
		Usage: vk.ImageUsageSampled | vk.ImageUsageTransferSrc,
	}
)

func main() {
	e := engine.New(nil)
	defer e.Close()
	engine.Check(share(e))
	log.Println("Vulkan sees what CUDA wrote into the engine's buffer and image")
}

// allocate does the engine's part: it makes a buffer and an image, and binds both to one block of memory.
func allocate(e *engine.Engine) (vulkan.DeviceMemory, vulkan.Buffer, vulkan.Image) {
	buffer := engine.Create(e, &vulkan.BufferCreateInfo{
		SType: vulkan.StructureTypeBufferCreateInfo, PNext: vulkango.ExportableBuffer(),
		Size: vulkan.DeviceSize(bufferDesc.Size), Usage: vulkan.BufferUsageFlags(bufferDesc.Usage),
	}, vulkan.CreateBuffer, vulkan.DestroyBuffer)
	img := engine.Create(e, &vulkan.ImageCreateInfo{
		SType: vulkan.StructureTypeImageCreateInfo, PNext: vulkango.ExportableImage(),
		ImageType: vulkan.ImageType2d, Format: vulkan.Format(imageDesc.Format),
		Usage: vulkan.ImageUsageFlags(imageDesc.Usage), MipLevels: 1, ArrayLayers: 1, Samples: 1,
		Extent: vulkan.Extent3D{Width: uint32(imageDesc.Width), Height: uint32(imageDesc.Height), Depth: 1},
	}, vulkan.CreateImage, vulkan.DestroyImage)
	var forBuffer, forImage vulkan.MemoryRequirements
	vulkan.GetBufferMemoryRequirements(e.Device, buffer, &forBuffer)
	vulkan.GetImageMemoryRequirements(e.Device, img, &forImage)
	forBuffer.Deref()
	forImage.Deref()
	memoryType := deviceLocalType(e, forBuffer.MemoryTypeBits&forImage.MemoryTypeBits)
	memory := engine.Create(e, &vulkan.MemoryAllocateInfo{
		SType: vulkan.StructureTypeMemoryAllocateInfo, PNext: vulkango.ExportableMemory(),
		AllocationSize: blockSize, MemoryTypeIndex: memoryType,
	}, vulkan.AllocateMemory, vulkan.FreeMemory)
	engine.Check(vulkan.Error(vulkan.BindBufferMemory(e.Device, buffer, memory, bufferOffset)))
	engine.Check(vulkan.Error(vulkan.BindImageMemory(e.Device, img, memory, imageOffset)))
	return memory, buffer, img
}

func deviceLocalType(e *engine.Engine, allowed uint32) uint32 {
	var properties vulkan.PhysicalDeviceMemoryProperties
	vulkan.GetPhysicalDeviceMemoryProperties(e.Physical, &properties)
	properties.Deref()
	for index, kind := range properties.MemoryTypes[:properties.MemoryTypeCount] {
		kind.Deref()
		if kind.PropertyFlags&vulkan.MemoryPropertyFlags(vulkan.MemoryPropertyDeviceLocalBit) == 0 {
			allowed &^= 1 << index
		}
	}
	return uint32(bits.TrailingZeros32(allowed))
}

func share(e *engine.Engine) error {
	ctx := context.Background()
	memory, ownBuffer, ownImage := allocate(e)
	dev := engine.Must(interop.Adopt(interop.Host{Vulkan: e.Host}))
	e.Defer(func() { engine.Check(dev.Close()) }) // before the engine frees what it lent

	block := engine.Must(dev.ImportBlock(interop.BlockDesc{Memory: vulkango.MemoryHandle(memory), Size: blockSize}))
	buffer := engine.Must(dev.ImportBuffer(ctx, bufferDesc, interop.BufferSource{
		Memory: block.At(bufferOffset), Buffer: vulkango.BufferHandle(ownBuffer),
	}))
	img := engine.Must(dev.ImportImage(ctx, imageDesc, interop.ImageSource{
		Memory: block.At(imageOffset), Image: vulkango.ImageHandle(ownImage),
	}))
	handover := engine.Must(dev.NewHandover(ctx, buffer, img))
	kernel := engine.Must(dev.LoadKernel(shaders.Hello, "hello"))

	turn := engine.Must(handover.BeginCUDA(ctx))
	engine.Check(turn.Launch(kernel, cu.Grid2D(256, 256), img.Surface(0), int32(256)))
	engine.Check(turn.Do(func(stream *cu.Stream) error { return stream.Fill(buffer.Ptr(), 42, bufferDesc.Size) }))
	engine.Check(turn.End())

	picture := engine.Must(img.Download(ctx))
	if got := picture.At(200, 100); got != (color.NRGBA{200, 100, 160, 255}) {
		return fmt.Errorf("wrong pixel: %v", got)
	}
	got := engine.Must(buffer.Read(ctx, 0, bufferDesc.Size))
	if bytes.Count(got, []byte{42}) != len(got) {
		return fmt.Errorf("wrong bytes: %v", got)
	}
	return nil
}
