package cu

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

func TestEachHandleTypeHasItsDescriptor(t *testing.T) {
	file, handle := ExternalMemoryDesc{File: os.Stdin}, ExternalMemoryDesc{Handle: 0x44}
	for value, c := range map[uint32]struct {
		name, goos, goarch, where string
		desc                      ExternalMemoryDesc
		named, dedicated          bool
	}{
		1: {"opaque FD", "linux", "amd64", "Linux", file, false, false},
		2: {"opaque Win32", "windows", "amd64", "Windows", handle, true, false},
		3: {"opaque Win32 KMT", "windows", "amd64", "Windows", handle, false, false},
		4: {"D3D12 heap", "windows", "amd64", "Windows", handle, true, false},
		5: {"D3D12 resource", "windows", "amd64", "Windows", handle, true, true},
		6: {"D3D11 resource", "windows", "amd64", "Windows", handle, true, true},
		7: {"D3D11 resource KMT", "windows", "amd64", "Windows", handle, false, true},
		8: {"NvSciBuf", "linux", "arm64", "DRIVE", handle, false, false},
		9: {"dma-buf", "linux", "arm64", "Thor", file, false, false},
	} {
		var pinner runtime.Pinner
		desc := c.desc
		desc.Type = ExternalMemoryHandleType(value)
		desc.Size = 4096
		if err := desc.checkHandle(c.goos, c.goarch); err != nil || desc.Type.String() != c.name {
			t.Errorf("%s is called %v, and checking it gave %v", c.name, desc.Type, err)
		}
		raw := desc.raw(0x44, &pinner)
		union := *(*[2]uint64)(unsafe.Pointer(&raw.Handle))
		dedicated := raw.Flags == cuapi.CUDA_EXTERNAL_MEMORY_DEDICATED
		if raw.Type != value || raw.Size != 4096 || union != [2]uint64{0x44, 0} || dedicated != c.dedicated {
			t.Errorf("%v has the descriptor %+v", desc.Type, raw)
		}
		err := desc.checkHandle("darwin", "arm64")
		if !errors.Is(err, ErrNotSupported) || !strings.Contains(err.Error(), c.where) {
			t.Errorf("%v on macOS: %v", desc.Type, err)
		}

		desc.Name = "né😀"
		if err := desc.checkHandle(c.goos, c.goarch); !errors.Is(err, ErrInvalid) {
			t.Errorf("%v takes two handles", desc.Type)
		}
		desc.File, desc.Handle = nil, 0
		if err := desc.checkHandle(c.goos, c.goarch); (err == nil) != c.named {
			t.Errorf("%v by name: %v", desc.Type, err)
		}
		win32 := desc.raw(-1, &pinner).Handle.Win32()
		name := unsafe.Slice((*uint16)(win32.Name), 5)
		if win32.Handle != nil || !slices.Equal(name, []uint16{'n', 'é', 0xd83d, 0xde00, 0}) {
			t.Errorf("%v has the name %x", desc.Type, name)
		}
		pinner.Unpin()
	}
}
