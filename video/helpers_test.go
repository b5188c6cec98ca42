package video_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
	"github.com/vkcuda/vkcuda/vk"
)

// hang is how long a call that should return promptly may take before it counts as stuck.
const hang = 20 * time.Second

var (
	h264Decoder    = video.DecoderDesc{Codec: video.H264}
	lowLatencyH264 = video.DecoderDesc{Codec: video.H264, LowLatency: true}
)

// comparedImage has the format that frames are compared in. That is the stream's own on a GPU, and RGBA8 on
// lavapipe, which has no images with planes.
var comparedImage = interop.ImageDesc{Format: Pick(0, vk.FormatR8G8B8A8Unorm)}

// newFeed makes a feed whose frames can be compared with their shots.
func newFeed(t *testing.T, dev *interop.Device, decoder video.DecoderDesc, mode interop.Mode) *video.Feed {
	t.Helper()
	return Must(video.NewFeed(dev, video.FeedDesc{Decoder: decoder, Image: comparedImage, Mode: mode}))(t)
}

func open(t *testing.T) *interop.Device {
	t.Helper()
	Use(t)
	return openDevice(t)
}

// openDevice is open for a test that has set up the drivers itself.
func openDevice(t *testing.T) *interop.Device {
	t.Helper()
	dev := Must(interop.Open(interop.Options{Validate: true, Logger: Logger(t)}))(t)
	t.Cleanup(func() { OK(t, Start(t, dev.Close)(hang)) })
	return dev
}

var shots = testvideo.Shots

func packetOf(shot testvideo.Shot) video.Packet {
	return video.Packet{Data: shot.Packet(), Time: time.Duration(shot.Number) * time.Millisecond}
}

func packetsOf(list []testvideo.Shot) (packets []video.Packet) {
	for _, shot := range list {
		packets = append(packets, packetOf(shot))
	}
	return packets
}

func readClip(t *testing.T, path string) (codec video.Codec, packets []video.Packet) {
	t.Helper()
	reader := Must(demux.NewReader(bytes.NewReader(Must(os.ReadFile(path))(t))))(t)
	for {
		packet, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return reader.Codec(), packets
		}
		OK(t, err)
		packets = append(packets, video.Packet{Data: bytes.Clone(packet.Data), Time: packet.Time})
	}
}

// play gives a feed its packets on another goroutine, and then ends the feed.
func play(t *testing.T, feed *video.Feed, packets []video.Packet) (wait func(time.Duration) error) {
	return Start(t, func() (err error) {
		for i := 0; i < len(packets) && err == nil; i++ {
			err = feed.Decode(t.Context(), packets[i])
		}
		return errors.Join(err, feed.End(t.Context()))
	})
}

// A readFrame is a frame with the bytes that Vulkan read from its image.
type readFrame struct {
	video.Turn
	data []byte
}

func (s readFrame) shows(shot testvideo.Shot) bool {
	if s.Format.Width != shot.Width || s.Format.Height != shot.Height {
		return false
	}
	if desc := s.Image(0).Desc(); desc.Format != vk.FormatNV12 {
		return Near(s.data, YUVOf(shot).RGBA(desc.Width, desc.Height))
	}
	return bytes.Equal(s.data, shot.NV12())
}

// A viewer copies frames to the host in Vulkan turns, as a renderer would sample them.
type viewer struct {
	t        *testing.T
	dev      *interop.Device
	commands *vk.CommandBuffer
	cmd      vk.CommandBufferHandle
	host     *vk.Buffer
	// waits hold back the next submission.
	waits []vk.Point
}

func newViewer(t *testing.T, dev *interop.Device) *viewer {
	v := &viewer{t: t, dev: dev, commands: Must(dev.Vulkan().NewCommandBuffer())(t)}
	v.cmd = v.commands.Handle()
	v.host = Must(dev.Vulkan().NewBuffer(vk.BufferDesc{Size: 4 << 20, Memory: vk.MemoryHost}))(t)
	OK(t, v.commands.Begin())
	return v
}

// read submits turns that were begun in cmd, and waits for them.
func (v *viewer) read(turns ...video.Turn) (frames []readFrame) {
	v.t.Helper()
	end := 0
	for _, turn := range turns {
		img := turn.Image(0)
		start := end
		desc := img.Desc()
		for plane := range desc.Format.Planes() {
			level := vk.ImageLevel{
				Image: img.Vulkan(), Layout: vk.LayoutGeneral, Format: desc.Format,
				Plane: plane, Width: desc.Width >> plane, Height: desc.Height >> plane,
			}
			OK(v.t, v.dev.Vulkan().CopyFromImage(v.cmd, vk.BufferOffset{Buffer: v.host.Handle(), Offset: end}, level))
			end += firstPlaneBytes(desc) >> plane // A chroma plane has half the bytes of its luma plane.
		}
		frames = append(frames, readFrame{turn, v.host.Bytes()[start:end]})
		end = (end + 15) &^ 15
	}
	OK(v.t, v.dev.Vulkan().Barrier(v.cmd, vk.Barrier{}), video.Turns(turns).Release(v.cmd), v.commands.End())
	submission := vk.Submission{Waits: v.waits, Commands: []vk.CommandBufferHandle{v.cmd}}
	OK(v.t, v.dev.Submit(submission, video.Turns(turns).Vulkan()...))
	for i, turn := range turns {
		OK(v.t, turn.Wait(v.t.Context()))
		frames[i].data = bytes.Clone(frames[i].data)
	}
	OK(v.t, v.commands.Begin())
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

// submit releases a turn that was begun in cmd, submits it, and waits for it.
func (v *viewer) submit(turn interop.VulkanTurn) {
	v.t.Helper()
	OK(v.t, turn.Release(v.cmd))
	OK(v.t, v.commands.End())
	OK(v.t, v.dev.Submit(vk.Submission{Commands: []vk.CommandBufferHandle{v.cmd}}, turn))
	OK(v.t, turn.Wait(v.t.Context()))
}

func (v *viewer) next(feed *video.Feed) readFrame {
	v.t.Helper()
	return v.read(Must(feed.BeginVulkan(v.t.Context(), v.cmd))(v.t))[0]
}

// rest reads a feed to its end.
func (v *viewer) rest(feed *video.Feed) (frames []readFrame) {
	v.t.Helper()
	for {
		turn, err := feed.BeginVulkan(v.t.Context(), v.cmd)
		if errors.Is(err, io.EOF) {
			return frames
		}
		OK(v.t, err)
		frames = append(frames, v.read(turn)...)
	}
}

func expect(t *testing.T, got []readFrame, want []testvideo.Shot) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !got[i].shows(want[i]) || got[i].Time != time.Duration(want[i].Number)*time.Millisecond {
			t.Fatalf("frame %d is %+v at %v, and starts % x; want %+v",
				i, got[i].Format, got[i].Time, got[i].data[:4], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d frames, want %d", len(got), len(want))
	}
}

func decodeAll(t *testing.T, dev *interop.Device, desc video.FeedDesc, packets []video.Packet) []readFrame {
	t.Helper()
	feed := Must(video.NewFeed(dev, desc))(t)
	played := play(t, feed, packets)
	frames := newViewer(t, dev).rest(feed)
	OK(t, played(hang), feed.Close())
	return frames
}
