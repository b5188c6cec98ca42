package video_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
)

// A record notes the frames that it is delivered.
type record []video.Frame

func (l *record) add(frame video.Frame) error {
	*l = append(*l, frame)
	return nil
}

func (l *record) milliseconds() (times []int) {
	for _, frame := range *l {
		times = append(times, int(frame.Time.Milliseconds()))
	}
	return times
}

func (l *record) decode(t *testing.T, decoder *video.Decoder, packets []video.Packet) {
	t.Helper()
	for _, packet := range packets {
		OK(t, decoder.Decode(t.Context(), packet, l.add))
	}
}

func TestAFrameKnowsItsFormat(t *testing.T) {
	decoder := Must(video.NewDecoder(open(t), h264))(t)
	for i, c := range []struct {
		shot testvideo.Shot
		want video.Color
	}{
		{testvideo.Shot{Height: 48, Matrix: 1}, video.Color{}},
		{testvideo.Shot{Height: 50, Matrix: 6, FullRange: true, ChromaLocation: 1}, video.Color{Matrix: video.BT601, FullRange: true, Chroma: video.ChromaCenter}},
		{testvideo.Shot{Height: 50, Matrix: 9, ChromaLocation: 2}, video.Color{Matrix: video.BT2020, Chroma: video.ChromaTopLeft}},
		{testvideo.Shot{Height: 576, Matrix: 2}, video.Color{Matrix: video.BT601}},
		{testvideo.Shot{Height: 720, Matrix: 2}, video.Color{}},
		{testvideo.Shot{Width: 1280, Height: 536, Matrix: 2}, video.Color{}},
	} {
		var frames record
		c.shot.Width, c.shot.Number, c.shot.Key = max(c.shot.Width, 50), i, i
		frames.decode(t, decoder, []video.Packet{packetOf(c.shot)})
		if OK(t, decoder.Flush(t.Context(), frames.add)); len(frames) != 1 || frames[0].Format != (video.Format{Width: c.shot.Width, Height: c.shot.Height, Bits: 8, Color: c.want}) {
			t.Errorf("%+v gave %+v", c.shot, frames)
		}
	}
}

// V8
func TestFramesComeInDisplayOrderWithTheirTimes(t *testing.T) {
	Need(t)
	dev := open(t)
	plain, wide := video.Format{Width: 64, Height: 64, Bits: 8, Color: video.Color{Matrix: video.BT601}}, video.Format{Width: 176, Height: 144, Bits: 10}
	hdr := wide
	hdr.Color = video.Color{Matrix: video.BT2020, FullRange: true, Chroma: video.ChromaTopLeft}
	for path, format := range map[string]video.Format{
		"demux/testdata/h264.mp4": plain, "demux/testdata/h264.annexb": plain, "testdata/hevc10.mp4": hdr, "testdata/hevc10.ts": hdr, "testdata/vp9-10.webm": wide,
	} {
		var frames record
		codec, packets := readClip(t, path)
		decoder := Must(video.NewDecoder(dev, video.DecoderDesc{Codec: codec}))(t)
		frames.decode(t, decoder, slices.Repeat(packets, 2)) // so the times restart
		OK(t, decoder.Flush(t.Context(), frames.add), decoder.Close())
		if times := frames.milliseconds(); !slices.Equal(times, slices.Repeat([]int{0, 40, 80, 120, 160, 200, 240, 280, 320, 360}, 2)) || frames[0].Format != format {
			t.Errorf("%s gave %v, the first %+v", path, times, frames[:min(len(frames), 1)])
		}
	}
}

