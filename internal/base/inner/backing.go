package inner

import (
	"os"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// Memory has the fields of vk.ExportedMemory.
type Memory struct {
	File      *os.File
	Size      int
	Dedicated bool
	TypeBits  uint32
}

// A Backing is a place in memory that exists already, and stays the caller's.
type Backing struct {
	Memory Memory
	// Handle is that memory on this device, or 0 to import Memory.File for the one resource.
	Handle uint64
	Offset int
}

// Check returns the reason why the resource cannot be bound there, or nil. The file may be nil.
func (r Requirements) Check(in Backing) error {
	switch memory := in.Memory; {
	case in.Offset < 0 || memory.Size < 0 || in.Offset > memory.Size-r.Size:
		return errs.Invalid("vk: it needs %d bytes from offset %d, but the memory has %d", r.Size, in.Offset, memory.Size)
	case memory.Dedicated && in.Offset != 0:
		return errs.Invalid("vk: the offset is %d, but in a dedicated allocation it must be 0", in.Offset)
	case r.Dedicated && !memory.Dedicated:
		return errs.Invalid("vk: the driver wants a dedicated allocation for it")
	case memory.TypeBits != 0 && memory.TypeBits&r.TypeBits == 0:
		return errs.Invalid("vk: it can live in the memory types %#x, but the memory's TypeBits is %#x", r.TypeBits, memory.TypeBits)
	}
	return errs.Aligned("vk: the offset", in.Offset, r.Alignment)
}
