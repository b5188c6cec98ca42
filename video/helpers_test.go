package video_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpicture"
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

// A viewer reads frames for comparing with their shots.
type viewer struct {
	*testpicture.Viewer
	t   *testing.T
	dev *interop.Device
	cmd vk.CommandBufferHandle
}

func newViewer(t *testing.T, dev *interop.Device) *viewer {
	v := testpicture.NewViewer(t, dev)
	return &viewer{Viewer: v, t: t, dev: dev, cmd: v.Commands.Handle()}
}

// read submits turns that were begun in cmd, and waits for them.
func (v *viewer) read(turns ...video.Turn) (frames []readFrame) {
	v.t.Helper()
	for i, data := range v.Read(turns...) {
		frames = append(frames, readFrame{turns[i], data})
	}
	return frames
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
