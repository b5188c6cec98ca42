//go:build linux

package gputest

import (
	"testing"

	"github.com/vkcuda/vkcuda/internal/vkapi"
	"github.com/vkcuda/vkcuda/vk"
)

// A Consumer is a compute shader that reads every texel of an RGBA8 frame into another image.
type Consumer struct {
	program *program
	sets    []uintptr
}

// NewConsumer prepares to read any of frames into result. All are storage images in the general layout.
func NewConsumer(tb testing.TB, host vk.Host, frames []vk.ImageHandle, result vk.ImageHandle) *Consumer {
	tb.Helper()
	p := newRenderer(tb, host).newProgram("consume.comp", vkapi.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, vkapi.VK_DESCRIPTOR_TYPE_STORAGE_IMAGE)
	c, into := &Consumer{program: p}, imageWrite(p.plainView(result, vk.FormatR8G8B8A8Unorm), 0)
	for _, frame := range frames {
		c.sets = append(c.sets, p.newSet(imageWrite(p.plainView(frame, vk.FormatR8G8B8A8Unorm), 0), into))
	}
	return c
}

// Record records the reading of one of the frames.
func (c *Consumer) Record(cmd vk.CommandBufferHandle, frame, width, height int) {
	c.program.dispatch(cmd, &c.sets[frame], (width+31)/32, (height+7)/8)
}
