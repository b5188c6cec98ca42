// Package nvrtcapi is the raw binding of NVIDIA's run-time compiler, under its C names.
package nvrtcapi

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

//go:generate go run ../../generate/bindgen

// Library is NVRTC, which is part of the toolkit and not of the driver.
var Library = ffi.Library{Find: candidates, Prepare: loadBuiltins}

// versionedNames are NVRTC's file names, newest first. The name without a version may be the toolkit's stub, so it
// is tried only after these.
var versionedNames = []string{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"}

const unversionedName = "libnvrtc.so"

// candidates lists the files to try. The place counts for more than the version: a user who names a toolkit gets
// its NVRTC although the system has a newer one, whose PTX their driver may refuse.
func candidates() []string {
	if file := os.Getenv("VKCUDA_NVRTC"); file != "" {
		return []string{file}
	}
	files := inToolkits(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"))
	for _, folder := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if filepath.IsAbs(folder) {
			files = append(files, inFolder(folder, versionedNames...)...)
		}
	}
	files = append(files, inToolkits(os.Getenv("CONDA_PREFIX"))...)
	// The dynamic loader looks for a bare name in the system's folders.
	files = append(files, versionedNames...)
	files = append(files, unversionedName)
	return append(files, inToolkits("/usr/local/cuda", "/opt/cuda")...)
}

// inToolkits lists the copies of NVRTC under some installations' roots. It skips a root that is "".
func inToolkits(roots ...string) (files []string) {
	for _, root := range roots {
		if root == "" {
			continue
		}
		for _, folder := range []string{filepath.Join(root, "lib64"), filepath.Join(root, "lib")} {
			files = append(files, inFolder(folder, versionedNames...)...)
			files = append(files, inFolder(folder, unversionedName)...)
		}
	}
	return files
}

// inFolder returns the paths of those names that exist in the folder.
func inFolder(folder string, names ...string) (files []string) {
	for _, name := range names {
		file := filepath.Join(folder, name)
		if _, err := os.Stat(file); err == nil {
			files = append(files, file)
		}
	}
	return files
}

// loadBuiltins loads the libnvrtc-builtins that lies beside an NVRTC which was loaded by its path. NVRTC asks for
// that library by its bare name when it first compiles, and some builds have no RPATH by which to find it. The
// dynamic loader answers such a request with a library of that name that is loaded already.
//
// A failure is left for NVRTC to report, since it may yet find the library elsewhere.
func loadBuiltins(file string, resolve ffi.Resolver) {
	if filepath.Base(file) == file {
		return
	}
	var major, minor int32
	status := LoadCompiler(resolve).NvrtcVersion(&major, &minor)
	if status.Code != NVRTC_SUCCESS {
		return
	}
	name := fmt.Sprintf("libnvrtc-builtins.so.%d.%d", major, minor)
	builtins := inFolder(filepath.Dir(file), name)
	if target, err := filepath.EvalSymlinks(file); err == nil {
		builtins = append(builtins, inFolder(filepath.Dir(target), name)...)
	}
	if len(builtins) == 0 {
		return
	}
	// A path with no folder in it would be taken for a bare name.
	if path, err := filepath.Abs(builtins[0]); err == nil {
		_, _ = ffi.Open(path)
	}
}
