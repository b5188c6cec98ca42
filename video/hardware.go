package video

import (
	"context"
	"errors"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
)

// A hardwareDecoder is one of NVDEC's decoders, made for one coded format. It never crops or scales: a
// frame's pointers skip what is not visible.
type hardwareDecoder struct {
	handle uintptr
	// coded is the format that it decodes now, and largest is the format that it was made for.
	coded, largest codedFormat
	surfaces       []decodeSurface
	// defaultStream is borrowed at the first JPEG frame, and is nil for other codecs.
	defaultStream *cu.Stream
}

// A codedFormat is a picture's size before cropping, and how its samples are coded.
type codedFormat struct {
	width, height, bits int
	// codec is a cudaVideoCodec, and chroma a cudaVideoChromaFormat.
	codec, chroma uint32
}

const macroblockSide = 16

func (c codedFormat) isMPEG1Or2() bool {
	return c.codec == nvdecapi.CudaVideoCodec_MPEG1 || c.codec == nvdecapi.CudaVideoCodec_MPEG2
}

// inWholeBlocks rounds up the width of MPEG-1 and MPEG-2, whose last column of macroblocks the driver would lose.
func (c codedFormat) inWholeBlocks() codedFormat {
	if c.isMPEG1Or2() {
		c.width = (c.width + macroblockSide - 1) / macroblockSide * macroblockSide
	}
	return c
}

// onSequence is the parser's callback for a new sequence header. It makes sure that there is a hardware
// decoder for the sequence, and returns the number of surfaces that the parser may use.
func (d *Decoder) onSequence(format *nvdecapi.CUVIDEOFORMAT) (int, error) {
	const maxSurfaces = 32
	sampling, err := d.samplingOf(format.Chroma_format)
	if err != nil {
		return 0, err
	}
	coded := codedFormat{
		width: int(format.Coded_width), height: int(format.Coded_height), bits: 8 + int(format.Bit_depth_luma_minus8),
		codec: format.Codec, chroma: format.Chroma_format,
	}
	coded = coded.inWholeBlocks()
	largest := largestOf(coded, format)
	surfaces := min(int(format.Min_num_decode_surfaces)+framesAhead, maxSurfaces)
	d.display = reportedDisplay(format, sampling)
	hw := d.hardware
	if hw != nil && hw.coded == coded && hw.largest == largest && len(hw.surfaces) >= surfaces {
		return len(hw.surfaces), nil
	}
	if err := d.deliverAllBut(0); err != nil {
		return 0, err
	}
	// Between keyframes the reference pictures must be kept, and so must the hardware decoder.
	sameSequence := hw != nil &&
		(coded.codec != nvdecapi.CudaVideoCodec_AV1 || hw.largest == largest && len(hw.surfaces) >= surfaces)
	if sameSequence && d.codec.resizes && !d.picture.Entry {
		return len(hw.surfaces), d.resizeHardware(coded)
	}
	if err := d.closeHardware(); err != nil {
		return 0, err
	}
	return surfaces, d.openHardware(coded, largest, surfaces)
}

// largestOf returns the largest format that a sequence can have. Only AV1 states it.
func largestOf(coded codedFormat, format *nvdecapi.CUVIDEOFORMAT) codedFormat {
	if coded.codec == nvdecapi.CudaVideoCodec_AV1 && format.Seqhdr_data_length > 0 {
		extended := driverStruct{unsafe.Pointer(format)}
		coded.width = max(coded.width, int(extended.at(nvdecapi.OffsetOfAV1MaxWidth)))
		coded.height = max(coded.height, int(extended.at(nvdecapi.OffsetOfAV1MaxHeight)))
	}
	return coded
}

// outputFormats has the cudaVideoSurfaceFormat of each sampling, for samples of one byte and of two.
var outputFormats = [...][2]uint32{
	Sampling420: {nvdecapi.CudaVideoSurfaceFormat_NV12, nvdecapi.CudaVideoSurfaceFormat_P016},
	Sampling444: {nvdecapi.CudaVideoSurfaceFormat_YUV444, nvdecapi.CudaVideoSurfaceFormat_YUV444_16Bit},
}

func (d *Decoder) openHardware(coded, largest codedFormat, surfaces int) error {
	if err := d.checkCodedFormat(largest); err != nil {
		return err
	}
	width, height := uint64(coded.width), uint64(coded.height)
	info := nvdecapi.CUVIDDECODECREATEINFO{
		CodecType:      coded.codec,
		ChromaFormat:   coded.chroma,
		BitDepthMinus8: uint64(coded.bits - 8),

		UlWidth: width, UlHeight: height,
		UlTargetWidth: width, UlTargetHeight: height,
		UlMaxWidth: uint64(largest.width), UlMaxHeight: uint64(largest.height),

		UlNumDecodeSurfaces: uint64(surfaces),
		UlNumOutputSurfaces: 1,
		UlCreationFlags:     nvdecapi.CudaVideoCreate_PreferCUVID,
		OutputFormat:        outputFormats[d.display.sampling][Format{Bits: coded.bits}.sampleBytes()-1],
		DeinterlaceMode:     nvdecapi.CudaVideoDeinterlaceMode_Weave,
	}
	hw := &hardwareDecoder{coded: coded, largest: largest, surfaces: make([]decodeSurface, surfaces)}
	if err := check(d.api.CuvidCreateDecoder(&hw.handle, &info)); err != nil {
		return err
	}
	for i := range hw.surfaces {
		hw.surfaces[i].index = int32(i)
	}
	d.hardware = hw
	return nil
}

// resizeHardware changes the size and keeps the reference pictures, for a stream that changes its size
// between keyframes.
func (d *Decoder) resizeHardware(coded codedFormat) error {
	hw := d.hardware
	if coded.width > hw.largest.width || coded.height > hw.largest.height || coded.bits != hw.largest.bits {
		return errs.New(errs.ErrNotSupported,
			"video: without a keyframe, the stream grows to %dx%d, past its keyframe's %dx%d",
			coded.width, coded.height, hw.largest.width, hw.largest.height)
	}
	if err := d.cuda.Wait(context.Background()); err != nil {
		return err
	}
	info := nvdecapi.CUVIDRECONFIGUREDECODERINFO{
		UlWidth: uint32(coded.width), UlHeight: uint32(coded.height),
		UlTargetWidth: uint32(coded.width), UlTargetHeight: uint32(coded.height),
		UlNumDecodeSurfaces: uint32(len(hw.surfaces)),
	}
	if err := check(d.api.CuvidReconfigureDecoder(hw.handle, &info)); err != nil {
		return err
	}
	hw.coded = coded
	return nil
}

// closeHardware waits for the work that reads the last frame, and destroys the hardware decoder even if
// that wait fails. The CUDA context must be current.
func (d *Decoder) closeHardware() error {
	hw := d.hardware
	if hw == nil {
		return nil
	}
	d.hardware = nil
	err := errors.Join(d.cuda.Wait(context.Background()), check(d.api.CuvidDestroyDecoder(hw.handle)))
	if hw.defaultStream != nil {
		err = errors.Join(err, hw.defaultStream.Close())
	}
	for _, s := range hw.surfaces {
		if s.copied != nil {
			err = errors.Join(err, s.copied.Close())
		}
	}
	return err
}
