//go:build linux

// Package testmodels exports the PyTorch models that tests run on a real GPU. Each call skips the test if there is no
// GPU, and points $VKCUDA_LIBTORCH at the libtorch of the python3 on PATH.
//
// An export is slow. If $VKCUDA_TEST_MODELS names a folder, the packages are kept there and used again.
// Empty it after a change of model, PyTorch or GPU.
package testmodels

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// Shapes returns the package of examples/08-cameras/shapes.py. It takes float16[N 3 640 640], for N from 1 to 16.
func Shapes(tb testing.TB) string {
	tb.Helper()
	return exported(tb, "shapes", "tensor/torch/export.py", "examples/08-cameras/shapes.py:Shapes",
		"--input=float16:Nx3x640x640", "--max-batch=16")
}

// Upscaler returns the package of tensor/torch/testdata/upscaler.py, which has real weights. It takes
// float32[1 3 128 128].
func Upscaler(tb testing.TB) string {
	tb.Helper()
	if os.Getenv("VKCUDA_TEST_ESRGAN") == "" {
		tb.Skip("needs VKCUDA_TEST_ESRGAN; see docs/models.md")
	}
	return exported(tb, "upscaler", "tensor/torch/export.py", "tensor/torch/testdata/upscaler.py:Upscaler",
		"--input=float32:1x3x128x128")
}

// Plain returns a package that tensor/torch/testdata/plain.py makes without export.py.
func Plain(tb testing.TB, name string) string {
	tb.Helper()
	return exported(tb, name, "tensor/torch/testdata/plain.py", name)
}

// exported returns the path of a package. If there is none yet, Python makes it, given args and then a path.
func exported(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	Need(tb)
	if os.Getenv("VKCUDA_LIBTORCH") == "" {
		// Importing torch would take seconds.
		const locate = "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0], end='')"
		// The setting outlasts the test, as the loaded library does, and tb.Setenv would forbid parallel tests.
		OK(tb, os.Setenv("VKCUDA_LIBTORCH", string(Python(tb, nil, "-c", locate)))) //nolint:usetesting
	}
	folder := os.Getenv("VKCUDA_TEST_MODELS")
	if folder == "" {
		folder = tb.TempDir()
	}
	path := Must(filepath.Abs(filepath.Join(folder, name+".pt2")))(tb)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	// The tests of another package may look for the file at the same time, so it appears whole.
	OK(tb, os.MkdirAll(folder, 0o777))
	unfinished := Must(os.CreateTemp(filepath.Dir(path), "unfinished-*.pt2"))(tb)
	defer func() { _ = os.Remove(unfinished.Name()) }()
	OK(tb, unfinished.Close())
	Python(tb, nil, append(args, unfinished.Name())...)
	OK(tb, os.Rename(unfinished.Name(), path))
	return path
}

// Command prepares to run python3 in the repository's root.
func Command(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	python := exec.CommandContext(tb.Context(), "python3", append([]string{"-B"}, args...)...)
	// PyTorch would spend a minute or more on compiling probes of the CPU's vector units, which no test model uses.
	python.Env = append(os.Environ(), "TORCHINDUCTOR_VEC_ISA_OK=0")
	for python.Dir = Must(os.Getwd())(tb); python.Dir != "/"; python.Dir = filepath.Dir(python.Dir) {
		if _, err := os.Stat(filepath.Join(python.Dir, "go.mod")); err == nil {
			return python
		}
	}
	tb.Fatal("the test does not run within the repository")
	return nil
}

// Python runs python3 in the repository's root, and returns its standard output.
func Python(tb testing.TB, input []byte, args ...string) []byte {
	tb.Helper()
	var messages bytes.Buffer
	python := Command(tb, args...)
	python.Stdin, python.Stderr = bytes.NewReader(input), &messages
	output, err := python.Output()
	if err != nil {
		tb.Fatalf("%v, which needs PyTorch with CUDA: %v\n%s", python, err, &messages)
	}
	return output
}
