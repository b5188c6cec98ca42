package video

import (
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/video/internal/sps"
)

// A signal is what a stream says of how to show its pictures. NVIDIA's parser reports only a part.
type signal struct {
	left, top, right, bottom int
	matrix                   byte // as numbered in ITU-T H.273
	fullRange                bool
	chroma                   uint32
}

func (s *signal) readFormat(codec Codec, format *nvdecapi.CUVIDEOFORMAT) {
	const fullRangeBit = 1 << 3
	s.right, s.bottom = int(format.Display_area.Right), int(format.Display_area.Bottom)
	if described := format.Video_signal_description; codec != VP9 {
		s.matrix, s.fullRange = described.Matrix_coefficients, described.BitsFrom_video_format&fullRangeBit != 0
	}
}

func (s *signal) readParameterSet(codec Codec, packet []byte) {
	switch avc, hevc := sps.Find(codec == HEVC, packet); {
	case avc != nil:
		if s.left, s.top, s.chroma = 0, 0, 0; avc.VUI != nil {
			s.chroma = avc.VUI.ChromaSampleLocTypeTopField
		}
		if crop := avc.FrameCropping; crop != nil {
			if s.left, s.top = 2*int(crop.LeftOffset), 2*int(crop.TopOffset); !avc.FrameMbsOnlyFlag {
				s.top *= 2
			}
		}
	case hevc != nil:
		if s.left, s.top, s.chroma = 0, 0, 0; hevc.VUI != nil {
			s.chroma = hevc.VUI.ChromaSampleLocTypeTopField
		}
		if crop := hevc.ConformanceWindow; crop != nil {
			s.left, s.top = 2*int(crop.LeftOffset), 2*int(crop.TopOffset)
		}
	}
}

// A view is the visible part of a picture.
type view struct {
	coded     codedFormat
	left, top int
	Format
}

// view guesses the matrix from the size, as players do, if the stream does not name a known one.
func (s *signal) view(coded codedFormat) (view, error) {
	const tallestSD, narrowestHD = 576, 1280
	v := view{coded, s.left, s.top, Format{s.right - s.left, s.bottom - s.top, coded.bits, Color{FullRange: s.fullRange}}}
	if min(v.left, v.top) < 0 || min(v.Width, v.Height) < 1 || s.right > coded.width || s.bottom > coded.height {
		return view{}, errs.Invalid("video: the stream shows %dx%d at %d,%d of a %dx%d picture", v.Width, v.Height, v.left, v.top, coded.width, coded.height)
	}
	matrix, named := matrices[s.matrix]
	if !named && v.Height <= tallestSD && v.Width < narrowestHD {
		matrix = BT601
	}
	v.Color.Matrix, v.Color.Chroma = matrix, ChromaPosition(s.chroma%uint32(len(chromaOffsets)))
	return v, nil
}

var matrices = map[byte]Matrix{1: BT709, 5: BT601, 6: BT601, 9: BT2020}
