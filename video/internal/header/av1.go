package header

import (
	"github.com/bluenviron/mediacommon/v2/pkg/codecs/av1"

	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/internal/access"
)

const obuSequence = 1

func readAV1(packet []byte) Sequence {
	for kind, payload := range access.OBUs(packet) {
		var h av1.SequenceHeader
		if kind != obuSequence || h.Unmarshal(append([]byte{obuSequence << 3}, payload...)) != nil {
			continue
		}
		c := h.ColorConfig
		s := Sequence{
			Width: h.Width(), Height: h.Height(), Bits: c.BitDepth, Range: RangeOf(c.ColorRange),
			Primaries: int(c.ColorPrimaries), Transfer: int(c.TransferCharacteristics),
			Matrix: int(c.MatrixCoefficients),
		}
		if !c.SubsamplingX && !c.SubsamplingY {
			s.Sampling = video.Sampling444
		}
		return s
	}
	return Sequence{}
}
