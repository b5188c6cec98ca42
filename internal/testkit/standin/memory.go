//go:build linux

package standin

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
)

// totalMemory is what the imitated GPU claims to have; no one allocation may exceed it.
const totalMemory = 8 << 30

// memory is linear memory. Its device pointer is its address in this process.
type memory struct {
	bytes   []byte
	mapping []byte // This is nil unless the memory owns its mapping and must unmap it.
}

func (m *memory) release() {
	if m.mapping != nil {
		_ = unix.Munmap(m.mapping)
	}
}

func allocate(size int) *memory {
	mapping, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(err)
	}
	return &memory{mapping, mapping}
}

func address(bytes []byte) uintptr { return uintptr(unsafe.Pointer(&bytes[0])) }

// external is an imported allocation.
type external struct{ memory }

func (d *driver) memoryFunctions() map[string]function {
	alloc := func(a args) uintptr {
		if a[1] > totalMemory {
			return cuapi.CUDA_ERROR_OUT_OF_MEMORY
		}
		return put(a[0], d.addMemory(allocate(int(a[1])), nil))
	}
	free := func(a args) uintptr {
		d.waitFor(func() bool { return d.objects[a[0]].inFlight == 0 }) // The real driver waits too.
		return d.destroy(a)
	}
	return map[string]function{
		"cuMemGetInfo": func(a args) uintptr {
			put[uint64](a[0], totalMemory)
			return put[uint64](a[1], totalMemory)
		},
		"cuMemAlloc": alloc, "cuMemHostAlloc": alloc, "cuMemFree": free, "cuMemFreeHost": free,
		"cuImportExternalMemory":  d.importMemory,
		"cuDestroyExternalMemory": d.destroy,
		"cuExternalMemoryGetMappedBuffer": func(a args) uintptr {
			desc := intercept.Ptr[cuapi.CUDA_EXTERNAL_MEMORY_BUFFER_DESC](a[2])
			whole := get[*external](d, a[1]).bytes
			if desc.Offset+desc.Size > uint64(len(whole)) {
				return cuapi.CUDA_ERROR_INVALID_VALUE
			}
			return put(a[0], d.addMemory(&memory{bytes: whole[desc.Offset:][:desc.Size]}, d.objects[a[1]]))
		},
		"cuMemcpyAsync":     func(a args) uintptr { return d.queueCopy(a[3], a[0], a[1], int(a[2]), a[0], a[1]) },
		"cuMemcpyHtoDAsync": func(a args) uintptr { return d.queueCopy(a[3], a[0], a[1], int(a[2]), a[0]) },
		"cuMemcpyDtoHAsync": func(a args) uintptr { return d.queueCopy(a[3], a[0], a[1], int(a[2]), a[1]) },
		"cuMemsetD8Async": func(a args) uintptr {
			target, bytes := d.find(a[0], int(a[2]))
			if target == nil {
				return cuapi.CUDA_ERROR_INVALID_VALUE
			}
			return d.queue(a[3], func() {
				for i := range bytes[:a[2]] {
					bytes[i] = byte(a[1])
				}
			}, target)
		},
	}
}

func (d *driver) addMemory(m *memory, parent *object) uintptr {
	d.addAt(address(m.bytes), m, parent)
	return address(m.bytes)
}

// find returns the allocation that has size bytes at a device pointer, and its bytes from there on.
func (d *driver) find(ptr uintptr, size int) (*object, []byte) {
	for start, o := range d.objects {
		if m, ok := o.value.(*memory); ok && ptr >= start && ptr+uintptr(size) <= start+uintptr(len(m.bytes)) {
			return o, m.bytes[ptr-start:]
		}
	}
	return nil, nil
}

func (d *driver) queueCopy(stream, dst, src uintptr, size int, onDevice ...uintptr) uintptr {
	var used []*object
	for _, ptr := range onDevice {
		o, _ := d.find(ptr, size)
		if o == nil {
			return cuapi.CUDA_ERROR_INVALID_VALUE
		}
		used = append(used, o)
	}
	to, from := bytesAt(dst, size), bytesAt(src, size)
	return d.queue(stream, func() { copy(to, from) }, used...)
}

// importMemory closes the descriptor even when it is not GPU memory, as the real driver does.
func (d *driver) importMemory(a args) uintptr {
	desc := intercept.Ptr[cuapi.CUDA_EXTERNAL_MEMORY_HANDLE_DESC](a[1])
	if desc.Type != cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD {
		return cuapi.CUDA_ERROR_NOT_SUPPORTED
	}
	fd := int(*desc.Handle.Fd())
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
	if !strings.HasPrefix(name, "/memfd:") {
		return cuapi.CUDA_ERROR_UNKNOWN
	}
	if err := unix.Fstat(fd, &stat); err != nil {
		return cuapi.CUDA_ERROR_UNKNOWN
	}
	mapping, err := unix.Mmap(fd, 0, int(stat.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return cuapi.CUDA_ERROR_UNKNOWN
	}
	// Mesa puts a header first, with the payload's offset at byte 8.
	payload := mapping[binary.NativeEndian.Uint64(mapping[8:]):]
	return put(a[0], d.add(&external{memory{payload[:min(desc.Size, uint64(len(payload)))], mapping}}, nil))
}
