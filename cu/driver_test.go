package cu_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
)

// A machine without NVIDIA's driver must get an error that says so, and no panic.
func TestNoDriver(t *testing.T) {
	defer cuapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libcuda-absent.so.1") })()
	Fails(t, Err(cu.Devices()), cu.ErrNoDriver, "NVIDIA driver", "libcuda-absent.so.1")
	Fails(t, Err(cu.Device{}.Open()), cu.ErrInvalid)
}

// The toolkit's stub libcuda loads like the driver and then fails every call. The error must say how it got there.
func TestStubDriver(t *testing.T) {
	Spy(t).Override("cuInit", func(intercept.Args, intercept.Func) uintptr { return cuapi.CUDA_ERROR_STUB_LIBRARY })
	err := Err(cu.Devices())
	Fails(t, err, cu.ErrNoDriver, "cuInit", "CUDA_ERROR_STUB_LIBRARY", "library path")
	if code, _ := errors.AsType[cu.Result](err); code != 34 {
		t.Errorf("the code is %d", code)
	}
}

// Without descriptors, cuInit says that there is no GPU, and other calls say that there is no memory.
func TestALackOfDescriptorsIsNamed(t *testing.T) {
	spy := Spy(t)
	c, _ := open(t)
	spy.Override("cuInit", func(intercept.Args, intercept.Func) uintptr { return cuapi.CUDA_ERROR_NO_DEVICE })
	spy.Override("cuMemAlloc", func(intercept.Args, intercept.Func) uintptr { return cuapi.CUDA_ERROR_OUT_OF_MEMORY })
	if devices := Must(cu.Devices())(t); len(devices) != 0 {
		t.Errorf("with descriptors to spare and no GPU, CUDA lists %v", devices)
	}
	intercept.ExhaustFiles(t, 3)
	words := []string{"file descriptors", fmt.Sprint("limit of ", intercept.FileLimit)}
	Fails(t, Err(cu.Devices()), cu.ErrNoDriver, words...)
	Fails(t, Err(c.NewMemory(1)), cu.ErrOutOfMemory, words...)
}

// An older driver calls a format that it does not know an invalid value, which blames the caller.
func TestAFormatThatIsNewerThanTheDriverIsNotSupported(t *testing.T) {
	Spy(t).Override("cuDriverGetVersion", func(a intercept.Args, _ intercept.Func) uintptr {
		*intercept.Ptr[int32](a[0]) = 11040
		return 0
	})
	c, _ := open(t)
	for format, version := range map[cu.Format]string{cu.FormatUnorm1010102: "12.7", cu.FormatBC1: "11.5"} {
		desc := cu.ArrayDesc{Width: 4, Height: 4, Format: format}
		Fails(t, Err(c.NewArray(desc)), cu.ErrNotSupported, format.String(), version, "11.4")
		Fails(t, Err(c.NewMipmappedArray(desc, 2)), cu.ErrNotSupported, format.String(), version)
	}
	view := cu.MemoryView{Format: cu.FormatUnorm1010102, Width: 4}
	Fails(t, Err(Must(c.NewMemory(16))(t).NewTexture(cu.TextureDesc{}, view)), cu.ErrNotSupported, "12.7")
}

// An older driver lacks some functions. Only the features that need those may fail.
func TestMissingSymbolTurnsOffOneFeature(t *testing.T) {
	Spy(t).Hide("cuMipmappedArrayCreate")
	c, _ := open(t)
	desc := cu.ArrayDesc{Width: 4, Height: 4, Format: cu.FormatUint8, Channels: 1}
	Fails(t, Err(c.NewMipmappedArray(desc, 2)), cu.ErrNotSupported, "cuMipmappedArrayCreate")
	Must(c.NewArray(desc))(t)
}

// The driver closes the descriptor of a failed import for some causes and not for others. Neither may leak a
// descriptor, or close one that another goroutine has just opened or duplicated.
func TestFailedImportsLeaveOtherFilesAlone(t *testing.T) {
	Use(t)
	c, _ := open(t)
	path := filepath.Join(t.TempDir(), "plain")
	OK(t, os.WriteFile(path, []byte("x"), 0o600))
	plain := Must(os.Open(path))(t)
	defer plain.Close()
	// A plain file is refused before the driver sees it, and a memfd is not.
	memfd := os.NewFile(uintptr(Must(unix.MemfdCreate("junk", unix.MFD_CLOEXEC))(t)), "junk")
	defer memfd.Close()
	useFiles := func() error {
		duplicate, err := unix.Dup(int(memfd.Fd()))
		if err != nil {
			return err
		}
		_, err = os.ReadFile(path)
		return errors.Join(err, unix.Close(duplicate))
	}
	before := OpenFiles(t)

	var (
		stop  atomic.Bool
		group sync.WaitGroup
	)
	for range 4 {
		group.Go(func() {
			for !stop.Load() {
				if err := useFiles(); err != nil {
					t.Errorf("another goroutine's file was disturbed: %v", err)
					return
				}
			}
		})
	}
	importMemory := func(file *os.File) error {
		return Err(c.ImportMemory(cu.ExternalMemoryDesc{File: file, Size: 4096}))
	}
	importSemaphore := func(file *os.File) error { return Err(c.ImportSemaphore(cu.ExternalSemaphoreDesc{File: file})) }
	for range Sweep(1000, 100) {
		Fails(t, importMemory(plain), cu.ErrInvalid, "ordinary file", "exported from this GPU")
		Fails(t, importSemaphore(plain), cu.ErrInvalid, "ordinary file")
		Fails(t, importMemory(memfd), nil, "cuImportExternalMemory", "exported from this GPU")
		Fails(t, importSemaphore(memfd), nil, "cuImportExternalSemaphore")
	}
	stop.Store(true)
	group.Wait()
	if after := OpenFiles(t); after != before {
		t.Errorf("%d files are open, were %d", after, before)
	}
	OK(t, Err(plain.Stat()), plain.Close())
	Fails(t, importSemaphore(plain), os.ErrClosed)
	Fails(t, importSemaphore(nil), cu.ErrInvalid)
}
