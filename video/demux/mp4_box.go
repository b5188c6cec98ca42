package demux

import "iter"

// A box is the body of an MP4 box.
type box []byte

// boxHeader returns a box's type and the size of its body. available counts from the start of the header.
func boxHeader(c *cursor, available int64) (kind string, size int64) {
	size = c.number(4)
	kind = string(c.bytes(4))
	switch size {
	case 0:
		return kind, available - 8
	case 1:
		return kind, c.number(8) - 16
	}
	return kind, size - 8
}

// nextBox returns the next box of the wanted type, or nil. A damaged box sets c.short.
func nextBox(c *cursor, want string) box {
	for len(c.rest) >= 8 {
		kind, size := boxHeader(c, int64(len(c.rest)))
		body := c.bytes(size)
		if kind == want {
			return body
		}
	}
	return nil
}

func (b box) all(kind string) iter.Seq[box] {
	return func(yield func(box) bool) {
		c := cursor{rest: b}
		for {
			child := nextBox(&c, kind)
			if child == nil || !yield(child) {
				return
			}
		}
	}
}

func (b box) find(path ...string) box {
	for _, kind := range path {
		b = nextBox(&cursor{rest: b}, kind)
	}
	return b
}

// fields starts a box that has a version and flags. The version sets the width of its times, in bytes.
func (b box) fields() (c cursor, timeBytes, flags int64) {
	c = cursor{rest: b}
	version := c.number(1)
	timeBytes = 4
	if version == 1 {
		timeBytes = 8
	}
	flags = c.number(3)
	return c, timeBytes, flags
}

// afterDates returns the field after the two dates: the timescale of mvhd and mdhd, or the ID of tkhd.
func (b box) afterDates() int64 {
	c, timeBytes, _ := b.fields()
	c.skip(2 * timeBytes)
	return c.number(4)
}

// rows returns the rows of a counted table, as far as they are there.
func (b box) rows(rowBytes int64) cursor {
	c, _, _ := b.fields()
	size := c.number(4) * rowBytes
	return cursor{rest: c.bytes(min(size, int64(len(c.rest))))}
}
