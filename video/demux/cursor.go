package demux

// A cursor reads big-endian fields. Past the end it gives zeros and sets short, so one check covers many reads.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) bytes(n int64) []byte {
	if n < 0 || n > int64(len(c.rest)) {
		c.rest = nil
		c.short = true
		return nil
	}
	b := c.rest[:n]
	c.rest = c.rest[n:]
	return b
}

func (c *cursor) skip(n int64) { c.bytes(n) }

// number reads an integer of n bytes, which is unsigned if n is less than eight.
func (c *cursor) number(n int64) (v int64) {
	for _, b := range c.bytes(n) {
		v = v<<8 | int64(b)
	}
	return v
}

// numberIf reads an optional field of n bytes, or returns fallback if the field is not present.
func (c *cursor) numberIf(present bool, n, fallback int64) int64 {
	if present {
		return c.number(n)
	}
	return fallback
}
