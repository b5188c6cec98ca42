package diagnose

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

// Load tries to load a shared library. Tests replace it.
var Load = func(file string) error {
	_, err := ffi.Open(file)
	return err
}

// SystemFolders are where the loader looks for manifests whatever the environment says. Tests replace it.
var SystemFolders = []string{"/etc", "/usr/local/etc"}

const driverLibrary = "libGLX_nvidia.so.0"

// NoNVIDIAInVulkan explains why Vulkan has no NVIDIA device though CUDA has, by following the chain
// from the loader to the driver.
func NoNVIDIAInVulkan() Finding {
	if shortage, short := fd.Shortage(); short { // Every step below would fail for that reason.
		return shortage
	}
	if err := Load("libvulkan.so.1"); err != nil {
		return finding("the Vulkan loader, libvulkan.so.1, is missing", "install it (libvulkan1 on Debian and Ubuntu)")
	}
	if err := Load(driverLibrary); err != nil {
		return driverDoesNotLoad(err)
	}
	variable, paths := manifestPaths()
	if !slices.ContainsFunc(paths, hasManifest) {
		if variable != "" {
			return finding(variable+" leaves out NVIDIA's driver manifest", "unset it, or add nvidia_icd.json to it")
		}
		return finding("the Vulkan loader finds no driver manifest for NVIDIA",
			"put the driver's nvidia_icd.json into /etc/vulkan/icd.d, or set VK_DRIVER_FILES to it")
	}
	if err := Load("libEGL.so.1"); err != nil {
		return finding("NVIDIA's Vulkan driver needs libEGL.so.1 when it has no display",
			"install it (libegl1 on Debian and Ubuntu)")
	}
	return finding("NVIDIA's Vulkan driver is installed, but is not in use",
		"pick its device; if it has none, VK_LOADER_DEBUG=error,warn says why, "+
			"and a container needs graphics in NVIDIA_DRIVER_CAPABILITIES")
}

// driverDoesNotLoad explains the dynamic loader's error for NVIDIA's Vulkan driver.
func driverDoesNotLoad(err error) Finding {
	reason := err.Error()
	switch {
	case strings.Contains(reason, "libXext"), strings.Contains(reason, "libX11"):
		return finding("NVIDIA's Vulkan driver needs libXext.so.6 and libX11.so.6, even with no display",
			"install them (libxext6 on Debian and Ubuntu)")
	case strings.Contains(reason, driverLibrary+": cannot open"):
		return finding("NVIDIA's Vulkan driver, "+driverLibrary+", is missing",
			"in a container, add graphics to NVIDIA_DRIVER_CAPABILITIES; "+
				"elsewhere, install the driver's graphics libraries")
	}
	return finding("NVIDIA's Vulkan driver does not load: "+reason, "install what it lacks, or the driver anew")
}

// manifestPaths returns the files and folders that the loader reads, and the variable that overrides
// the usual ones, if one does.
func manifestPaths() (variable string, paths []string) {
	for _, variable := range []string{"VK_DRIVER_FILES", "VK_ICD_FILENAMES"} {
		if list := os.Getenv(variable); list != "" {
			return variable, filepath.SplitList(list)
		}
	}
	roots := slices.Clone(SystemFolders)
	home := os.Getenv("HOME")
	for variable, usual := range map[string]string{
		"XDG_CONFIG_HOME": home + "/.config",
		"XDG_CONFIG_DIRS": "/etc/xdg",
		"XDG_DATA_HOME":   home + "/.local/share",
		"XDG_DATA_DIRS":   "/usr/local/share:/usr/share",
	} {
		roots = append(roots, filepath.SplitList(cmp.Or(os.Getenv(variable), usual))...)
	}
	for _, root := range roots {
		paths = append(paths, filepath.Join(root, "vulkan", "icd.d"))
	}
	return "", append(paths, filepath.SplitList(os.Getenv("VK_ADD_DRIVER_FILES"))...)
}

// hasManifest reports whether path is NVIDIA's manifest, or a folder that holds it.
func hasManifest(path string) bool {
	files, _ := filepath.Glob(filepath.Join(path, "*.json"))
	return slices.ContainsFunc(append(files, path), func(file string) bool {
		text, _ := os.ReadFile(file)
		return bytes.Contains(text, []byte("_nvidia.so"))
	})
}
