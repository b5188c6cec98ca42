// Package glsl holds the shaders with which tests play the renderer.
package glsl

import "embed"

//go:generate go run ../../../generate/shadergen

// Files has each shader's SPIR-V under its source's name and ".spv".
//
//go:embed *.spv
var Files embed.FS
