//go:build linux

package testpicture

import (
	"bytes"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/vk"
)

// A Viewer copies the frames of feeds to the host in Vulkan turns, as a renderer would sample them.
type Viewer struct {
	tb  testing.TB
	dev *interop.Device
	// Commands is always recording. Begin turns in it.
	Commands *vk.CommandBuffer
	// Waits hold back the submissions.
	Waits []vk.Point
	host  *vk.Buffer
}

// NewViewer makes a viewer for up to 4 MiB of frames at a time. Closing the device closes it.
func NewViewer(tb testing.TB, dev *interop.Device) *Viewer {
	v := &Viewer{tb: tb, dev: dev, Commands: Must(dev.Vulkan().NewCommandBuffer())(tb)}
	v.host = Must(dev.Vulkan().NewBuffer(vk.BufferDesc{Size: 4 << 20, Memory: vk.MemoryHost}))(tb)
	OK(tb, v.Commands.Begin())
	return v
}

// Next reads a feed's next frame.
func (v *Viewer) Next(feed *video.Feed) (video.Turn, []byte) {
	v.tb.Helper()
	turn := Must(feed.BeginVulkan(v.tb.Context(), v.Commands.Handle()))(v.tb)
	return turn, v.Read(turn)[0]
}

// Read submits turns, waits for them, and returns the bytes of their images.
func (v *Viewer) Read(turns ...video.Turn) (frames [][]byte) {
	v.tb.Helper()
	cmd, end := v.Commands.Handle(), 0
	for _, turn := range turns {
		img := turn.Image(0)
		start, desc := end, img.Desc()
		for plane := range desc.Format.Planes() {
			level := vk.ImageLevel{
				Image: img.Vulkan(), Layout: vk.LayoutGeneral, Format: desc.Format,
				Plane: plane, Width: desc.Width >> plane, Height: desc.Height >> plane,
			}
			OK(v.tb, v.dev.Vulkan().CopyFromImage(cmd, vk.BufferOffset{Buffer: v.host.Handle(), Offset: end}, level))
			end += firstPlaneBytes(desc) >> plane // A chroma plane has half the bytes of its luma plane.
		}
		frames = append(frames, v.host.Bytes()[start:end])
		end = (end + 15) &^ 15
	}
	OK(v.tb, v.dev.Vulkan().Barrier(cmd, vk.Barrier{}))
	v.Submit(video.Turns(turns).Vulkan()...)
	for i := range frames {
		frames[i] = bytes.Clone(frames[i])
	}
	return frames
}

// firstPlaneBytes takes an image of NV12, P010 or RGBA8.
func firstPlaneBytes(desc interop.ImageDesc) int {
	texels := desc.Width * desc.Height
	switch desc.Format {
	case vk.FormatNV12:
		return texels
	case vk.FormatP010:
		return 2 * texels
	}
	return 4 * texels
}

// Submit releases turns, submits them, and waits for them.
func (v *Viewer) Submit(turns ...interop.VulkanTurn) {
	v.tb.Helper()
	cmd := v.Commands.Handle()
	for _, turn := range turns {
		OK(v.tb, turn.Release(cmd))
	}
	OK(v.tb, v.Commands.End())
	OK(v.tb, v.dev.Submit(vk.Submission{Waits: v.Waits, Commands: []vk.CommandBufferHandle{cmd}}, turns...))
	for _, turn := range turns {
		OK(v.tb, turn.Wait(v.tb.Context()))
	}
	OK(v.tb, v.Commands.Begin())
}
