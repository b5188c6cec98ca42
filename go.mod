module github.com/vkcuda/vkcuda

go 1.26.0

require (
	github.com/at-wat/ebml-go v0.19.4
	github.com/bluenviron/mediacommon/v2 v2.9.3
	github.com/ebitengine/purego v0.11.3
	github.com/go-gl/glfw/v3.3/glfw v0.0.0-20260823155953-d41da22a9587
	github.com/vulkan-go/vulkan v0.0.0-20221209234627-c0a353ae26c8
	golang.org/x/sys v0.51.0
)

// Some module proxies do not serve vulkan-go, so this checkout builds on a small binding of our own.
// Modules that import vkcuda ignore this line, and get the real vulkan-go. See docs/contributing.md.
replace github.com/vulkan-go/vulkan => ./substitute/vulkan
