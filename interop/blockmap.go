package interop

import (
	"os"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// file returns a new descriptor of the memory, which the caller closes.
func (b *Block) file() (*os.File, error) {
	if err := b.life.Enter(); err != nil {
		return nil, err
	}
	defer b.life.Leave()
	return b.export()
}

// linear maps the whole block, once, so that a buffer in it costs CUDA nothing.
func (b *Block) linear() (_ *cu.Memory, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.whole == nil {
		b.whole, err = b.external.MapMemory(0, b.memory.Size)
	}
	return b.whole, err
}

// vulkan returns the block as memory of the Vulkan device. The block must not be a dedicated allocation.
func (b *Block) vulkan() (none inner.Backing, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inVulkan.Handle != 0 {
		return b.inVulkan, nil
	}
	exported := inner.Memory(b.memory)
	exported.File, err = b.file()
	if err != nil {
		return none, err
	}
	defer exported.File.Close()
	whole, memory, err := innerVK.ImportMemory(b.dev.vulkan, exported)
	if err != nil {
		return none, err
	}
	b.parts = append(b.parts, memory)
	b.inVulkan = whole
	return whole, nil
}

// mapArray maps an image, or one of its planes.
func (b *Block) mapArray(offset int, desc cu.ArrayDesc, levels int) (*cu.MipmappedArray, error) {
	if offset == 0 || !b.memory.Dedicated {
		return b.external.MapMipmappedArray(offset, desc, levels)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// CUDA maps nothing past the start of a dedicated import, so a later plane needs an ordinary import.
	if b.shared == nil {
		file, err := b.file()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		b.shared, err = b.importExternal(file, false)
		if err != nil {
			return nil, err
		}
	}
	return b.shared.MapMipmappedArray(offset, desc, levels)
}

// checkHolds refuses an image that the two APIs would see differently in this block.
//
// Each API chooses how its own mapping treats memory that is not dedicated. CUDA's mapping compresses
// what is written. Vulkan's mapping does not compress linear images or planes, and it reorders the bytes
// of D16.
func (b *Block) checkHolds(desc ImageDesc) error {
	switch {
	case b.memory.Dedicated:
		return nil
	case b.allocator == CUDA && desc.Linear && b.compression == cu.CompressionNone:
		return nil
	case b.allocator == CUDA:
		return errs.New(ErrNotSupported,
			"memory that CUDA allocated can hold only a Linear image, and that only without compression")
	case desc.Linear:
		return errs.New(ErrNotSupported,
			"a Linear image needs a dedicated allocation, as the GPU garbles it in any other")
	case desc.Format.Planes() > 1, desc.Format == vk.FormatD16Unorm:
		return errs.New(ErrNotSupported,
			"%v needs a dedicated allocation, as the GPU garbles it in any other", desc.Format)
	}
	return nil
}
