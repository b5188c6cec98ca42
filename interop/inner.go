package interop

import (
	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/vk"
)

// innerCU and innerVK have the unexported calls of packages cu and vk, which each lists in its own inner.go.
var (
	innerCU = inner.Take((*cu.Context)(nil))
	innerVK = inner.Take((*vk.Device)(nil))
)
