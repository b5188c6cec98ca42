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

var h264 = video.DecoderDesc{Codec: video.H264}

// exactly is the format that frames are compared in. lavapipe has no images of planes.
var exactly = interop.ImageDesc{Format: Pick(0, vk.FormatR8G8B8A8Unorm)}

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

// play gives a feed its packets on another goroutine, and ends it.
func play(t *testing.T, feed *video.Feed, packets []video.Packet) (wait func(time.Duration) error) {
	return Start(t, func() (err error) {
		for i := 0; i < len(packets) && err == nil; i++ {
			err = feed.Decode(t.Context(), packets[i])
		}
		return errors.Join(err, feed.End(t.Context()))
	})
}

// A still is a frame as Vulkan read it.
type still struct {
	video.Turn
	data []byte
}

func (s still) shows(shot testvideo.Shot) bool {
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
	v.cmd, v.host = v.commands.Handle(), Must(dev.Vulkan().NewBuffer(vk.BufferDesc{Size: 4 << 20, Memory: vk.MemoryHost}))(t)
	OK(t, v.commands.Begin())
	return v
}

// read submits turns that were begun in cmd, and waits for them.
func (v *viewer) read(turns ...video.Turn) (stills []still) {
	v.t.Helper()
	end := 0
	for _, turn := range turns {
		img, start := turn.Image(0), end
		desc := img.Desc()
		for plane := range desc.Format.Planes() {
			level := vk.ImageLevel{Image: img.Vulkan(), Layout: vk.LayoutGeneral, Format: desc.Format, Plane: plane, Width: desc.Width >> plane, Height: desc.Height >> plane}
			OK(v.t, v.dev.Vulkan().CopyFromImage(v.cmd, vk.BufferOffset{Buffer: v.host.Handle(), Offset: end}, level))
			end += map[vk.Format]int{vk.FormatNV12: 1, vk.FormatP010: 2, vk.FormatR8G8B8A8Unorm: 4}[desc.Format] * desc.Width * desc.Height >> plane
		}
		stills, end = append(stills, still{turn, v.host.Bytes()[start:end]}), (end+15)&^15
	}
	OK(v.t, v.dev.Vulkan().Barrier(v.cmd, vk.Barrier{}), video.Turns(turns).Release(v.cmd), v.commands.End())
	OK(v.t, v.dev.Submit(vk.Submission{Waits: v.waits, Commands: []vk.CommandBufferHandle{v.cmd}}, video.Turns(turns).Vulkan()...))
	for i, turn := range turns {
		OK(v.t, turn.Wait(v.t.Context()))
		stills[i].data = bytes.Clone(stills[i].data)
	}
	OK(v.t, v.commands.Begin())
	return stills
}

func (v *viewer) next(feed *video.Feed) still {
	v.t.Helper()
	return v.read(Must(feed.BeginVulkan(v.t.Context(), v.cmd))(v.t))[0]
}

// rest reads a feed to its end.
func (v *viewer) rest(feed *video.Feed) (stills []still) {
	v.t.Helper()
	for {
		turn, err := feed.BeginVulkan(v.t.Context(), v.cmd)
		if errors.Is(err, io.EOF) {
			return stills
		}
		OK(v.t, err)
		stills = append(stills, v.read(turn)...)
	}
}

func expect(t *testing.T, got []still, want []testvideo.Shot) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !got[i].shows(want[i]) || got[i].Time != time.Duration(want[i].Number)*time.Millisecond {
			t.Fatalf("frame %d is %+v at %v, and starts % x; want %+v", i, got[i].Format, got[i].Time, got[i].data[:4], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d frames, want %d", len(got), len(want))
	}
}

func decodeAll(t *testing.T, dev *interop.Device, desc video.FeedDesc, packets []video.Packet) []still {
	t.Helper()
	feed := Must(video.NewFeed(dev, desc))(t)
	played := play(t, feed, packets)
	stills := newViewer(t, dev).rest(feed)
	OK(t, played(hang), feed.Close())
	return stills
}
