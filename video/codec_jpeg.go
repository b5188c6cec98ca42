package video

import (
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/video/internal/access"
)

type jpegSyntax struct{ headerless }

func (jpegSyntax) submit(d *Decoder, packet []byte) error {
	if process := access.JPEGProcess(packet); process != "" {
		return errs.New(errs.ErrNotSupported, "video: the stream is %s JPEG, and only baseline JPEG is supported; %s",
			process, convertAdvice)
	}
	return d.parse(packet, access.Picture{Entry: true})
}

func (jpegSyntax) amend(info *displayInfo) {
	info.signal = signal{assumesBT601: true, fullRange: true}
	info.chromaPosition = ChromaCenter
	info.sampleAspect = 0
	info.interlaced = false
}

// isSubsampledJPEG reports whether the driver halves the rows of the picture's chroma to deliver it.
func (c codedFormat) isSubsampledJPEG() bool {
	fullHeight := c.chroma == nvdecapi.CudaVideoChromaFormat_422 || c.chroma == nvdecapi.CudaVideoChromaFormat_444
	return c.codec == nvdecapi.CudaVideoCodec_JPEG && fullHeight
}

// deliverJPEG orders the caller's work on a frame with the driver's own.
//
// For other codecs, mapping a frame copies it out of its surface, in the decoder's stream. For JPEG, mapping does
// nothing: the driver has queued the decoding in CUDA's default stream, and the frame's memory is the surface itself.
func (d *Decoder) deliverJPEG(s *decodeSurface, frame Frame) (err error) {
	hw := d.hardware
	if hw.defaultStream == nil {
		if hw.defaultStream, err = d.dev.CUDA().BorrowStream(0); err != nil {
			return err
		}
	}
	if err := hw.defaultStream.Record(s.copied); err != nil {
		return err
	}
	if err := d.cuda.WaitEvent(s.copied); err != nil {
		return err
	}
	// The surface may be decoded into again only when the caller's work has read it.
	defer func() { err = errors.Join(err, d.cuda.Record(s.copied)) }()
	// The driver subsamples chroma in pairs of rows, and leaves out a last row that has no partner.
	if rows := even(frame.Height) / 2; s.visible.coded.isSubsampledJPEG() && rows%2 == 1 && rows > 1 {
		last := frame.Chroma.Add((rows - 1) * frame.Pitch)
		if err := d.cuda.Copy(last, last.Add(-frame.Pitch), even(frame.Width)); err != nil {
			return err
		}
	}
	return d.call.deliver(frame)
}
