package video

import "github.com/vkcuda/vkcuda/internal/sps"

// headers is what the packets say that NVIDIA's parser does not pass on.
type headers struct {
	chroma ChromaPosition
	// predicted says that the last packet is VP9 and no keyframe.
	predicted bool
}

func (h *headers) read(codec Codec, packet []byte) {
	if codec == VP9 {
		const showExistingOrInter = 0x0c // profile 3 has them elsewhere, and is never 4:2:0
		h.predicted = packet[0]&showExistingOrInter != 0
	}
	if !codec.reorders() {
		return
	}
	var location uint32
	switch avc, hevc := sps.Find(codec == HEVC, packet); {
	case avc != nil && avc.VUI != nil:
		location = avc.VUI.ChromaSampleLocTypeTopField
	case hevc != nil && hevc.VUI != nil:
		location = hevc.VUI.ChromaSampleLocTypeTopField
	case avc == nil && hevc == nil:
		return
	}
	h.chroma = ChromaPosition(location % uint32(len(chromaOffsets)))
}
