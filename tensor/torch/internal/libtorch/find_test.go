//go:build linux

package libtorch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// install makes some empty files in a folder of a new prefix.
func install(t *testing.T, folder string, names ...string) (prefix string) {
	prefix = t.TempDir()
	OK(t, os.MkdirAll(filepath.Join(prefix, folder), 0o700))
	for _, name := range names {
		OK(t, os.WriteFile(filepath.Join(prefix, folder, name), nil, 0o600))
	}
	return prefix
}

func TestTheFirstLibtorchWithCUDAIsFound(t *testing.T) {
	const inPython = "lib/python3.12/site-packages/torch/lib"
	expect := func(named string, want ...string) {
		t.Helper()
		if got := Must(find(named))(t); got != filepath.Join(append(want, mainFile)...) {
			t.Errorf("got %s, want the one in %v", got, want)
		}
	}
	onPath, conda := install(t, inPython, mainFile, cudaFile), install(t, "lib", mainFile, cudaFile)
	OK(t, os.Mkdir(onPath+"/bin", 0o700), os.WriteFile(onPath+"/bin/python3", nil, 0o700))
	t.Setenv("PATH", onPath+"/bin")
	t.Setenv("LD_LIBRARY_PATH", "")
	t.Setenv("CONDA_PREFIX", "")
	t.Setenv("VIRTUAL_ENV", install(t, inPython, mainFile))
	expect("", onPath, inPython)
	t.Setenv("CONDA_PREFIX", conda)
	expect("", conda, "lib")
	t.Setenv("LD_LIBRARY_PATH", filepath.Join(onPath, inPython))
	expect("", onPath, inPython)
	expect(conda, conda, "lib")
}

func TestTheVariableNamesTheOneFolderToTry(t *testing.T) {
	t.Setenv(variable, install(t, "."))
	Fails(t, Err(Load("")), errs.ErrNoDriver, "no libtorch.so in "+os.Getenv(variable))
	t.Setenv(variable, install(t, ".", mainFile, cudaFile))
	Fails(t, Err(Load("")), errs.ErrNoDriver, "cannot be loaded", os.Getenv(variable))
	Fails(t, Err(open("libc.so.6")), errs.ErrNoDriver, "lacks aoti_torch_", "2.10")
}
