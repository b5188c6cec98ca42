package interop

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/base/life"
	"github.com/vkcuda/vkcuda/vk"
)

// BlockDesc describes an allocation of the caller's. Set either Memory or File.
type BlockDesc struct {
	// Label names the block in errors.
	Label string
	// Memory was allocated on this device, with the opaque FD in its VkExportMemoryAllocateInfo. The
	// caller frees it after closing the block.
	Memory vk.MemoryHandle
	// File is an opaque FD from this GPU. It stays the caller's, and may be closed at once.
	File *os.File
	// Allocator is CUDA if File is from CUDA's virtual memory API; 0 means Vulkan.
	Allocator Side
	// Size is that of the whole allocation.
	Size int
	// Dedicated says that it was allocated for one buffer or image. Vulkan allows the library to make
	// only an identical one there, which has both transfer usages and, with planes, is mutable.
	Dedicated bool
	// TypeBits is 1 << memoryTypeIndex. It matters where the library makes the VkBuffer or VkImage,
	// and may be 0 for the first device-local type. For such a buffer to have an address, Memory must
	// have been allocated with VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT.
	TypeBits uint32
}

// A Block is an allocation that CUDA has imported once, for any number of buffers and images.
type Block struct {
	dev       *Device
	life      *life.Node
	open      *life.Node // ends when Close is called, which may be before life does
	name      string
	memory    vk.ExportedMemory // but for its File, which export gives
	export    func() (*os.File, error)
	allocator Side
	imported  bool // rather than allocated for one resource
	// external is nil for memory that CUDA allocated.
	external    *cu.ExternalMemory
	compression cu.Compression

	mu       sync.Mutex
	parts    []io.Closer
	whole    *cu.Memory         // all of it as linear memory, once needed
	shared   *cu.ExternalMemory // a dedicated allocation imported as if it were not, once needed
	inVulkan inner.Backing      // the caller's, or an import once needed
	users    map[*resource]struct{}
	retired  bool // it is released when the last user has left
}

// A Place is where a buffer or an image is bound.
type Place struct {
	Block  *Block
	Offset int
}

// At returns the place offset bytes into the block.
func (b *Block) At(offset int) Place { return Place{b, offset} }

func checkAllocator(field string, side Side) error {
	if side != 0 && side != CUDA && side != Vulkan {
		return errs.Invalid("%s is %v; it must be CUDA, Vulkan or 0", field, side)
	}
	return nil
}

// ImportBlock shares an allocation. [Device.ImportBuffer] and [Device.ImportImage] share what is in it.
func (d *Device) ImportBlock(desc BlockDesc) (*Block, error) {
	name := describe("block", desc.Label)
	err := cmp.Or(errs.Range("BlockDesc.Size", desc.Size, 1, d.vulkan.Physical().MaxAllocation), checkAllocator("BlockDesc.Allocator", desc.Allocator))
	switch {
	case (desc.Memory == 0) == (desc.File == nil):
		err = errs.Invalid("BlockDesc needs either Memory or File")
	case desc.TypeBits&(desc.TypeBits-1) != 0:
		err = errs.Invalid("BlockDesc.TypeBits is %#x, but an allocation has one memory type", desc.TypeBits)
	case desc.Allocator == CUDA && (desc.File == nil || desc.Dedicated):
		err = errs.Invalid("with CUDA as the BlockDesc.Allocator, set File and not Dedicated")
	}
	if err != nil {
		return nil, blame(name, err)
	}
	if err := d.enter(); err != nil {
		return nil, err
	}
	defer d.life.Leave()
	b, err := d.newBlock(name, func(b *Block) error { return b.importFrom(desc) })
	return b, blame(name, d.observe(err))
}

// newBlock makes a block and completes it with fill, which leaves what must be closed in parts.
func (d *Device) newBlock(name string, fill func(*Block) error) (*Block, error) {
	b := &Block{dev: d, name: name, allocator: Vulkan, users: map[*resource]struct{}{}, open: life.New(nil, name, nil)}
	b.life = life.New(d.life, name, func() (err error) {
		for _, part := range slices.Backward(b.parts) {
			err = errors.Join(err, part.Close())
		}
		return err
	})
	if err := fill(b); err != nil {
		return nil, errors.Join(err, b.life.Close())
	}
	return b, nil
}

func (b *Block) importFrom(desc BlockDesc) error {
	b.imported, b.memory = true, vk.ExportedMemory{Size: desc.Size, Dedicated: desc.Dedicated, TypeBits: desc.TypeBits}
	b.inVulkan = inner.Backing{Memory: inner.Memory(b.memory), Handle: uint64(desc.Memory)}
	b.export = func() (*os.File, error) { return innerVK.ExportMemory(b.dev.vulkan, desc.Memory) }
	if desc.File != nil {
		kept, err := fd.Duplicate(desc.File)
		if err != nil {
			return err
		}
		b.parts, b.export = append(b.parts, kept), func() (*os.File, error) { return fd.Duplicate(kept) }
	}
	file, err := b.export()
	if err != nil {
		return err
	}
	defer file.Close()
	if desc.Allocator == CUDA {
		return b.mapPhysical(b.dev.cuda.ImportPhysicalMemory(file, desc.Size))
	}
	if b.external, err = b.importExternal(file, desc.Dedicated); err != nil {
		return err
	}
	// The driver looks at the size only when the memory is mapped.
	if _, err = b.linear(); errors.Is(err, ErrInvalid) {
		return fmt.Errorf("%w (BlockDesc.Size is %d; is the allocation smaller?)", err, desc.Size)
	}
	return err
}

