package video

import "time"

// A clock keeps packets' times until their frames are shown. NVIDIA's parser is given only the
// packets' numbers: it sorts what it is given, which goes wrong when times restart or packets are lost.
type clock struct {
	packets int64
	recent  [64]time.Duration // by packet number
	newest  stamp
}

// A stamp is a packet's time, and which run of rising times it is in.
type stamp struct {
	time time.Duration
	run  int
}

// add returns the packet's number.
func (c *clock) add(t time.Duration) int64 {
	if t < c.newest.time {
		c.newest.run++
	}
	c.packets++
	c.newest.time, c.recent[c.packets%int64(len(c.recent))] = t, t
	return c.packets
}

// timeOf is for codecs that show their packets in order, and may show one surface twice.
func (c *clock) timeOf(packet int64) time.Duration {
	return c.recent[uint64(packet)%uint64(len(c.recent))]
}

// takeTime gives the surface that is shown next the earliest time of its run that is still waiting.
// That is its own, unless the times are in decoding order.
func takeTime(shown *surface, all []surface) time.Duration {
	for i := range all {
		if other := &all[i]; other.waiting && other.stamp.run == shown.stamp.run && other.stamp.time < shown.stamp.time {
			shown.stamp, other.stamp = other.stamp, shown.stamp
		}
	}
	shown.waiting = false
	return shown.stamp.time
}
