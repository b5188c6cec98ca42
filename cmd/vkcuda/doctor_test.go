package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/internal/binding/cuapi"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/vkapi"
	"github.com/vkcuda/vkcuda/internal/gpu/diagnose"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/internal/testkit/standin"
	"github.com/vkcuda/vkcuda/interop"
)

func doctor(t *testing.T) (r report) {
	t.Helper()
	text, err := vkcuda(t, "doctor -json")
	if OK(t, json.Unmarshal([]byte(text), &r)); r.Works != (err == nil) || r.Works != (r.Problem == nil) {
		t.Fatalf("the error is %v, after %s", err, text)
	}
	return r
}

func working(r report) (names []string) {
	for _, f := range r.CUDA[0].Features {
		if f.Works {
			names = append(names, f.Name)
		}
	}
	return names
}

// D4
func TestDoctorTriesEachFeature(t *testing.T) {
	spy := Spy(t)
	all := working(doctor(t))
	for _, name := range []string{"sharing", "timelines", "queue route", "compression", "H.264, 8-bit"} {
		if !slices.Contains(all, name) {
			t.Errorf("%s is not in %q", name, all)
		}
	}
	spy.Hide("cuMemCreate")
	if fewer := working(doctor(t)); !slices.Equal(fewer, slices.DeleteFunc(all, func(name string) bool { return name == "compression" })) {
		t.Errorf("without one symbol, what works is %q", fewer)
	}
	if text := Must(vkcuda(t, "doctor"))(t); !regexp.MustCompile(`(?s)CUDA \d+\.\d.* paired.*compression +no: .*cuMemCreate.*fix: .*Sharing works`).MatchString(text) {
		t.Errorf("it said\n%s", text)
	}
	spy.Override("cuLaunchKernel", func(intercept.Args, intercept.Func) uintptr { return 0 })
	if r := doctor(t); r.Works || !strings.Contains(r.Problem.Cause, "is wrong") {
		t.Errorf("with kernels that do nothing: %+v", r.Problem)
	}
}

// expectFinding checks the doctor and Open's error.
func expectFinding(t *testing.T, cause, fix string) {
	t.Helper()
	p := doctor(t).Problem
	if p == nil || !strings.Contains(p.Cause, cause) || !strings.Contains(p.Fix, fix) {
		t.Fatalf("want %q and %q, got %+v", cause, fix, p)
	}
	Fails(t, Err(interop.Open(interop.Options{})), nil, p.Cause, p.Fix)
	if text, err := vkcuda(t, "doctor"); !errors.Is(err, errReported) || !strings.Contains(text, "cause: "+p.Cause) {
		t.Errorf("the error is %v, after\n%s", err, text)
	}
}

// D3
func TestDoctorTellsContainersApart(t *testing.T) {
	defer func(load func(string) error, folders []string) { diagnose.Load, diagnose.SystemFolders = load, folders }(diagnose.Load, diagnose.SystemFolders)
	root := t.TempDir()
	manifest := filepath.Join(root, "vulkan/icd.d/nvidia_icd.json")
	OK(t, os.MkdirAll(filepath.Dir(manifest), 0o777), os.WriteFile(manifest, []byte(`{"ICD": {"library_path": "libGLX_nvidia.so.0"}}`), 0o666))
	for _, c := range []struct{ fails, missing, folder, list, cause, fix string }{
		{"libvulkan.so.1", "libvulkan.so.1", root, "", "loader", "libvulkan1"},
		{"libGLX_nvidia.so.0", "libGLX_nvidia.so.0", root, "", "libGLX_nvidia.so.0, is missing", "NVIDIA_DRIVER_CAPABILITIES"},
		{"libGLX_nvidia.so.0", "libXext.so.6", root, "", "libXext", "libxext6"},
		{"libGLX_nvidia.so.0", "libnvidia-glcore.so.1", root, "", "libnvidia-glcore", "install"},
		{"libEGL.so.1", "libEGL.so.1", root, "", "libEGL", "libegl1"},
		{"", "", "", "", "no driver manifest", "/etc/vulkan/icd.d"},
		{"", "", root, "/nowhere.json", "VK_DRIVER_FILES leaves out", "unset"},
		{"", "", "", manifest, "not in use", "VK_LOADER_DEBUG"},
	} {
		t.Run(c.cause, func(t *testing.T) {
			Spy(t).Override("vkCreateInstance", func(intercept.Args, intercept.Func) uintptr {
				return intercept.Code(vkapi.VK_ERROR_INCOMPATIBLE_DRIVER)
			})
			for _, variable := range strings.Fields("VK_ICD_FILENAMES VK_ADD_DRIVER_FILES XDG_CONFIG_HOME XDG_DATA_HOME") {
				t.Setenv(variable, "")
			}
			t.Setenv("HOME", t.TempDir())
			t.Setenv("XDG_CONFIG_DIRS", t.TempDir())
			t.Setenv("XDG_DATA_DIRS", t.TempDir())
			t.Setenv("VK_DRIVER_FILES", c.list)
			diagnose.SystemFolders, diagnose.Load = []string{c.folder}, func(file string) error {
				if file == c.fails {
					return errors.New(c.missing + ": cannot open shared object file")
				}
				return nil
			}
			expectFinding(t, c.cause, c.fix)
		})
	}
}

// D2, D4
func TestDoctorWithoutAPair(t *testing.T) {
	spy := standin.Install(t, standin.Config{Vulkan: []standin.GPU{standin.NVIDIA("H100", 1)}, CUDA: []standin.GPU{standin.NVIDIA("H100 MIG 1g.10gb", 2)}})
	if r := doctor(t); len(r.CUDA) != 1 || len(r.Vulkan) != 1 || r.CUDA[0].Paired || r.Vulkan[0].Driver == "" {
		t.Errorf("got %+v", r)
	}
	expectFinding(t, "MIG instance", "MIG off")
	spy.Override("cuInit", func(intercept.Args, intercept.Func) uintptr { return cuapi.CUDA_ERROR_STUB_LIBRARY })
	expectFinding(t, "stub", "LD_LIBRARY_PATH")
	defer cuapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libcuda-absent.so.1") })()
	expectFinding(t, "no NVIDIA driver", "--gpus all")
	if text, err := vkcuda(t, "selftest"); !errors.Is(err, errReported) || !strings.HasSuffix(text, "\n0 passed, 1 failed, 0 skipped\n") {
		t.Errorf("selftest gave %v, after\n%s", err, text)
	}
}

// On a GPU the command itself is the test, and is not repeated here.
func TestSelftest(t *testing.T) {
	spy, lastLine := Spy(t), regexp.MustCompile(`\n(\d+) passed, (\d+) failed, \d+ skipped\n$`)
	if !Real() {
		if text, err := vkcuda(t, "selftest"); err != nil || !lastLine.MatchString(text) || len(lastLine.FindStringSubmatch(text)[1]) < 4 {
			t.Errorf("selftest gave %v, after\n%s", err, text)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	launches := 0
	spy.Override("cuLaunchKernel", func(intercept.Args, intercept.Func) uintptr {
		if launches++; launches > 10 {
			cancel()
		}
		return 0
	})
	var text strings.Builder
	if err := run(ctx, []string{"selftest"}, &text, &text); err == nil || !strings.Contains(text.String(), "FAILED 1D R8_UNORM, kernel in a stream: level or plane 0: byte") {
		t.Errorf("with kernels that do nothing, selftest gave %v, after\n%s", err, &text)
	}
}