func (b *Block) importExternal(file *os.File, dedicated bool) (*cu.ExternalMemory, error) {
	external, err := b.dev.cuda.ImportMemory(cu.ExternalMemoryDesc{File: file, Size: b.memory.Size, Dedicated: dedicated})
	if err == nil {
		b.parts = append(b.parts, external)
	}
	return external, err
}

// mapPhysical takes the results of a call that makes physical memory.
func (b *Block) mapPhysical(physical *cu.PhysicalMemory, err error) error {
	if err != nil {
		return err
	}
	b.parts, b.allocator, b.compression, b.memory.Size = append(b.parts, physical), CUDA, physical.Compression(), physical.Size()
	if b.export == nil {
		b.export = physical.Export
	}
	addresses, err := b.dev.cuda.NewAddressRange(physical.Size())
	if err != nil {
		return err
	}
	b.parts = append(b.parts, addresses)
	b.whole, err = addresses.Map(0, physical)
	return err
}

// exportedBlock is the block of a buffer or image that package vk allocated.
func (d *Device) exportedBlock(export func() (vk.ExportedMemory, error)) (*Block, error) {
	return d.newBlock("memory", func(b *Block) error {
		memory, err := export()
		if err != nil {
			return err
		}
		defer memory.File.Close()
		b.memory, b.memory.File = memory, nil
		b.export = func() (*os.File, error) {
			again, err := export()
			return again.File, err
		}
		b.external, err = b.importExternal(memory.File, memory.Dedicated)
		return err
	})
}

func (d *Device) allocateInCUDA(size int, compression cu.Compression) (*Block, error) {
	return d.newBlock("memory", func(b *Block) error {
		return b.mapPhysical(d.cuda.NewPhysicalMemory(cu.PhysicalMemoryDesc{Size: size, Compression: compression, Exportable: true}))
	})
}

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

// vulkan returns the block as memory of the Vulkan device's, which it must not be dedicated for.
func (b *Block) vulkan() (none inner.Backing, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.inVulkan.Handle != 0 {
		return b.inVulkan, nil
	}
	exported := inner.Memory(b.memory)
	if exported.File, err = b.file(); err != nil {
		return none, err
	}
	defer exported.File.Close()
	whole, memory, err := innerVK.ImportMemory(b.dev.vulkan, exported)
	if err != nil {
		return none, err
	}
	b.parts, b.inVulkan = append(b.parts, memory), whole
	return whole, nil
}

// mapArray maps an image, or one of its planes.
func (b *Block) mapArray(offset int, desc cu.ArrayDesc, levels int) (*cu.MipmappedArray, error) {
	if offset == 0 || !b.memory.Dedicated {
		return b.external.MapMipmappedArray(offset, desc, levels)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shared == nil { // CUDA maps nothing past the start of a dedicated import
		file, err := b.file()
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if b.shared, err = b.importExternal(file, false); err != nil {
			return nil, err
		}
	}
	return b.shared.MapMipmappedArray(offset, desc, levels)
}

// checkHolds refuses an image that the two APIs would see differently in this block.
//
// Each chooses how its own mapping treats memory that is not dedicated. CUDA's compresses what is
// written, while Vulkan's does not for linear images or planes, and reorders the bytes of D16.
func (b *Block) checkHolds(desc ImageDesc) error {
	switch {
	case b.memory.Dedicated, b.allocator == CUDA && desc.Linear && b.compression == cu.CompressionNone:
	case b.allocator == CUDA:
		return errs.New(ErrNotSupported, "memory that CUDA allocated can hold only a Linear image, and that only without compression")
	case desc.Linear:
		return errs.New(ErrNotSupported, "a Linear image needs a dedicated allocation, as the GPU garbles it in any other")
	case desc.Format.Planes() > 1, desc.Format == vk.FormatD16Unorm:
		return errs.New(ErrNotSupported, "%v needs a dedicated allocation, as the GPU garbles it in any other", desc.Format)
	}
	return nil
}

// hold keeps the block open, until done is called, for a resource that is being made in it.
func (b *Block) hold() (done func(), err error) { return b.open.Leave, b.open.Enter() }

func (b *Block) join(r *resource) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users[r] = struct{}{}
}

func (b *Block) leave(r *resource) error {
	b.mu.Lock()
	delete(b.users, r)
	unused := b.retired && len(b.users) == 0
	b.mu.Unlock()
	if unused {
		return b.life.Close()
	}
	return nil
}

// retire leaves the block to the resources in it.
func (b *Block) retire() {
	b.mu.Lock()
	b.retired = true
	b.mu.Unlock()
	_ = b.leave(nil) // with no users, their making has failed with an error of its own
}

// Close closes the buffers and images in the block, and lets CUDA's import of it go. If a Vulkan turn
// is open on one of them, or a launch on the queue route has one and is not yet submitted, that
// happens only afterwards: submit or abandon those before freeing the memory.
func (b *Block) Close() error {
	err := b.open.Close()
	b.mu.Lock()
	b.retired = true
	users := slices.Collect(maps.Keys(b.users))
	b.mu.Unlock()
	for _, r := range users {
		err = errors.Join(err, r.Close())
	}
	return errors.Join(err, b.leave(nil))
}
