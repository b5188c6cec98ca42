package video_test

import (
	"slices"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
)

var keyframesOfH264 = video.DecoderDesc{Codec: video.H264, KeyframesOnly: true}

func TestKeyframesComeAtOnceAndAlone(t *testing.T) {
	spy := Spy(t)
	decoder := Must(video.NewDecoder(openDevice(t), keyframesOfH264))(t)
	packets := packetsOf(shots(64, 48, 0, 45))[3:]
	packets[17].Hidden = true
	var frames frameLog
	calls := spy.Calls(func() {
		for i, packet := range packets {
			before := len(frames)
			frames.decode(t, decoder, packets[i:i+1])
			if len(frames) > before && (frames[before].Time != packet.Time || frames[before].Spoilt) {
				t.Errorf("the packet at %v gave %+v", packet.Time, frames[before])
			}
		}
	})
	decoded := len(slices.DeleteFunc(calls, func(name string) bool { return name != "cuvidDecodePicture" }))
	if !slices.Equal(frames.milliseconds(), []int{10, 30, 40}) || decoded != 3 {
		t.Errorf("%d pictures were decoded, and gave %v", decoded, frames.milliseconds())
	}
}

func TestAFeedOfKeyframesCountsNoPacketAsSkipped(t *testing.T) {
	dev := open(t)
	list := shots(64, 48, 0, 411)
	for i := range 410 { // The gap is longer than a run of barren packets may be.
		list[i].Key = 0
	}
	feed := newFeed(t, dev, keyframesOfH264, interop.InOrder)
	played := play(t, feed, packetsOf(list))
	expect(t, newViewer(t, dev).rest(feed), append(list[:1], list[410]))
	OK(t, played(hang))
	if stats := feed.Stats(); stats.Skipped != 0 {
		t.Errorf("%+v", stats)
	}
}

func TestADecoderOfKeyframesNamesBadInput(t *testing.T) {
	decoder := Must(video.NewDecoder(open(t), keyframesOfH264))(t)
	var frames frameLog
	_, hevc := readClip(t, "testdata/hevc10.mp4")
	Fails(t, decoder.Decode(t.Context(), hevc[0], frames.add), interop.ErrInvalid, "looks like HEVC")
	frames.decode(t, decoder, []video.Packet{{Data: []byte("no video")}})
	Fails(t, decoder.Flush(t.Context(), frames.add), interop.ErrInvalid, "no picture")
}
