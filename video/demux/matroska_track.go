package demux

import (
	"bytes"
	"cmp"
	"iter"
	"time"

	"github.com/vkcuda/vkcuda/video"
)

const (
	idTrackEntry          = 0xae
	idTrackNumber         = 0xd7
	idTrackType           = 0x83
	idCodecID             = 0x86
	idCodecPrivate        = 0x63a2
	idDefaultDuration     = 0x23e383
	idContentEncodings    = 0x6d80
	idContentEncoding     = 0x6240
	idContentCompression  = 0x5034
	idContentCompAlgo     = 0x4254
	idContentCompSettings = 0x4255

	maxTracksBytes = 16 << 20
)

var matroskaCodecs = map[string]video.Codec{
	"V_MPEG4/ISO/AVC": video.H264, "V_MPEGH/ISO/HEVC": video.HEVC, "V_VP9": video.VP9, "V_AV1": video.AV1,
}

type matroskaTrack struct {
	number   int64
	step     time.Duration // between the frames of a laced block
	stripped []byte        // what the writer took off the front of every frame
	framer   *framer
}

// An element is the body of a Matroska element.
type element []byte

// children gives the ID and body of each child element, and stops at the first damaged one.
func (e element) children() iter.Seq2[int64, element] {
	return func(yield func(int64, element) bool) {
		for c := (cursor{rest: e}); len(c.rest) > 0; {
			id, size, ok := elementHeader(&c)
			body := c.bytes(size)
			if !ok || c.short {
				return
			}
			if !yield(id, body) {
				return
			}
		}
	}
}

func (e element) child(want int64) element {
	for id, body := range e.children() {
		if id == want {
			return body
		}
	}
	return nil
}

func (e element) number() int64 { return (&cursor{rest: e}).number(int64(len(e))) }

func chooseMatroskaTrack(tracks element) (*matroskaTrack, error) {
	const videoType, headerStripping = 1, 3
	var refusal error
	for id, entry := range tracks.children() {
		if id != idTrackEntry || entry.child(idTrackType).number() != videoType {
			continue
		}
		name := string(bytes.TrimRight(entry.child(idCodecID), "\x00"))
		if matroskaCodecs[name] == 0 {
			refusal = cmp.Or(refusal, otherCodec(name))
			continue
		}
		encoding := entry.child(idContentEncodings).child(idContentEncoding)
		compression := encoding.child(idContentCompression)
		if encoding != nil && compression.child(idContentCompAlgo).number() != headerStripping {
			return nil, unsupported("the Matroska video track is encrypted or compressed")
		}
		framer, err := newFramer(matroskaCodecs[name], entry.child(idCodecPrivate))
		return &matroskaTrack{
			number:   entry.child(idTrackNumber).number(),
			step:     time.Duration(entry.child(idDefaultDuration).number()),
			stripped: compression.child(idContentCompSettings),
			framer:   framer,
		}, err
	}
	return nil, cmp.Or(refusal, noVideo("Matroska"))
}
