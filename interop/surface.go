package interop

import (
	"cmp"
	"errors"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A Surface is one level of an image as a kernel argument: a cudaSurfaceObject_t, which reads
// and writes the texels' bytes as they are. It owns nothing.
type Surface struct {
	image *Image
	level int
}

// Surface returns a level's surface. If it has none, the launch says why.
func (img *Image) Surface(level int) Surface { return Surface{img, level} }

// Handle returns the CUsurfObject, for a struct argument or another library on the stream route.
// It is 0 if the image is closed or has no such surface.
func (s Surface) Handle() uint64 {
	if s.check() != nil {
		return 0
	}
	return s.image.surfaces[s.level].Handle()
}

func (s Surface) check() error {
	switch img := s.image; {
	case img == nil:
		return errNilArgument
	case img.desc.Linear:
		return errs.Invalid("%s is linear, so it has no surface; use its Rows", img.name)
	case img.array != nil && img.surfaces == nil:
		return errs.New(ErrNotSupported, "%s is %v, and CUDA has no compressed surfaces; copy blocks to its Array",
			img.name, img.desc.Format)
	default:
		return cmp.Or(img.checkOnePlane(), img.checkLevel(s.level))
	}
}

var errNilArgument = errors.New("it is nil")
