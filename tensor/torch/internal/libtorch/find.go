package libtorch

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

const (
	variable = "VKCUDA_LIBTORCH"
	mainFile = "libtorch.so"
	cudaFile = "libtorch_cuda.so"
)

// find returns the path of a libtorch with CUDA, in the named folder or else in the usual places. It goes by the
// files alone, because a process that has loaded a libtorch without CUDA can load no other.
func find(named string) (string, error) {
	folders, where := []string{named, filepath.Join(named, "lib")}, named
	if named == "" {
		folders, where = usualFolders(), "the usual places"
	}
	var withoutCUDA string
	for _, folder := range folders {
		switch files := ffi.InFolder(folder, mainFile); {
		case len(files) == 0:
		case len(ffi.InFolder(folder, cudaFile)) > 0:
			return filepath.Abs(files[0])
		case withoutCUDA == "":
			withoutCUDA = folder
		}
	}
	const advice = "install PyTorch with CUDA, and name its folder torch/lib in Options.Libtorch or $" + variable
	if withoutCUDA != "" {
		return "", errs.New(errs.ErrNoDriver, "the libtorch in %s was built without CUDA; %s", withoutCUDA, advice)
	}
	return "", errs.New(errs.ErrNoDriver, "there is no %s in %s; %s", mainFile, where, advice)
}

// usualFolders lists where libtorch may be, beginning with the places that the user has chosen.
func usualFolders() (folders []string) {
	for _, folder := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if filepath.IsAbs(folder) {
			folders = append(folders, folder)
		}
	}
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")}
	if python, err := exec.LookPath("python3"); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	if home, err := os.UserHomeDir(); err == nil {
		prefixes = append(prefixes, filepath.Join(home, ".local"))
	}
	for _, prefix := range append(prefixes, "/usr/local", "/usr", "/usr/local/libtorch", "/opt/libtorch") {
		if !filepath.IsAbs(prefix) {
			continue
		}
		for _, pattern := range []string{"lib/python3*/*-packages/torch/lib", "lib", "lib/*-linux-gnu"} {
			// A prefix that spoils the pattern has no matches.
			matches, _ := filepath.Glob(filepath.Join(prefix, pattern))
			folders = append(folders, matches...)
		}
	}
	return folders
}
