package video

import (
	"cmp"
	"context"
	"errors"

	"github.com/vkcuda/vkcuda/internal/errs"
	"github.com/vkcuda/vkcuda/internal/nvdecapi"
)

// An engine is the hardware's decoder. It never crops or scales: a frame's pointers skip what is not
// visible.
type engine struct {
	handle         uintptr
	coded, largest codedFormat
	present        view // how the pictures that come now are shown
	surfaces       []surface
}

type codedFormat struct{ width, height, bits, surfaces int }

type view struct {
	left, top int
	Format
}

func (d *Decoder) capabilities(bits int) (nvdecapi.CUVIDDECODECAPS, error) {
	caps := nvdecapi.CUVIDDECODECAPS{ECodecType: codecs[d.desc.Codec], EChromaFormat: nvdecapi.CudaVideoChromaFormat_420, NBitDepthMinus8: uint32(bits - 8)}
	err := check(d.api.CuvidGetDecoderCaps(&caps))
	if err == nil && caps.BIsSupported == 0 {
		err = errs.New(errs.ErrNotSupported, "video: %s cannot decode %d-bit %v", d.dev.CUDA().Device().Name, bits, d.desc.Codec)
	}
	return caps, err
}

// onSequence returns the number of surfaces that the parser may use.
func (d *Decoder) onSequence(format *nvdecapi.CUVIDEOFORMAT) (int, error) {
	const maxSurfaces = 32
	if format.Chroma_format != nvdecapi.CudaVideoChromaFormat_420 {
		return 0, errs.New(errs.ErrNotSupported, "video: the stream's chroma is %s, and only 4:2:0 is supported", [...]string{"absent", "", "4:2:2", "4:4:4"}[format.Chroma_format%4])
	}
	coded := codedFormat{
		int(format.Coded_width), int(format.Coded_height), 8 + int(format.Bit_depth_luma_minus8), min(int(format.Min_num_decode_surfaces)+framesAhead, maxSurfaces),
	}
	area := format.Display_area
	shown := view{int(area.Left), int(area.Top), Format{int(area.Right - area.Left), int(area.Bottom - area.Top), coded.bits, colorOf(format)}}
	if min(shown.left, shown.top) < 0 || min(shown.Width, shown.Height) < 1 || int(area.Right) > coded.width || int(area.Bottom) > coded.height {
		return 0, errs.Invalid("video: the stream shows %dx%d at %d,%d of a %dx%d picture", shown.Width, shown.Height, shown.left, shown.top, coded.width, coded.height)
	}
	var err error
	switch e := d.engine; {
	case e != nil && e.coded == coded:
	case e != nil && d.headers.predicted:
		err = d.resizeEngine(coded)
	default:
		err = errors.Join(d.closeEngine(), d.openEngine(coded))
	}
	if err != nil {
		return 0, err
	}
	d.engine.present = shown
	return len(d.engine.surfaces), nil
}

// colorOf guesses the matrix from the size, as players do, if the stream does not name a known one.
func colorOf(format *nvdecapi.CUVIDEOFORMAT) Color {
	const fullRangeBit, tallestSD = 1 << 3, 576
	signal := format.Video_signal_description
	matrix, named := map[byte]Matrix{1: BT709, 5: BT601, 6: BT601, 9: BT2020}[signal.Matrix_coefficients] // ITU-T H.273's numbers
	if !named && format.Display_area.Bottom-format.Display_area.Top <= tallestSD {
		matrix = BT601
	}
	return Color{Matrix: matrix, FullRange: signal.BitsFrom_video_format&fullRangeBit != 0}
}

func (d *Decoder) openEngine(coded codedFormat) error {
	caps, err := d.capabilities(coded.bits)
	if err != nil {
		return err
	}
	const macroblock = 16 * 16
	if coded.width < int(caps.NMinWidth) || coded.height < int(caps.NMinHeight) || coded.width > int(caps.NMaxWidth) || coded.height > int(caps.NMaxHeight) ||
		coded.width*coded.height/macroblock > int(caps.NMaxMBCount) {
		return errs.New(errs.ErrNotSupported, "video: the stream is coded at %dx%d, but %s decodes %v from %dx%d to %dx%d, and %d pixels at most", coded.width, coded.height,
			d.dev.CUDA().Device().Name, d.desc.Codec, caps.NMinWidth, caps.NMinHeight, caps.NMaxWidth, caps.NMaxHeight, macroblock*caps.NMaxMBCount)
	}
	info := nvdecapi.CUVIDDECODECREATEINFO{
		CodecType: codecs[d.desc.Codec], ChromaFormat: nvdecapi.CudaVideoChromaFormat_420, BitDepthMinus8: uint64(coded.bits - 8),
		UlWidth: uint64(coded.width), UlHeight: uint64(coded.height), UlTargetWidth: uint64(even(coded.width)), UlTargetHeight: uint64(even(coded.height)),
		UlMaxWidth: uint64(coded.width), UlMaxHeight: uint64(coded.height),
		UlNumDecodeSurfaces: uint64(coded.surfaces), UlNumOutputSurfaces: 1, UlCreationFlags: nvdecapi.CudaVideoCreate_PreferCUVID,
		OutputFormat: nvdecapi.CudaVideoSurfaceFormat_NV12, DeinterlaceMode: nvdecapi.CudaVideoDeinterlaceMode_Weave,
	}
	info.Display_area.Right, info.Display_area.Bottom = int16(info.UlTargetWidth), int16(info.UlTargetHeight)
	if coded.bits > 8 {
		info.OutputFormat = nvdecapi.CudaVideoSurfaceFormat_P016
	}
	e := &engine{coded: coded, largest: coded, surfaces: make([]surface, coded.surfaces)}
	if err := check(d.api.CuvidCreateDecoder(&e.handle, &info)); err != nil {
		return err
	}
	d.engine = e
	return nil
}

// resizeEngine keeps the reference pictures, for VP9 that changes its size between keyframes.
func (d *Decoder) resizeEngine(coded codedFormat) error {
	e := d.engine
	if coded.width > e.largest.width || coded.height > e.largest.height || coded.bits != e.largest.bits {
		return errs.New(errs.ErrNotSupported, "video: without a keyframe, the stream grows to %dx%d, past its keyframe's %dx%d", coded.width, coded.height, e.largest.width, e.largest.height)
	}
	info := nvdecapi.CUVIDRECONFIGUREDECODERINFO{
		UlWidth: uint32(coded.width), UlHeight: uint32(coded.height), UlTargetWidth: uint32(even(coded.width)), UlTargetHeight: uint32(even(coded.height)),
		UlNumDecodeSurfaces: uint32(len(e.surfaces)),
	}
	info.Display_area.Right, info.Display_area.Bottom = int16(info.UlTargetWidth), int16(info.UlTargetHeight)
	if err := cmp.Or(d.cuda.Wait(context.Background()), check(d.api.CuvidReconfigureDecoder(e.handle, &info))); err != nil {
		return err
	}
	e.coded = coded
	return nil
}

// closeEngine waits for the work that reads its last frame. The context must be current.
func (d *Decoder) closeEngine() error {
	e := d.engine
	if d.engine = nil; e == nil {
		return nil
	}
	err := errors.Join(d.cuda.Wait(context.Background()), check(d.api.CuvidDestroyDecoder(e.handle)))
	for _, s := range e.surfaces {
		if s.copied != nil {
			err = errors.Join(err, s.copied.Close())
		}
	}
	return err
}
