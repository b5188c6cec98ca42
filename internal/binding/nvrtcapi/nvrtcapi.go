// Package nvrtcapi is the raw binding of NVIDIA's run-time compiler, under its C names.
package nvrtcapi

import (
	"os"
	"path/filepath"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

//go:generate go run ../../generate/bindgen

// Library is NVRTC, which is part of the toolkit and not of the driver.
var Library = ffi.Library{Find: candidates}

func candidates() (files []string) {
	if file := os.Getenv("VKCUDA_NVRTC"); file != "" {
		return []string{file}
	}
	names := []string{"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"}
	files = append(files, names...)
	for _, root := range []string{os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH"), os.Getenv("CONDA_PREFIX"), "/usr/local/cuda", "/opt/cuda"} {
		for _, name := range names {
			if root != "" {
				files = append(files, filepath.Join(root, "lib64", name), filepath.Join(root, "lib", name))
			}
		}
	}
	return files
}
