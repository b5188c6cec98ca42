package cu_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/nvrtcapi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

const fillSource = "#include \"value.cuh\"\nextern \"C\" __global__ void fill(char *out) {\n  int unused;\n  *out = VALUE + MORE;\n}\n"

func TestNVRTCCompiles(t *testing.T) {
	NeedNVRTC(t)
	folder := filepath.Join(t.TempDir(), "my kernels (2)")
	OK(t, os.Mkdir(folder, 0o777), os.WriteFile(filepath.Join(folder, "value.cuh"), []byte("#define VALUE 40\n"), 0o666))
	src := cu.Source{Name: filepath.Join(folder, "fill.cu"), Code: []byte(fillSource), Options: []string{"-DMORE=2"}}
	plain := Must(cu.Compile(src))(t)
	if !strings.Contains(string(plain.PTX), ", 42;") || !strings.Contains(plain.Warnings, src.Name+":3: warning") || plain.Version < 11020 {
		t.Errorf("got %s, %q, %d", plain.PTX, plain.Warnings, plain.Version)
	}
	for _, ending := range []string{"\r\n", "\r"} {
		src.Code = []byte("\ufeff" + strings.ReplaceAll(fillSource, "\n", " // caf\xe9"+ending))
		if ptx := Must(cu.Compile(src))(t).PTX; string(ptx) != string(plain.PTX) {
			t.Errorf("lines that end in %q gave %s", ending, ptx)
		}
	}
	src.Options = []string{"-DMORE=2", "-arch=compute_80"}
	if ptx := Must(cu.Compile(src))(t).PTX; !strings.Contains(string(ptx), ".target sm_80") {
		t.Errorf("got %s", ptx)
	}
	src.Options = nil
	Fails(t, Err(cu.Compile(src)), cu.ErrInvalid, "\n"+src.Name+":4: error", "MORE")
	src.Options = []string{"--quickly"}
	Fails(t, Err(cu.Compile(src)), cu.ErrInvalid, "--quickly")
}

func TestWhatCannotBeCompiled(t *testing.T) {
	Fails(t, Err(cu.Compile(cu.Source{Name: "a.cu", Code: []byte("\xff\xfei\x00n\x00")})), cu.ErrInvalid, "a.cu", "UTF-8")
	Fails(t, Err(cu.Compile(cu.Source{Code: make([]byte, 16<<20+1)})), cu.ErrInvalid, "16 MiB")
	defer nvrtcapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libnvrtc-absent.so") })()
	Fails(t, Err(cu.Compile(cu.Source{})), cu.ErrNotSupported, "VKCUDA_NVRTC")
}
