package demux

import "testing"

func TestTSClockCountsAcrossItsWrapInBothDirections(t *testing.T) {
	const period = 1 << 33
	var clock tsClock
	for _, step := range []struct{ timestamp, want int64 }{
		{period - 10, 0},
		{period - 15, -5},
		{20, 30},
		{period - 1, 9}, // A B picture is shown before the wrap, but decoded after it.
		{period/2 - 2, period/2 + 8},
		{period - 10, period},
		{5, period + 15},
	} {
		if got := clock.elapsed(step.timestamp); got != step.want {
			t.Errorf("timestamp %d gave %d ticks, want %d", step.timestamp, got, step.want)
		}
	}
}
