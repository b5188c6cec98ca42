package video

import (
	"cmp"
	"math"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// Corrections say what to do to a picture, as it is converted to RGB, so that it looks right on an ordinary display.
// They all happen in the conversion's one pass. One that a picture does not need costs nothing.
type Corrections struct {
	// Upright applies Format.Orientation.
	Upright bool
	// SquareSamples applies Format.SampleAspect, by stretching one side up to fourfold. It only chooses the size of a
	// feed's images, because a picture always fills the image that it is converted into.
	SquareSamples bool
	// Deinterlace keeps the field that was taken first. Each sample of the other field becomes the median of itself and
	// the samples above and below it.
	Deinterlace bool
	// ToneMap converts the primaries to BT.709's, and brings PQ and HLG into the standard range. The curve is the EETF
	// of ITU-R BT.2390, from a peak of 1,000 cd/m² to one of 203, applied to the largest of red, green and blue.
	ToneMap bool
}

var allCorrections = Corrections{Upright: true, SquareSamples: true, Deinterlace: true, ToneMap: true}

// maxStretch keeps a file's sample aspect ratio from asking for a huge image.
const maxStretch = 4

// aspect returns the sample aspect ratio, or 1 if it is unknown or senseless.
func (f Format) aspect() float64 {
	if f.SampleAspect > 0 && !math.IsInf(f.SampleAspect, 0) {
		return f.SampleAspect
	}
	return 1
}

func (o Orientation) swapsSides() bool { return o.Rotation == 90 || o.Rotation == 270 }

// imageSize returns the size of the image that holds a corrected picture with no loss of detail.
func (c Corrections) imageSize(f Format) (width, height int) {
	width, height = f.Width, f.Height
	if c.SquareSamples {
		stretch := func(side int, factor float64) int {
			return min(int(math.Round(float64(side)*min(max(factor, 1), maxStretch))), MaxSide)
		}
		width, height = stretch(width, f.aspect()), stretch(height, 1/f.aspect())
	}
	if c.Upright && f.Orientation.swapsSides() {
		return height, width
	}
	return width, height
}

// result describes a picture after it has been corrected and scaled to fill an image.
func (c Corrections) result(f Format, width, height int) Format {
	if c.Deinterlace {
		f.Fields = Progressive
	}
	if c.ToneMap {
		f.Color.Transfer, f.Color.Primaries = SDR, PrimariesBT709
	}
	if c.Upright {
		if f.Orientation.swapsSides() {
			f.Width, f.Height = f.Height, f.Width
			if f.aspect() != 1 {
				f.SampleAspect = 1 / f.aspect()
			}
		}
		f.Orientation = Orientation{}
	}
	if width == f.Width && height == f.Height {
		return f
	}
	f.SampleAspect = f.aspect() * float64(f.Width*height) / float64(f.Height*width)
	if math.Abs(f.SampleAspect-1)*float64(min(width, height)) <= 0.5 {
		f.SampleAspect = 1 // What is left comes from rounding a side to whole texels.
	}
	f.Width, f.Height = width, height
	return f
}

// rawCorrection is struct Correction of picture.cuh. The zero value changes nothing.
type rawCorrection struct {
	transpose, flipX, flipY int32
	fields                  int32
	mapsColor, transfer     int32
	toBT709                 [3][3]float32
}

// toBT709 has the matrices that take linear light in each set of primaries to BT.709's. All have D65 as white.
var toBT709 = [...][3][3]float32{
	PrimariesBT709: {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
	PrimariesBT2020: {
		{1.660491, -0.587641, -0.072850}, {-0.124550, 1.132900, -0.008349}, {-0.018151, -0.100579, 1.118730},
	},
	PrimariesP3: {{1.224940, -0.224940, 0}, {-0.042057, 1.042057, 0}, {-0.019638, -0.078636, 1.098274}},
}

// raw returns the corrections that a picture needs.
func (c Corrections) raw(f Format) (raw rawCorrection, err error) {
	if err := c.check(f); err != nil {
		return raw, err
	}
	if c.Upright {
		rotation := f.Orientation.Rotation
		raw.transpose = flag(f.Orientation.swapsSides())
		raw.flipX = flag((rotation == 180 || rotation == 270) != f.Orientation.Mirrored)
		raw.flipY = flag(rotation == 90 || rotation == 180)
	}
	if c.Deinterlace {
		raw.fields = int32(f.Fields)
	}
	if c.ToneMap && (f.Color.Transfer != SDR || f.Color.Primaries != PrimariesBT709) {
		raw.mapsColor, raw.transfer, raw.toBT709 = 1, int32(f.Color.Transfer), toBT709[f.Color.Primaries]
	}
	return raw, nil
}

// check looks only at the fields that the corrections read.
func (c Corrections) check(f Format) error {
	if r := f.Orientation.Rotation; c.Upright && (r < 0 || r > 270 || r%90 != 0) {
		return errs.Invalid("video: Orientation.Rotation is %d; it must be 0, 90, 180 or 270", r)
	}
	if c.Deinterlace {
		if err := errs.Range("video: Picture.Fields", int(f.Fields), 0, int(BottomFieldFirst)); err != nil {
			return err
		}
	}
	if !c.ToneMap {
		return nil
	}
	return cmp.Or(
		errs.Range("video: Color.Transfer", int(f.Color.Transfer), 0, int(HLG)),
		errs.Range("video: Color.Primaries", int(f.Color.Primaries), 0, len(toBT709)-1),
	)
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}
