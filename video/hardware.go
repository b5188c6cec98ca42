package video

import (
	"context"
	"errors"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/video/internal/vp9"
)

// A hardwareDecoder is one of NVDEC's decoders, made for one coded format. It never crops or scales: a
// frame's pointers skip what is not visible.
type hardwareDecoder struct {
	handle uintptr
	// coded is the format that it decodes now, and largest is the format that it was made for.
	coded, largest codedFormat
	surfaces       []decodeSurface
}

// A codedFormat is a picture's size before cropping, and its bits a sample.
type codedFormat struct{ width, height, bits int }

// supported has what each GPU has said that it can decode, so that a new decoder need not ask again.
var supported sync.Map

type capability struct {
	gpu   [16]byte
	codec Codec
	bits  int
}

func (d *Decoder) capabilities(bits int) (nvdecapi.CUVIDDECODECAPS, error) {
	key := capability{d.dev.CUDA().Device().UUID, d.desc.Codec, bits}
	if known, ok := supported.Load(key); ok {
		return known.(nvdecapi.CUVIDDECODECAPS), nil
	}
	caps := nvdecapi.CUVIDDECODECAPS{
		ECodecType:      codecs[d.desc.Codec],
		EChromaFormat:   nvdecapi.CudaVideoChromaFormat_420,
		NBitDepthMinus8: uint32(bits - 8),
	}
	if err := check(d.api.CuvidGetDecoderCaps(&caps)); err != nil {
		return caps, err
	}
	if caps.BIsSupported == 0 {
		gpu := d.dev.CUDA().Device().Name
		return caps, errs.New(errs.ErrNotSupported, "video: %s cannot decode %d-bit %v", gpu, bits, d.desc.Codec)
	}
	supported.Store(key, caps)
	return caps, nil
}

// chromaName names a value of cudaVideoChromaFormat other than 4:2:0.
func chromaName(format uint32) string {
	const monochrome, halfWidth = 0, 2
	switch format {
	case monochrome:
		return "absent"
	case halfWidth:
		return "4:2:2"
	}
	return "4:4:4"
}

// onSequence is the parser's callback for a new sequence header. It makes sure that there is a hardware
// decoder for the sequence, and returns the number of surfaces that the parser may use.
func (d *Decoder) onSequence(format *nvdecapi.CUVIDEOFORMAT) (int, error) {
	const maxSurfaces = 32
	if format.Chroma_format != nvdecapi.CudaVideoChromaFormat_420 {
		return 0, errs.New(errs.ErrNotSupported,
			"video: the stream's chroma is %s, and only 4:2:0 is supported", chromaName(format.Chroma_format))
	}
	coded := codedFormat{int(format.Coded_width), int(format.Coded_height), 8 + int(format.Bit_depth_luma_minus8)}
	surfaces := min(int(format.Min_num_decode_surfaces)+framesAhead, maxSurfaces)
	d.display.readFormat(d.desc.Codec, format)
	if hw := d.hardware; hw != nil && hw.coded == coded && hw.largest == coded && len(hw.surfaces) >= surfaces {
		return len(hw.surfaces), nil
	}
	if err := d.changeFormat(coded, surfaces); err != nil {
		return 0, err
	}
	return len(d.hardware.surfaces), nil
}

// changeFormat delivers the frames of the old format, and then resizes or replaces the hardware decoder.
func (d *Decoder) changeFormat(coded codedFormat, surfaces int) error {
	if err := d.deliverAllBut(0); err != nil {
		return err
	}
	if d.hardware != nil && d.desc.Codec == VP9 && !d.vp9.header.Key {
		return d.resizeHardware(coded)
	}
	d.vp9.references = [vp9.Slots]*decodeSurface{}
	if err := d.closeHardware(); err != nil {
		return err
	}
	return d.openHardware(coded, surfaces)
}

// checkCodedFormat refuses a format that this GPU cannot decode.
func (d *Decoder) checkCodedFormat(coded codedFormat) error {
	caps, err := d.capabilities(coded.bits)
	if err != nil {
		return err
	}
	const macroblockPixels = 16 * 16
	minWidth, minHeight := int(caps.NMinWidth), int(caps.NMinHeight)
	maxWidth, maxHeight := min(int(caps.NMaxWidth), MaxSide), min(int(caps.NMaxHeight), MaxSide)
	tooSmall := coded.width < minWidth || coded.height < minHeight
	tooLarge := coded.width > maxWidth || coded.height > maxHeight
	if tooSmall || tooLarge || coded.width*coded.height/macroblockPixels > int(caps.NMaxMBCount) {
		return errs.New(errs.ErrNotSupported,
			"video: the stream is coded at %dx%d, but %s decodes %v from %dx%d to %dx%d, and %d pixels at most",
			coded.width, coded.height, d.dev.CUDA().Device().Name, d.desc.Codec,
			minWidth, minHeight, maxWidth, maxHeight, macroblockPixels*caps.NMaxMBCount)
	}
	return nil
}

func (d *Decoder) openHardware(coded codedFormat, surfaces int) error {
	if err := d.checkCodedFormat(coded); err != nil {
		return err
	}
	width, height := uint64(coded.width), uint64(coded.height)
	info := nvdecapi.CUVIDDECODECREATEINFO{
		CodecType:      codecs[d.desc.Codec],
		ChromaFormat:   nvdecapi.CudaVideoChromaFormat_420,
		BitDepthMinus8: uint64(coded.bits - 8),

		UlWidth: width, UlHeight: height,
		UlTargetWidth: width, UlTargetHeight: height,
		UlMaxWidth: width, UlMaxHeight: height,

		UlNumDecodeSurfaces: uint64(surfaces),
		UlNumOutputSurfaces: 1,
		UlCreationFlags:     nvdecapi.CudaVideoCreate_PreferCUVID,
		OutputFormat:        nvdecapi.CudaVideoSurfaceFormat_NV12,
		DeinterlaceMode:     nvdecapi.CudaVideoDeinterlaceMode_Weave,
	}
	if coded.bits > 8 {
		info.OutputFormat = nvdecapi.CudaVideoSurfaceFormat_P016
	}
	hw := &hardwareDecoder{coded: coded, largest: coded, surfaces: make([]decodeSurface, surfaces)}
	if err := check(d.api.CuvidCreateDecoder(&hw.handle, &info)); err != nil {
		return err
	}
	for i := range hw.surfaces {
		hw.surfaces[i].index = int32(i)
	}
	d.hardware = hw
	return nil
}

// resizeHardware changes the size and keeps the reference pictures, for VP9 that changes its size between
// keyframes.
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
	for _, s := range hw.surfaces {
		if s.copied != nil {
			err = errors.Join(err, s.copied.Close())
		}
	}
	return err
}
