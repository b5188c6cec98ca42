package video

import "time"

// A stamp is a packet's time, and which run of rising times it is in. NVIDIA's parser is not given the
// times: it sorts them, which goes wrong when they restart or packets are lost.
type stamp struct {
	time time.Duration
	run  int
}

func (s stamp) next(t time.Duration) stamp {
	if t < s.time {
		s.run++
	}
	return stamp{t, s.run}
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
