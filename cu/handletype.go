package cu

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode/utf16"
	"unsafe"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
)

// ExternalMemoryHandleType is a CUexternalMemoryHandleType. Only opaque FDs have been run on a GPU.
type ExternalMemoryHandleType uint32

// The kinds of handle.
const (
	HandleOpaqueFD         ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD
	HandleOpaqueWin32      ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32
	HandleOpaqueWin32KMT   ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_KMT
	HandleD3D12Heap        ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_HEAP
	HandleD3D12Resource    ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE
	HandleD3D11Resource    ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE
	HandleD3D11ResourceKMT ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_RESOURCE_KMT
	HandleNvSciBuf         ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_NVSCIBUF
	HandleDMABuf           ExternalMemoryHandleType = cuapi.CU_EXTERNAL_MEMORY_HANDLE_TYPE_DMABUF_FD
)

// A platform is where a kind of handle exists.
type platform struct{ goos, goarch, name string }

var (
	onLinux   = platform{goos: "linux", name: "Linux"}
	onWindows = platform{goos: "windows", name: "Windows"}
	onTegra   = platform{"linux", "arm64", "NVIDIA DRIVE and Jetson"}
	onThor    = platform{"linux", "arm64", "Jetson, from the Thor series on"}
)

var handleTypes = map[ExternalMemoryHandleType]struct {
	name  string
	where platform
	// fields names those of ExternalMemoryDesc that can carry such a handle.
	fields []string
	// dedicated says that such memory is always a dedicated allocation.
	dedicated bool
}{
	HandleOpaqueFD:         {"opaque FD", onLinux, []string{"File"}, false},
	HandleOpaqueWin32:      {"opaque Win32", onWindows, []string{"Handle", "Name"}, false},
	HandleOpaqueWin32KMT:   {"opaque Win32 KMT", onWindows, []string{"Handle"}, false},
	HandleD3D12Heap:        {"D3D12 heap", onWindows, []string{"Handle", "Name"}, false},
	HandleD3D12Resource:    {"D3D12 resource", onWindows, []string{"Handle", "Name"}, true},
	HandleD3D11Resource:    {"D3D11 resource", onWindows, []string{"Handle", "Name"}, true},
	HandleD3D11ResourceKMT: {"D3D11 resource KMT", onWindows, []string{"Handle"}, true},
	HandleNvSciBuf:         {"NvSciBuf", onTegra, []string{"Handle"}, false},
	HandleDMABuf:           {"dma-buf", onThor, []string{"File"}, false},
}

// String returns the kind's usual name.
func (t ExternalMemoryHandleType) String() string {
	if info, ok := handleTypes[t]; ok {
		return info.name
	}
	return fmt.Sprintf("CUexternalMemoryHandleType %d", uint32(t))
}

// explain adds where the kind works to a driver's refusal of it.
func (t ExternalMemoryHandleType) explain(err error) error {
	if errors.Is(err, ErrNotSupported) {
		return fmt.Errorf("%w; %v handles work on %s", err, t, handleTypes[t].where.name)
	}
	return err
}

// checkHandle refuses a kind of handle that the platform lacks, and fields that do not suit the kind.
func (d ExternalMemoryDesc) checkHandle(goos, goarch string) error {
	info, known := handleTypes[d.Type]
	if !known {
		return errs.Invalid("cu: ExternalMemoryDesc.Type is %d, which is none of the Handle constants", uint32(d.Type))
	}
	if info.where.goos != goos || info.where.goarch != "" && info.where.goarch != goarch {
		err := errs.New(ErrNotSupported, "cu: CUDA cannot import this kind of memory on %s/%s", goos, goarch)
		return d.Type.explain(err)
	}
	var given []string
	if d.File != nil {
		given = append(given, "File")
	}
	if d.Handle != 0 {
		given = append(given, "Handle")
	}
	if d.Name != "" {
		given = append(given, "Name")
	}
	if len(given) != 1 || !slices.Contains(info.fields, given[0]) {
		return errs.Invalid("cu: for %v, ExternalMemoryDesc needs just its %s set, not %v",
			d.Type, strings.Join(info.fields, " or "), given)
	}
	if d.Type == HandleDMABuf && d.Dedicated {
		return errs.Invalid("cu: ExternalMemoryDesc.Dedicated is set, but a dma-buf never is")
	}
	if strings.ContainsRune(d.Name, 0) {
		return errs.Invalid("cu: ExternalMemoryDesc.Name has a NUL in it")
	}
	return nil
}

// raw builds the descriptor. fd stands for File. The union hides its pointer from Go, so pinner
// keeps the name alive.
func (d ExternalMemoryDesc) raw(fd int, pinner *runtime.Pinner) *cuapi.CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
	raw := &cuapi.CUDA_EXTERNAL_MEMORY_HANDLE_DESC{
		Type: uint32(d.Type), Size: uint64(d.Size),
		Flags: flag(d.Dedicated || handleTypes[d.Type].dedicated, cuapi.CUDA_EXTERNAL_MEMORY_DEDICATED),
	}
	// Handles are seldom addresses, so they are stored as integers.
	store := func(field *unsafe.Pointer, value uintptr) { *(*uintptr)(unsafe.Pointer(field)) = value }
	switch {
	case d.File != nil:
		*raw.Handle.Fd() = int32(fd)
	case d.Name != "":
		name := &append(utf16.Encode([]rune(d.Name)), 0)[0]
		pinner.Pin(name)
		store(&raw.Handle.Win32().Name, uintptr(unsafe.Pointer(name)))
	case d.Type == HandleNvSciBuf:
		store(raw.Handle.NvSciBufObject(), d.Handle)
	default:
		store(&raw.Handle.Win32().Handle, d.Handle)
	}
	return raw
}
