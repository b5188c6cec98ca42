package demux

import (
	"io"
	"math/bits"
)

// The flags of tfhd, of trun and of a sample.
const (
	tfhdBase        = 0x1
	tfhdDescription = 0x2
	tfhdDuration    = 0x8
	tfhdSize        = 0x10
	tfhdFlags       = 0x20
	tfhdBaseIsMoof  = 0x20000

	trunOffset     = 0x1
	trunFirstFlags = 0x4
	trunDuration   = 0x100
	trunSize       = 0x200
	trunFlags      = 0x400
	trunShift      = 0x800

	sampleNotKey = 0x10000
)

type sampleDefaults struct{ description, duration, size, flags int64 }

// A fragment lists the samples of a moof box. It follows the other tracks too,
// because a track's data may be placed by where the one before ended.
type fragment struct {
	track *mp4Track
	start int64 // of the moof box
	trafs cursor

	truns    cursor // the rest of the current traf
	wanted   bool
	defaults sampleDefaults
	base     int64

	rows      cursor // the rest of the current trun
	columns   int64
	left      int64
	nextFlags int64
	offset    int64
}

var errDamagedFragment = invalid("an MP4 fragment header is damaged")

func newFragment(track *mp4Track, moof box, start int64) *fragment {
	return &fragment{track: track, start: start, offset: start, trafs: cursor{rest: moof}}
}

func (f *fragment) next() (sample, error) {
	for {
		for f.left == 0 {
			if err := f.advance(); err != nil {
				return sample{}, err
			}
		}
		s := f.row()
		if f.wanted {
			return s, nil
		}
	}
}

func (f *fragment) advance() error {
	trun := nextBox(&f.truns, "trun")
	if trun != nil {
		return f.enterRun(trun)
	}
	traf := nextBox(&f.trafs, "traf")
	switch {
	case f.truns.short || f.trafs.short:
		return errDamagedFragment
	case traf == nil:
		return io.EOF
	}
	return f.enterTrack(traf)
}

func (f *fragment) enterTrack(traf box) error {
	c, _, flags := traf.find("tfhd").fields()
	id := c.number(4)
	if flags&tfhdBaseIsMoof != 0 {
		f.offset = f.start
	}
	f.offset = c.numberIf(flags&tfhdBase != 0, 8, f.offset)
	d := f.track.defaults[id]
	f.defaults = sampleDefaults{
		description: max(c.numberIf(flags&tfhdDescription != 0, 4, d.description), 1),
		duration:    c.numberIf(flags&tfhdDuration != 0, 4, d.duration),
		size:        c.numberIf(flags&tfhdSize != 0, 4, d.size),
		flags:       c.numberIf(flags&tfhdFlags != 0, 4, d.flags),
	}
	if c.short {
		return errDamagedFragment
	}
	f.base = f.offset
	f.wanted = id == f.track.id
	f.truns = cursor{rest: traf}
	tfdt, timeBytes, _ := traf.find("tfdt").fields()
	if f.wanted && !tfdt.short {
		f.track.decoded = tfdt.number(timeBytes)
	}
	return nil
}

func (f *fragment) enterRun(trun box) error {
	c, _, flags := trun.fields()
	count := c.number(4)
	if flags&trunOffset != 0 {
		f.offset = f.base + int64(int32(c.number(4)))
	}
	f.nextFlags = c.numberIf(flags&trunFirstFlags != 0, 4, f.defaults.flags)
	rowBytes := 4 * int64(bits.OnesCount64(uint64(flags&(trunDuration|trunSize|trunFlags|trunShift))))
	f.rows = cursor{rest: c.bytes(count * rowBytes)}
	f.columns = flags
	switch {
	case c.short:
		return errDamagedFragment
	case flags&trunSize == 0 && !f.wanted:
		f.offset += count * f.defaults.size
	case rowBytes == 0 && f.defaults.size == 0: // A file could claim billions of empty samples in no bytes.
		f.track.decoded += count * f.defaults.duration
	default:
		f.left = count
	}
	return nil
}

func (f *fragment) row() sample {
	column := func(flag, fallback int64) int64 { return f.rows.numberIf(f.columns&flag != 0, 4, fallback) }
	length := column(trunDuration, f.defaults.duration)
	size := column(trunSize, f.defaults.size)
	flags := column(trunFlags, f.nextFlags)
	shift := int32(column(trunShift, 0))
	s := sample{
		offset: f.offset, size: size, description: f.defaults.description,
		ticks: f.track.decoded + int64(shift), key: flags&sampleNotKey == 0,
	}
	if f.wanted {
		f.track.decoded += length
	}
	f.offset += size
	f.nextFlags = f.defaults.flags
	f.left--
	return s
}
