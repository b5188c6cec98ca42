package demux

import (
	"cmp"
	"time"

	"github.com/vkcuda/vkcuda/video"
)

const (
	visualEntryBytes = 78 // the fields of a sample description, ahead of its boxes
	maxDescriptions  = 1024
	maxTracks        = 1024
)

var (
	mp4Codecs = map[string]video.Codec{
		"avc1": video.H264, "avc3": video.H264,
		"hvc1": video.HEVC, "hev1": video.HEVC,
		"vp09": video.VP9,
		"av01": video.AV1,
	}
	mp4Configs = map[video.Codec]string{video.H264: "avcC", video.HEVC: "hvcC", video.AV1: "av1C"}
)

type mp4Track struct {
	id        int64
	codec     video.Codec
	framers   []*framer // one for each sample description
	tables    box
	timescale uint32
	delay     time.Duration // of the leading empty edits
	firstTick int64         // the media time at which the first edit starts
	decoded   int64         // the decoding time of the next sample

	fragmented bool
	defaults   map[int64]sampleDefaults // by track ID
}

func chooseMP4Track(moov box) (*mp4Track, error) {
	var refusal error
	for trak := range moov.all("trak") {
		if handler := trak.find("mdia", "hdlr"); len(handler) < 12 || string(handler[8:12]) != "vide" {
			continue
		}
		t := &mp4Track{
			id:        trak.find("tkhd").afterDates(),
			tables:    trak.find("mdia", "minf", "stbl"),
			timescale: uint32(trak.find("mdia", "mdhd").afterDates()),
		}
		if err := t.readDescriptions(); err != nil {
			refusal = cmp.Or(refusal, err)
			continue
		}
		if t.timescale == 0 {
			return nil, invalid("the MP4 video track has no timescale")
		}
		t.readEdits(trak.find("edts", "elst"), uint32(moov.find("mvhd").afterDates()))
		return t, t.readDefaults(moov.find("mvex"))
	}
	return nil, cmp.Or(refusal, noVideo("MP4"))
}

func (t *mp4Track) readDescriptions() error {
	c, _, _ := t.tables.find("stsd").fields()
	count := c.number(4)
	if count > maxDescriptions {
		return unsupported("the MP4 track has over %d sample descriptions", maxDescriptions)
	}
	for range max(count, 1) {
		kind, size := boxHeader(&c, int64(len(c.rest)))
		entry := box(c.bytes(size))
		codec := mp4Codecs[kind]
		switch {
		case len(entry) < visualEntryBytes:
			return invalid("an MP4 sample description is missing or damaged")
		case kind == "encv":
			return unsupported("the MP4 video track is encrypted")
		case codec == 0:
			return otherCodec(kind)
		case t.codec != 0 && codec != t.codec:
			return codecChange(t.codec, codec)
		}
		framer, err := newFramer(codec, entry[visualEntryBytes:].find(mp4Configs[codec]))
		if err != nil {
			return err
		}
		t.codec = codec
		t.framers = append(t.framers, framer)
	}
	return nil
}

func (t *mp4Track) readEdits(elst box, movieTimescale uint32) {
	c, timeBytes, _ := elst.fields()
	for n := c.number(4); n > 0 && !c.short; n-- {
		length := c.number(timeBytes)
		start := c.number(timeBytes)
		c.skip(4) // rate
		if timeBytes == 4 {
			start = int64(int32(start))
		}
		if start >= 0 {
			t.firstTick = start
			return
		}
		if movieTimescale != 0 {
			t.delay += duration(length, 1, movieTimescale)
		}
	}
}

func (t *mp4Track) readDefaults(mvex box) error {
	t.fragmented = mvex != nil
	t.defaults = map[int64]sampleDefaults{}
	for trex := range mvex.all("trex") {
		if len(t.defaults) == maxTracks {
			return unsupported("the MP4 input has over %d tracks", maxTracks)
		}
		c, _, _ := trex.fields()
		id := c.number(4)
		t.defaults[id] = sampleDefaults{
			description: c.number(4),
			duration:    c.number(4),
			size:        c.number(4),
			flags:       c.number(4),
		}
	}
	return nil
}