// A bare stream has a packet for each field, and a camcorder's MP4 one for both.
func TestFieldsComeApartOrTogether(t *testing.T) {
	Need(t)
	dev := open(t)
	_, apart := readClip(t, "testdata/interlaced-fields.h264")
	var together []video.Packet
	for i, units := range testvideo.Fields() {
		together = append(together, video.Packet{Data: slices.Concat(units...), Time: time.Duration(i) * 40 * time.Millisecond})
	}
	want := decodeAll(t, dev, video.FeedDesc{Decoder: h264}, apart)
	for _, prompt := range []bool{false, true} {
		got := decodeAll(t, dev, video.FeedDesc{Decoder: video.DecoderDesc{Codec: video.H264, LowLatency: prompt}}, together)
		if len(got) != len(together) || len(want) != len(together) {
			t.Fatalf("%d frames together and %d apart, want %d", len(got), len(want), len(together))
		}
		for i, packet := range together {
			if same := bytes.Equal(got[i].data, want[i].data); !same || got[i].Time != packet.Time || want[i].Time != packet.Time {
				t.Errorf("frame %d is at %v together and %v apart; the same samples: %t", i, got[i].Time, want[i].Time, same)
			}
		}
	}
}

func TestAPacketOfSeveralPicturesLosesNone(t *testing.T) {
	Need(t)
	dev := open(t)
	for _, path := range []string{"demux/testdata/h264.mp4", "testdata/hevc10.mp4"} {
		codec, packets := readClip(t, path)
		var all video.Packet
		for _, packet := range packets {
			all.Data = append(all.Data, packet.Data...)
		}
		desc := video.FeedDesc{Decoder: video.DecoderDesc{Codec: codec}}
		got, want := decodeAll(t, dev, desc, []video.Packet{all}), decodeAll(t, dev, desc, packets)
		if !slices.EqualFunc(got, want, func(a, b still) bool { return bytes.Equal(a.data, b.data) }) || len(got) != len(packets) {
			t.Errorf("%s gave %d frames of %d, or wrong ones", path, len(got), len(packets))
		}
	}
}

func TestLowLatencyAndSeeking(t *testing.T) {
	dev, packets := open(t), packetsOf(shots(64, 48, 0, 22))
	var prompt, sought record
	decoder := Must(video.NewDecoder(dev, video.DecoderDesc{Codec: video.H264, LowLatency: true}))(t)
	for i := range packets {
		if prompt.decode(t, decoder, packets[i:i+1]); len(prompt) != i+1 {
			t.Fatalf("%d packets gave %d frames", i+1, len(prompt))
		}
	}
	decoder = Must(video.NewDecoder(dev, h264))(t)
	new(record).decode(t, decoder, packets[:7])
	OK(t, decoder.Reset())
	sought.decode(t, decoder, packets[15:])
	if OK(t, decoder.Flush(t.Context(), sought.add)); !slices.Equal(sought.milliseconds(), []int{20, 21}) {
		t.Errorf("after the seek came %v", sought.milliseconds())
	}
}

const lapTime = time.Second

// lose plays a clip in laps, joined late and with 2% of the packets lost. The times restart halfway.
// It also says, by their start, which laps are whole.
func lose(clip []video.Packet) (sent []video.Packet, intact map[time.Duration]bool) {
	const laps = 40
	random, intact := rand.New(rand.NewPCG(9, 9)), map[time.Duration]bool{}
	for lap := range laps {
		start := time.Duration((lap+laps/2)%laps) * lapTime
		intact[start] = true
		for i, packet := range clip {
			if lap == 0 && i < 3 || random.IntN(50) == 0 || lap == 5 && i == 0 {
				intact[start] = false
			} else {
				sent = append(sent, video.Packet{Data: packet.Data, Time: start + packet.Time})
			}
		}
	}
	return sent, intact
}

