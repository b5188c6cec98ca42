package demux

import (
	"math"
	"math/bits"
	"time"
)

// duration converts ticks of num/den seconds each, saturating where a Duration would overflow.
func duration(ticks int64, num, den uint32) time.Duration {
	if ticks < 0 {
		return -duration(-max(ticks, -math.MaxInt64), num, den)
	}
	high, low := bits.Mul64(uint64(ticks), uint64(num)*uint64(time.Second))
	if high >= uint64(den) {
		return math.MaxInt64
	}
	ns, _ := bits.Div64(high, low, uint64(den))
	return time.Duration(min(ns, math.MaxInt64))
}
