// Package bitread reads the fields of a codec's header, so that one check covers many reads.
package bitread

import "github.com/bluenviron/mediacommon/v2/pkg/bits"

// A Reader takes the most significant bit first.
type Reader struct {
	Data []byte
	// Short is set by any read that fails.
	Short bool

	at int
}

// Bits reads from 1 to 32 bits.
func (r *Reader) Bits(n uint32) uint32 {
	if n == 0 || n > 32 {
		r.Short = true
		return 0
	}
	v, err := bits.ReadBits(r.Data, &r.at, int(n))
	r.Short = r.Short || err != nil
	return uint32(v)
}

// Flag reads one bit.
func (r *Reader) Flag() bool { return r.Bits(1) == 1 }

// Golomb reads an Exp-Golomb code. It also serves for a signed field that is only compared or skipped.
func (r *Reader) Golomb() uint32 {
	v, err := bits.ReadGolombUnsigned(r.Data, &r.at)
	r.Short = r.Short || err != nil
	return v
}

// SkipGolombs skips n Exp-Golomb codes.
func (r *Reader) SkipGolombs(n uint32) {
	for ; n > 0 && !r.Short; n-- {
		r.Golomb()
	}
}
