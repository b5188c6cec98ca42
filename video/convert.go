package video

import (
	_ "embed"
	"errors"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/gpu/formats"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

// Without fused multiply-add, a kernel rounds as its Go reference in the tests does.
//go:generate go run ../cmd/vkcuda ptx -option=--fmad=false video.cu

//go:embed video.ptx
var converterPTX []byte

// A Converter has the kernels that convert between pictures and images, each in one pass. The kernels run on
// the stream route. A Converter is safe for concurrent use, and closing the device closes it.
type Converter struct{ toRGBA, toCorrectedRGBA, toPlanes, toTexels, fromRGBA *interop.Kernel }

type namedKernel struct {
	name   string
	kernel **interop.Kernel
}

func (c *Converter) kernels() []namedKernel {
	return []namedKernel{
		{"to_rgba", &c.toRGBA}, {"to_corrected_rgba", &c.toCorrectedRGBA},
		{"to_planes", &c.toPlanes}, {"to_texels", &c.toTexels}, {"from_rgba", &c.fromRGBA},
	}
}

// NewConverter loads the kernels.
func NewConverter(dev *interop.Device) (_ *Converter, err error) {
	if dev == nil {
		return nil, errNilDevice
	}
	c := new(Converter)
	for _, k := range c.kernels() {
		if *k.kernel, err = dev.LoadKernel(converterPTX, k.name); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

// Close waits for the conversions and unloads the kernels.
func (c *Converter) Close() (err error) {
	for _, k := range c.kernels() {
		if *k.kernel != nil {
			err = errors.Join(err, (*k.kernel).Close())
		}
	}
	return err
}

// These are the values of enum Texel in video.cu.
const (
	texelRGBA8 int32 = iota
	texelBGRA8
	texelRGBA16F
)

// texels has the RGB formats that the kernels read and write. The kernels store values with the video's own
// transfer curve, which is close to what an sRGB format expects.
var texels = map[vk.Format]int32{
	vk.FormatR8G8B8A8Unorm:      texelRGBA8,
	vk.FormatR8G8B8A8Srgb:       texelRGBA8,
	vk.FormatB8G8R8A8Unorm:      texelBGRA8,
	vk.FormatB8G8R8A8Srgb:       texelBGRA8,
	vk.FormatR16G16B16A16Sfloat: texelRGBA16F,
}

// samplesFormat returns the image format that holds the samples as they are.
func (f Format) samplesFormat() vk.Format {
	switch {
	case f.Sampling == Sampling444 && f.Bits == 8:
		return vk.FormatR8G8B8A8Uint
	case f.Sampling == Sampling444:
		return vk.FormatR16G16B16A16Uint
	case f.Bits == 8:
		return vk.FormatNV12
	case f.Bits == 10:
		return vk.FormatP010
	}
	return vk.FormatP016
}

func isRGB(format vk.Format) bool {
	_, found := texels[format]
	return found
}

func checkImage(img *interop.Image) error {
	if img == nil {
		return errs.Invalid("video: the image is nil")
	}
	return checkImageDesc(img.Desc())
}

// checkImageDesc refuses an image that the kernels cannot use.
func checkImageDesc(desc interop.ImageDesc) error {
	knownFormat := isRGB(desc.Format) || desc.Format.Planes() != 1 ||
		desc.Format == vk.FormatR8G8B8A8Uint || desc.Format == vk.FormatR16G16B16A16Uint
	if !knownFormat || desc.Shape != vk.Shape2D || desc.Layers > 1 || desc.Linear {
		return errs.New(errs.ErrNotSupported, "video: the image is %v %v with %d layers; it must be 2D with one, "+
			"not linear, and RGBA8, BGRA8, RGBA16F, NV12, P010, P016, RGBA8UI or RGBA16UI",
			desc.Shape, desc.Format, desc.Layers)
	}
	return nil
}

// ToImage writes a picture into level 0 of an image that the turn holds.
//
// For RGBA8, BGRA8 and RGBA16F it converts the colour and scales to the image's size.
// For NV12, or P010 and P016 with more than 8 bits, it copies the samples of 4:2:0; the image then has the
// picture's size, rounded up to even. For R8G8B8A8Uint, or R16G16B16A16Uint with more than 8 bits, it copies the
// samples of 4:4:4, as Y, Cb and Cr in the first three channels of an image of the picture's size.
func (c *Converter) ToImage(turn interop.CUDATurn, dst *interop.Image, src Picture) error {
	return c.ToImageCorrected(turn, dst, src, Corrections{})
}

// ToImageCorrected is [Converter.ToImage] with corrections, which need an RGB image.
func (c *Converter) ToImageCorrected(
	turn interop.CUDATurn, dst *interop.Image, src Picture, corrections Corrections,
) error {
	if err := checkImage(dst); err != nil {
		return err
	}
	if err := src.check(); err != nil {
		return err
	}
	format := dst.Desc().Format
	if isRGB(format) {
		return c.toRGB(turn, dst, 0, src, corrections)
	}
	if corrections != (Corrections{}) {
		return errs.Invalid("video: corrections need an image of RGBA8, BGRA8 or RGBA16F, not %v", format)
	}
	return c.copySamples(turn, dst, src)
}

// toAllLevels is [Converter.ToImageCorrected] for each level of the image. Only an RGB image may have several.
func (c *Converter) toAllLevels(turn interop.CUDATurn, dst *interop.Image, src Picture, corrections Corrections) error {
	err := c.ToImageCorrected(turn, dst, src, corrections)
	for level := 1; err == nil && level < dst.Desc().Levels; level++ {
		err = c.toRGB(turn, dst, level, src, corrections)
	}
	return err
}

func (c *Converter) toRGB(
	turn interop.CUDATurn, dst *interop.Image, level int, src Picture, corrections Corrections,
) error {
	fix, err := corrections.raw(src.Format)
	if err != nil {
		return err
	}
	width, height := dst.Size(level)
	texel := texels[dst.Desc().Format]
	if src.Sampling == Sampling420 && fix == (rawCorrection{}) {
		return turn.Launch(c.toRGBA, cu.Grid2D(width, height),
			dst.Surface(level), int32(width), int32(height), texel, src.raw(), src.rawColor())
	}
	return turn.Launch(c.toCorrectedRGBA, cu.Grid2D(width, height),
		dst.Surface(level), int32(width), int32(height), texel, src.rawComponents(), src.rawColor(), fix)
}

func (c *Converter) copySamples(turn interop.CUDATurn, dst *interop.Image, src Picture) error {
	desc := dst.Desc()
	sameSize := desc.Width == src.padded(src.Width) && desc.Height == src.padded(src.Height)
	if !sameSize || layoutOf(desc.Format) != layoutOf(src.samplesFormat()) {
		return errs.Invalid("video: a %dx%d picture of %d bits does not fit a %dx%d image of %v; its own format is %v",
			src.Width, src.Height, src.Bits, desc.Width, desc.Height, desc.Format, src.samplesFormat())
	}
	if src.Sampling == Sampling444 {
		return turn.Launch(c.toTexels, cu.Grid2D(desc.Width, desc.Height), dst.Surface(0), src.rawComponents())
	}
	luma, chroma := dst.Plane(0).Surface(0), dst.Plane(1).Surface(0)
	return turn.Launch(c.toPlanes, cu.Grid2D(desc.Width/2, desc.Height/2), luma, chroma, src.raw())
}

// layoutOf gives one format for P010 and P016, which are alike in memory.
func layoutOf(format vk.Format) vk.Format {
	if format == vk.FormatP010 {
		return vk.FormatP016
	}
	return format
}

// FromImage writes level 0 of an RGBA8, BGRA8 or RGBA16F image, which the turn holds, into an 8-bit 4:2:0
// picture of the same size, as an encoder takes it.
func (c *Converter) FromImage(turn interop.CUDATurn, dst Picture, src *interop.Image) error {
	if err := checkImage(src); err != nil {
		return err
	}
	if err := dst.check(); err != nil {
		return err
	}
	desc := src.Desc()
	if dst.Sampling != Sampling420 {
		return errs.New(errs.ErrNotSupported, "video: FromImage writes only 4:2:0 pictures")
	}
	texel, rgb := texels[desc.Format]
	if !rgb || desc.Width != dst.Width || desc.Height != dst.Height || dst.Bits != 8 {
		return errs.Invalid(
			"video: FromImage needs an RGB image and an 8-bit picture of one size, not %dx%d %v and %dx%d of %d bits",
			desc.Width, desc.Height, desc.Format, dst.Width, dst.Height, dst.Bits)
	}
	grid := cu.Grid2D(even(dst.Width)/2, even(dst.Height)/2)
	return turn.Launch(c.fromRGBA, grid, src.Surface(0), texel, dst.raw(), dst.rawColor())
}

// rawPicture is struct Picture of video.cu.
type rawPicture struct {
	luma, chroma               cu.DevicePtr
	pitch, width, height, wide int32
	chromaOffset               [2]float32
}

func (p Picture) raw() rawPicture {
	return rawPicture{
		luma: p.Luma, chroma: p.Chroma,
		pitch: int32(p.Pitch), width: int32(p.Width), height: int32(p.Height),
		wide:         int32(p.sampleBytes() - 1),
		chromaOffset: formats.ChromaOffsets[p.Color.Chroma],
	}
}

// rawComponents is struct Components of picture.cuh.
type rawComponents struct {
	first                      [3]cu.DevicePtr
	pitch, width, height, wide int32
	chromaStep, chromaChannels int32
	chromaOffset               [2]float32
}

func (p Picture) rawComponents() rawComponents {
	chroma := p.chroma()
	raw := rawComponents{
		first: [3]cu.DevicePtr{p.Luma, p.Chroma, p.Cr},
		pitch: int32(p.Pitch), width: int32(p.Width), height: int32(p.Height), wide: int32(p.sampleBytes() - 1),
		chromaStep: int32(chroma.step), chromaChannels: int32(chroma.channels),
	}
	if chroma.channels > 1 {
		raw.first[2] = p.Chroma.Add(p.sampleBytes())
	}
	if chroma.step > 1 {
		raw.chromaOffset = formats.ChromaOffsets[p.Color.Chroma]
	}
	return raw
}

// rawColor is struct Color of picture.cuh.
type rawColor struct {
	lumaShares                                   [2]float32
	lumaZero, lumaRange, chromaZero, chromaRange float32
}

func (p Picture) rawColor() rawColor {
	storedBits := 8 * p.sampleBytes()
	unit := float32(int(1) << (storedBits - 8)) // This is how one step of an 8-bit sample is stored.
	if p.Color.FullRange {
		largest := float32((int(1)<<p.Bits - 1) << (storedBits - p.Bits))
		return rawColor{formats.LumaShares[p.Color.Matrix], 0, largest, 128 * unit, largest}
	}
	return rawColor{formats.LumaShares[p.Color.Matrix], 16 * unit, 219 * unit, 128 * unit, 224 * unit}
}
