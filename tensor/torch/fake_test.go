//go:build linux

package torch_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// fakeFolder holds the libraries that are built from testdata/fake.c.
var fakeFolder string

func TestMain(m *testing.M) {
	var err error
	if fakeFolder, err = os.MkdirTemp("", "fake-libtorch-"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(fakeFolder) }()
	m.Run()
}

var buildFakes = sync.OnceValue(func() error {
	library := filepath.Join(fakeFolder, "libtorch.so")
	for _, args := range [][]string{
		{"-o", library, "-Wl,-soname,libtorch.so"},
		{"-o", filepath.Join(fakeFolder, "model.so"), "-DMODEL", library},
	} {
		gcc := exec.Command("gcc", append([]string{"-shared", "-fPIC", "-Wall", "testdata/fake.c"}, args...)...)
		if output, err := gcc.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
	}
	return os.WriteFile(filepath.Join(fakeFolder, "libtorch_cuda.so"), nil, 0o600)
})

// newFakeRig is for tests on the fake libtorch. They fail if they leave a file or any of its objects behind.
func newFakeRig(t *testing.T) rig {
	t.Helper()
	if Real() {
		t.Skip("a process can have only one libtorch, and on a GPU that is the real one")
	}
	OK(t, buildFakes())
	t.Setenv("VKCUDA_LIBTORCH", fakeFolder)
	watchTemporaryFiles(t)
	t.Cleanup(func() {
		if alive := fakeVariable(t, "fake_alive"); alive != 0 {
			t.Errorf("%d of libtorch's objects are left", int(alive))
		}
	})
	return newRig(t, mixedSize)
}

func fakeVariable(t *testing.T, name string) uintptr {
	resolve := Must(ffi.Open(filepath.Join(fakeFolder, "libtorch.so")))(t)
	return *(*uintptr)(ffi.Pointer(resolve(name)))
}

// files has the contents of a zip file's entries, by name.
type files map[string]string

const (
	modelFolder  = "m/data/aotinductor/model/"
	libraryName  = modelFolder + "a.wrapper.so"
	sourceName   = modelFolder + "a.wrapper.cpp"
	metadataName = modelFolder + "a.wrapper_metadata.json"
)

// fakePackage has the fake model's library, and part of the source that PyTorch made for one of plain.py's models.
func (r rig) fakePackage(model string) files {
	gpu := r.dev.CUDA().Device()
	metadata := Must(json.Marshal(map[string]string{
		"AOTI_DEVICE_KEY": "cuda", "AOTI_COMPUTE_CAPABILITY": fmt.Sprint(10*gpu.ComputeMajor + gpu.ComputeMinor),
		"AOTI_PLATFORM": "linux",
		"AOTI_MACHINE":  map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH],
	}))(r.tb)
	return files{
		"m/archive_format": "pt2", modelFolder + "kernel.cubin": "a kernel", metadataName: string(metadata),
		libraryName: string(Must(os.ReadFile(filepath.Join(fakeFolder, "model.so")))(r.tb)),
		sourceName:  string(Must(os.ReadFile("testdata/sources/" + model + ".txt"))(r.tb)),
	}
}

func (f files) with(name, contents string) files {
	f[name] = contents
	return f
}

func (f files) without(name string) files {
	delete(f, name)
	return f
}

func (f files) replacing(name, old, replacement string) files {
	return f.with(name, strings.ReplaceAll(f[name], old, replacement))
}

func (f files) zipped(tb testing.TB, method uint16) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, contents := range f {
		entry := Must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: method}))(tb)
		Must(entry.Write([]byte(contents)))(tb)
	}
	OK(tb, archive.Close())
	return packed.Bytes()
}

func (f files) saved(tb testing.TB) string { return save(tb, f.zipped(tb, zip.Store)) }

func save(tb testing.TB, contents []byte) string {
	path := filepath.Join(tb.TempDir(), "model.pt2")
	OK(tb, os.WriteFile(path, contents, 0o600))
	return path
}
