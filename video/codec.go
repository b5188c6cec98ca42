package video

import (
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/video/internal/access"
	"github.com/vkcuda/vkcuda/video/internal/outline"
)

// A syntax has one codec's quirks: what NVIDIA's parser does not report of that codec, or gets wrong. Each decoder has
// its own, which lasts across resets.
type syntax interface {
	// submit passes a packet to [Decoder.parse], whole or in parts, with what the headers say of each part.
	submit(d *Decoder, packet []byte) error
	// amend corrects what the parser reports of the picture that is being decoded.
	amend(info *displayInfo)
	// restart forgets the pictures so far, and returns the headers that a new parser must be given first.
	restart() (headers []byte)
}

// codecTraits are the facts about a codec that the decoder's shared code goes by.
type codecTraits struct {
	// id is the codec's cudaVideoCodec.
	id uint32
	// reorders says that pictures can come in another order than they are shown in.
	reorders bool
	// resizes says that the size can change between keyframes.
	resizes bool
	// refreshes says that a stream may have no keyframes, and renew a stripe of each picture instead.
	refreshes bool
	// subsamples says that the hardware takes any chroma, and delivers it as 4:2:0.
	subsamples bool
	// newSyntax takes the parameter sets that came apart from the stream.
	newSyntax func(parameterSets []byte) syntax
}

var codecs = map[Codec]codecTraits{
	H264:  {id: nvdecapi.CudaVideoCodec_H264, reorders: true, refreshes: true, newSyntax: newH264Syntax},
	HEVC:  {id: nvdecapi.CudaVideoCodec_HEVC, reorders: true, refreshes: true, newSyntax: newHEVCSyntax},
	MPEG1: {id: nvdecapi.CudaVideoCodec_MPEG1, reorders: true, newSyntax: newMPEGSyntax(MPEG1)},
	MPEG2: {id: nvdecapi.CudaVideoCodec_MPEG2, reorders: true, newSyntax: newMPEGSyntax(MPEG2)},
	MPEG4: {id: nvdecapi.CudaVideoCodec_MPEG4, reorders: true, newSyntax: newMPEGSyntax(MPEG4)},
	VP8:   {id: nvdecapi.CudaVideoCodec_VP8, newSyntax: func([]byte) syntax { return vp8Syntax{} }},
	VP9:   {id: nvdecapi.CudaVideoCodec_VP9, resizes: true, newSyntax: func([]byte) syntax { return new(vp9Syntax) }},
	AV1:   {id: nvdecapi.CudaVideoCodec_AV1, resizes: true, newSyntax: func([]byte) syntax { return av1Syntax{} }},
	MJPEG: {id: nvdecapi.CudaVideoCodec_JPEG, subsamples: true, newSyntax: func([]byte) syntax { return jpegSyntax{} }},
}

// newOutline returns a reader of a known codec's headers. It takes the parameter sets that came apart from the stream.
func newOutline(codec Codec, parameterSets []byte) outline.Reader {
	switch codec {
	case H264:
		return outline.NewH264(parameterSets)
	case HEVC:
		return outline.NewHEVC(parameterSets)
	case MPEG1, MPEG2:
		return outline.NewMPEG2(parameterSets)
	case MPEG4:
		return outline.NewMPEG4(parameterSets)
	case VP8:
		return outline.VP8{}
	case VP9:
		return outline.VP9{}
	case AV1:
		return outline.AV1{}
	}
	return outline.JPEG{}
}

type mpegSyntax struct {
	codec  Codec
	stream access.MPEG
}

func newMPEGSyntax(codec Codec) func([]byte) syntax {
	return func(headers []byte) syntax {
		m := &mpegSyntax{codec: codec, stream: access.MPEG{Part2: codec == MPEG4}}
		m.stream.Read(headers)
		return m
	}
}

func (m *mpegSyntax) submit(d *Decoder, packet []byte) error {
	return d.parse(packet, m.stream.Read(packet))
}

func (m *mpegSyntax) amend(info *displayInfo) {
	if m.codec == MPEG1 {
		info.chromaPosition = ChromaCenter
	}
	if m.codec == MPEG4 { // The parser reports BT.709 for a stream that names no matrix.
		info.signal = signal{fullRange: info.fullRange}
	}
}

func (m *mpegSyntax) restart() []byte { return m.stream.Headers() }

// headerless is embedded in the syntax of a codec whose keyframes need nothing else.
type headerless struct{}

func (headerless) restart() []byte { return nil }

type vp8Syntax struct{ headerless }

func (vp8Syntax) submit(d *Decoder, packet []byte) error {
	isKeyframe := packet[0]&1 == 0
	if !isKeyframe && !d.integrity.joined {
		return nil
	}
	return d.parse(packet, access.Picture{Entry: isKeyframe})
}

func (vp8Syntax) amend(info *displayInfo) {
	info.signal = signal{assumesBT601: true}
	info.sampleAspect = 0
	info.interlaced = false
}

type av1Syntax struct{ headerless }

func (av1Syntax) submit(d *Decoder, packet []byte) error {
	// The parser itself waits for the first keyframe.
	return d.parse(packet, access.Picture{Entry: !d.integrity.joined, EntryIfIntra: true})
}

func (av1Syntax) amend(info *displayInfo) {
	info.sampleAspect = 0
	info.interlaced = false
}