// V9
func TestALossyStreamJoinedLate(t *testing.T) {
	dev := open(t)
	clips := map[string][]video.Packet{"": packetsOf(shots(64, 48, 0, 10))}
	if Real() {
		clips["demux/testdata/h264.mp4"], clips["testdata/hevc10.mp4"], clips["testdata/vp9-10.webm"] = nil, nil, nil
	}
	for path, clip := range clips {
		desc := video.FeedDesc{Decoder: video.DecoderDesc{Codec: video.H264, LowLatency: true}, Image: exactly}
		if path != "" {
			desc.Decoder.Codec, clip = readClip(t, path)
		}
		right := decodeAll(t, dev, desc, clip)
		sent, intact := lose(clip)
		exact := map[time.Duration]int{}
		feed := Must(video.NewFeed(dev, desc))(t)
		played := Start(t, func() error {
			for _, packet := range sent {
				if err := feed.Decode(t.Context(), packet); err != nil {
					t.Logf("%q at %v: %v", path, packet.Time, err) // a live stream goes on
				}
			}
			return feed.End(t.Context())
		})
		stills := newViewer(t, dev).rest(feed)
		OK(t, played(hang), feed.Close())
		for i, s := range stills {
			same := slices.ContainsFunc(right, func(r still) bool { return r.Time == s.Time%lapTime && bytes.Equal(r.data, s.data) })
			if same {
				exact[s.Time.Truncate(lapTime)]++
			} else if i == 0 {
				t.Errorf("%q: the first frame, at %v, is spoilt", path, s.Time)
			}
		}
		for start, whole := range intact {
			if whole && exact[start] != len(right) {
				t.Errorf("%q: the lap at %v has %d of %d frames", path, start, exact[start], len(right))
			}
		}
	}
}

// V6
func TestManyDecoders(t *testing.T) {
	Spy(t)
	dev, packet := openDevice(t), packetOf(shots(64, 48, 0, 1)[0])
	for i := range 3000 {
		var frames record
		decoder := Must(video.NewDecoder(dev, h264))(t)
		if i%100 == 0 {
			frames.decode(t, decoder, []video.Packet{packet})
		}
		if OK(t, decoder.Flush(t.Context(), frames.add), decoder.Close()); (len(frames) == 1) != (i%100 == 0) {
			t.Fatalf("decoder %d gave %d frames", i, len(frames))
		}
	}
}

// V7
func TestWhatADecoderRefuses(t *testing.T) {
	dev := open(t)
	var frames record
	if decoder, err := video.NewDecoder(dev, video.DecoderDesc{Codec: video.AV1}); err == nil && Real() {
		OK(t, decoder.Close()) // a newer GPU
	} else {
		Fails(t, err, interop.ErrNotSupported, "cannot decode", "AV1")
	}
	decoder, good := Must(video.NewDecoder(dev, video.DecoderDesc{Codec: video.H264, LowLatency: true}))(t), packetOf(shots(64, 48, 0, 1)[0])
	Fails(t, decoder.Decode(t.Context(), video.Packet{}, frames.add), interop.ErrInvalid, "Packet.Data")
	Fails(t, decoder.Decode(t.Context(), video.Packet{Data: make([]byte, video.MaxPacketBytes+1)}, frames.add), interop.ErrInvalid, "Packet.Data")
	Fails(t, decoder.Decode(t.Context(), good, nil), interop.ErrInvalid, "nil")
	Fails(t, decoder.Decode(t.Context(), packetOf(shots(16, 32, 0, 1)[0]), frames.add), interop.ErrNotSupported, "16x32")
	Fails(t, decoder.Decode(t.Context(), packetOf(shots(4112, 16, 0, 1)[0]), frames.add), interop.ErrNotSupported, "4112x16")
	Fails(t, decoder.Decode(t.Context(), good, func(video.Frame) error { return errors.ErrUnsupported }), errors.ErrUnsupported)
	noise := make([]byte, 10_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if frames.decode(t, decoder, []video.Packet{{Data: noise}, good}); len(frames) != 1 {
		t.Errorf("then came %d frames", len(frames))
	}
	OK(t, decoder.Close())
	Fails(t, decoder.Decode(t.Context(), good, frames.add), interop.ErrClosed)

	defer nvdecapi.Library.Substitute(func() (ffi.Resolver, error) { return ffi.Open("libnvcuvid-absent.so.1") })()
	Fails(t, Err(video.NewDecoder(dev, h264)), interop.ErrNoDriver, "NVIDIA_DRIVER_CAPABILITIES")
}
