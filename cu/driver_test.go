package cu_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
)

// Case D4.
func TestNoDriver(t *testing.T) {
	defer cuapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libcuda-absent.so.1") })()
	Fails(t, Err(cu.Devices()), cu.ErrNoDriver, "NVIDIA driver", "libcuda-absent.so.1")
	Fails(t, Err(cu.Device{}.Open()), cu.ErrInvalid)
}

// Case D4.
func TestStubDriver(t *testing.T) {
	Spy(t).Override("cuInit", func(intercept.Args, intercept.Func) uintptr { return cuapi.CUDA_ERROR_STUB_LIBRARY })
	err := Err(cu.Devices())
	Fails(t, err, cu.ErrNoDriver, "cuInit", "CUDA_ERROR_STUB_LIBRARY", "library path")
	if code, _ := errors.AsType[cu.Result](err); code != 34 {
		t.Errorf("the code is %d", code)
	}
}

// Case D4.
func TestMissingSymbolTurnsOffOneFeature(t *testing.T) {
	Spy(t).Hide("cuMipmappedArrayCreate")
	c, _ := open(t)
	desc := cu.ArrayDesc{Width: 4, Height: 4, Format: cu.FormatUint8, Channels: 1}
	Fails(t, Err(c.NewMipmappedArray(desc, 2)), cu.ErrNotSupported, "cuMipmappedArrayCreate")
	Must(c.NewArray(desc))(t)
}

// Case L2.
func TestFailedImportsLeaveOtherFilesAlone(t *testing.T) {
	Use(t)
	c, _ := open(t)
	path := filepath.Join(t.TempDir(), "plain")
	OK(t, os.WriteFile(path, []byte("x"), 0o600))
	plain := Must(os.Open(path))(t)
	defer plain.Close()
	before := OpenFiles(t)

	var (
		stop  atomic.Bool
		group sync.WaitGroup
	)
	for range 4 {
		group.Go(func() {
			for !stop.Load() {
				if _, err := os.ReadFile(path); err != nil {
					t.Errorf("another goroutine's file was disturbed: %v", err)
					return
				}
			}
		})
	}
	for range 1000 {
		Fails(t, Err(c.ImportMemory(cu.ExternalMemoryDesc{File: plain, Size: 4096})), nil, "cuImportExternalMemory", "exported from this GPU")
		Fails(t, Err(c.ImportSemaphore(cu.ExternalSemaphoreDesc{File: plain})), nil, "cuImportExternalSemaphore")
	}
	stop.Store(true)
	group.Wait()
	if after := OpenFiles(t); after != before {
		t.Errorf("%d files are open, were %d", after, before)
	}
	OK(t, Err(plain.Stat()), plain.Close())
	Fails(t, Err(c.ImportSemaphore(cu.ExternalSemaphoreDesc{File: plain})), os.ErrClosed)
	Fails(t, Err(c.ImportSemaphore(cu.ExternalSemaphoreDesc{File: nil})), cu.ErrInvalid)
}
