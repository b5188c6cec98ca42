package vk

import "github.com/ebitengine/purego"

// keepNVIDIALoaded takes a reference to NVIDIA's Vulkan driver, under either of its names, if the
// loader has loaded it.
func keepNVIDIALoaded() {
	const onlyIfLoaded = 0x4 // RTLD_NOLOAD
	for _, name := range []string{"libGLX_nvidia.so.0", "libEGL_nvidia.so.0"} {
		_, _ = purego.Dlopen(name, purego.RTLD_LAZY|onlyIfLoaded)
	}
}
