//go:build linux

package gputest

import (
	"testing"

	"github.com/vkcuda/vkcuda/internal/gpu/compute"
	"github.com/vkcuda/vkcuda/internal/testkit/gputest/glsl"
	"github.com/vkcuda/vkcuda/vk"
)

// Scope returns a scope that lasts until the test ends.
func Scope(tb testing.TB, host vk.Host) *compute.Scope {
	s := compute.NewScope(host)
	tb.Cleanup(s.Close)
	return s
}

// Shader returns the SPIR-V of a file in the folder glsl.
func Shader(tb testing.TB, name string) []byte {
	tb.Helper()
	return Must(glsl.Files.ReadFile(name + ".spv"))(tb)
}
