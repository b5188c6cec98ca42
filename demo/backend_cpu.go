package main

import (
	"errors"
	"image"

	"github.com/vkcuda/vkcuda/demo/internal/scene"
	"github.com/vkcuda/vkcuda/vk"
)

// cpuBackend computes each frame with the scene's Go reference and uploads it.
type cpuBackend struct {
	dev    *device
	copies *int
}

func (*cpuBackend) names() (backend, route, label string) {
	return "cpu", "upload", "Go reference on the CPU, uploaded each frame"
}

func (b *cpuBackend) open(s *scope, sc scene.Scene, size image.Point) (feed, error) {
	c := &cpuFeed{cpuBackend: b, scene: sc, size: size}
	for i := range c.staging {
		c.staging[i] = own(s, b.dev.NewBuffer, vk.BufferDesc{Size: sc.FrameBytes(size), Memory: vk.MemoryHost})
	}
	if sc.Kind == scene.Mesh {
		if vertices := own(s, b.dev.NewBuffer, vk.BufferDesc{Size: sc.FrameBytes(size), Usage: vk.BufferUsageVertex}); s.err == nil {
			c.slot.vertices = vertices.Handle()
		}
		return c, s.err
	}
	desc := vk.ImageDesc{Width: size.X, Height: size.Y, Levels: sc.Levels(size), Format: frameFormat, Usage: vk.ImageUsageSampled}
	if img := own(s, b.dev.NewImage, desc); s.err == nil {
		c.slot.image = img.Handle()
	}
	return c, s.err
}

type cpuFeed struct {
	*cpuBackend
	scene   scene.Scene
	size    image.Point
	staging [framesInFlight]*vk.Buffer
	slot    frameSlot
}

func (c *cpuFeed) slots() []frameSlot { return []frameSlot{c.slot} }

func (c *cpuFeed) begin(f *flight, seconds float64) (_ content, err error) {
	d, staging := c.dev, c.staging[f.index]
	c.scene.Reference(staging.Bytes(), c.size, seconds)
	*c.copies++
	from := vk.BufferOffset{Buffer: staging.Handle()}
	if c.scene.Kind == scene.Mesh {
		return content{}, errors.Join(
			d.Barrier(f.cmd, vk.Barrier{}),
			d.CopyBuffer(f.cmd, vk.BufferOffset{Buffer: c.slot.vertices}, from, len(staging.Bytes())),
			d.Barrier(f.cmd, vk.Barrier{}),
		)
	}
	err = d.transition(f.cmd, c.slot.image, vk.LayoutUndefined, vk.LayoutTransferDst)
	for level := range c.scene.Levels(c.size) {
		size := scene.LevelSize(c.size, level)
		to := vk.ImageLevel{Image: c.slot.image, Layout: vk.LayoutTransferDst, Level: level, Width: size.X, Height: size.Y}
		err = errors.Join(err, d.CopyToImage(f.cmd, to, from))
		from.Offset += 4 * size.X * size.Y
	}
	return content{}, errors.Join(err, d.transition(f.cmd, c.slot.image, vk.LayoutTransferDst, vk.LayoutShaderReadOnly))
}

func (c *cpuFeed) submit(f *flight, to target) error {
	submission, err := f.end(to)
	if err != nil {
		return err
	}
	return c.dev.Submit(submission)
}
