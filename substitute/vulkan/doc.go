// Package vulkan is a small Vulkan binding that takes the place of github.com/vulkan-go/vulkan when
// vkcuda's own checkout is built. It is not vulkan-go, and has none of its code. It exists because
// some Go module proxies do not serve vulkan-go, and the demo, the examples and package vulkango must
// still be built and tested behind them. A module that imports vkcuda never gets this package.
//
// It has only the functions, constants and fields that vkcuda uses, with the types that those uses
// require. Each is named after its counterpart in Vulkan's C headers. It needs cgo and a 64-bit
// machine, but no headers to build.
//
// It forgives some mistakes that vulkan-go does not. It keeps no copy of a struct between calls, so it
// does not notice a missing Free or Deref, a change to a struct that has been passed before, or a
// garbage collection during a call.
package vulkan
