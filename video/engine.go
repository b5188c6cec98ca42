package video

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/video/internal/vp9"
)

// An engine is the hardware's decoder. It never crops or scales: a frame's pointers skip what is not
// visible.
type engine struct {
	handle         uintptr
	coded, largest codedFormat
	surfaces       []surface
}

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
	caps := nvdecapi.CUVIDDECODECAPS{ECodecType: codecs[d.desc.Codec], EChromaFormat: nvdecapi.CudaVideoChromaFormat_420, NBitDepthMinus8: uint32(bits - 8)}
	err := check(d.api.CuvidGetDecoderCaps(&caps))
	if err == nil && caps.BIsSupported == 0 {
		err = errs.New(errs.ErrNotSupported, "video: %s cannot decode %d-bit %v", d.dev.CUDA().Device().Name, bits, d.desc.Codec)
	} else if err == nil {
		supported.Store(key, caps)
	}
	return caps, err
}

// onSequence returns the number of surfaces that the parser may use.
func (d *Decoder) onSequence(format *nvdecapi.CUVIDEOFORMAT) (int, error) {
	const maxSurfaces = 32
	if format.Chroma_format != nvdecapi.CudaVideoChromaFormat_420 {
		return 0, errs.New(errs.ErrNotSupported, "video: the stream's chroma is %s, and only 4:2:0 is supported", [...]string{"absent", "", "4:2:2", "4:4:4"}[format.Chroma_format%4])
	}
	coded := codedFormat{int(format.Coded_width), int(format.Coded_height), 8 + int(format.Bit_depth_luma_minus8)}
	surfaces := min(int(format.Min_num_decode_surfaces)+framesAhead, maxSurfaces)
	d.signal.readFormat(d.desc.Codec, format)
	if e := d.engine; e != nil && e.coded == coded && e.largest == coded && len(e.surfaces) >= surfaces {
		return len(e.surfaces), nil
	}
	err := d.deliverAllBut(0)
	if err == nil && d.engine != nil && d.desc.Codec == VP9 && !d.vp9.header.Key {
		err = d.resizeEngine(coded)
	} else if err == nil {
		d.vp9.slots = [vp9.Slots]*surface{}
		err = errors.Join(d.closeEngine(), d.openEngine(coded, surfaces))
	}
	if err != nil {
		return 0, err
	}
	return len(d.engine.surfaces), nil
}

func (d *Decoder) openEngine(coded codedFormat, surfaces int) error {
	caps, err := d.capabilities(coded.bits)
	if err != nil {
		return err
	}
	const macroblock = 16 * 16
	caps.NMaxWidth, caps.NMaxHeight = min(caps.NMaxWidth, MaxSide), min(caps.NMaxHeight, MaxSide)
	if coded.width < int(caps.NMinWidth) || coded.height < int(caps.NMinHeight) || coded.width > int(caps.NMaxWidth) || coded.height > int(caps.NMaxHeight) ||
		coded.width*coded.height/macroblock > int(caps.NMaxMBCount) {
		return errs.New(errs.ErrNotSupported, "video: the stream is coded at %dx%d, but %s decodes %v from %dx%d to %dx%d, and %d pixels at most", coded.width, coded.height,
			d.dev.CUDA().Device().Name, d.desc.Codec, caps.NMinWidth, caps.NMinHeight, caps.NMaxWidth, caps.NMaxHeight, macroblock*caps.NMaxMBCount)
	}
	info := nvdecapi.CUVIDDECODECREATEINFO{
		CodecType: codecs[d.desc.Codec], ChromaFormat: nvdecapi.CudaVideoChromaFormat_420, BitDepthMinus8: uint64(coded.bits - 8),
		UlWidth: uint64(coded.width), UlHeight: uint64(coded.height), UlTargetWidth: uint64(coded.width), UlTargetHeight: uint64(coded.height),
		UlMaxWidth: uint64(coded.width), UlMaxHeight: uint64(coded.height),
		UlNumDecodeSurfaces: uint64(surfaces), UlNumOutputSurfaces: 1, UlCreationFlags: nvdecapi.CudaVideoCreate_PreferCUVID,
		OutputFormat: nvdecapi.CudaVideoSurfaceFormat_NV12, DeinterlaceMode: nvdecapi.CudaVideoDeinterlaceMode_Weave,
	}
	if coded.bits > 8 {
		info.OutputFormat = nvdecapi.CudaVideoSurfaceFormat_P016
	}
	e := &engine{coded: coded, largest: coded, surfaces: make([]surface, surfaces)}
	if err := check(d.api.CuvidCreateDecoder(&e.handle, &info)); err != nil {
		return err
	}
	for i := range e.surfaces {
		e.surfaces[i].index = int32(i)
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
		UlWidth: uint32(coded.width), UlHeight: uint32(coded.height), UlTargetWidth: uint32(coded.width), UlTargetHeight: uint32(coded.height),
		UlNumDecodeSurfaces: uint32(len(e.surfaces)),
	}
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
