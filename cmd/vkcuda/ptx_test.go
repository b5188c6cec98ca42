package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

func TestNVRTCWritesPTXFiles(t *testing.T) {
	NeedNVRTC(t)
	headers := filepath.Dir(writeFile(t, "more.h", []byte("#define MORE 2")))
	source := "#include \"more.h\"\nextern \"C\" __global__ void a(char *p) { *p = N + MORE; }"
	t.Chdir(filepath.Dir(writeFile(t, "a.cu", []byte(source))))
	OK(t, os.WriteFile("b.cu", []byte("__global__ void b() {}"), 0o666))
	said := Must(vkcuda(t, "ptx -DN=40 *.cu -I"+headers))(t)
	first := string(Must(os.ReadFile("a.ptx"))(t))
	const warning = `b.cu: a kernel is called _Z1bv; declare it extern "C"`
	if !strings.Contains(first, ", 42;") || !strings.Contains(said, warning) {
		t.Errorf("it said %q, and wrote %s", said, first)
	}
	if ptx := Must(vkcuda(t, "ptx b.cu -arch compute_80 -o -"))(t); !strings.Contains(ptx, ".target sm_80") {
		t.Errorf("it printed %s", ptx)
	}
	Fails(t, Err(vkcuda(t, "ptx a.cu -I "+headers)), cu.ErrInvalid, "a.cu:2: error")
	Fails(t, Err(vkcuda(t, "ptx a.cu")), cu.ErrInvalid, "more.h", "-I")
	Fails(t, Err(vkcuda(t, "ptx b.cu -arch 90")), cu.ErrInvalid, "refuses", "architecture=90")
	Fails(t, Err(vkcuda(t, "ptx b.cu -o b.cu")), nil, "overwrite")
	Fails(t, Err(vkcuda(t, "ptx "+headers+"/more.h")), nil, "no __global__")
	Fails(t, Err(vkcuda(t, "ptx *.cuda")), os.ErrNotExist, "*.cuda")
	Fails(t, Err(vkcuda(t, "ptx *.cu -o c.ptx")), errUsage)
	if string(Must(os.ReadFile("a.ptx"))(t)) != first {
		t.Error("a failure changed the earlier PTX")
	}
}
