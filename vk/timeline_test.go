package vk_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/vk"
)

// waitTogether has many goroutines wait for a value, and signals it once release has returned.
func waitTogether(tb testing.TB, timeline *vk.Timeline, value uint64, goroutines int, release func()) {
	var group sync.WaitGroup
	for range goroutines {
		group.Go(func() {
			if err := timeline.Wait(context.Background(), value); err != nil {
				tb.Error(err)
			}
		})
	}
	release()
	OK(tb, timeline.Signal(value))
	group.Wait()
}

// Every call of vkWaitSemaphores with a timeout holds a thread, and in NVIDIA's driver it also spins. So 64
// goroutines that waited there took 64 threads and three cores.
func TestLongWaitsLeaveTheDriver(t *testing.T) {
	spy := Spy(t)
	_, d := open(t, Logger(t))
	timeline := Must(d.NewTimeline(vk.TimelineDesc{}))(t)
	const goroutines = 64
	var blocked, pollsInARow atomic.Int32
	spy.Override("vkWaitSemaphores", func(a intercept.Args, next intercept.Func) uintptr {
		if timeout := a[2]; timeout == 0 {
			pollsInARow.Add(1)
			return next(a)
		}
		pollsInARow.Store(0)
		now := blocked.Add(1)
		defer blocked.Add(-1)
		if now > goroutines/4 {
			t.Errorf("%d goroutines are blocked in the driver at once", now)
		}
		return next(a)
	})
	spy.Override("vkGetSemaphoreCounterValue", func(a intercept.Args, next intercept.Func) uintptr {
		t.Error("a wait read the timeline's value, which misleads the validation layer")
		return next(a)
	})
	waitTogether(t, timeline, 1, goroutines, func() {
		deadline := time.Now().Add(20 * time.Second)
		for pollsInARow.Load() < 20*goroutines {
			if time.Now().After(deadline) {
				t.Error("the waits go on blocking in the driver")
				return
			}
			time.Sleep(time.Millisecond)
		}
	})
}

// BenchmarkLongWait reports the share of one core that goroutines use while they wait for a second. The target
// is under 20%.
func BenchmarkLongWait(b *testing.B) {
	Use(b)
	instance := Must(vk.NewInstance(vk.InstanceDesc{}))(b)
	defer instance.Close()
	d := Must(instance.NewDevice(sharingDevice(b, instance), vk.DeviceDesc{}))(b)
	cpuTime := func() time.Duration {
		var usage syscall.Rusage
		OK(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for _, goroutines := range []int{1, 64} {
		b.Run(fmt.Sprint("goroutines=", goroutines), func(b *testing.B) {
			timeline := Must(d.NewTimeline(vk.TimelineDesc{}))(b)
			before := cpuTime()
			for value := uint64(1); b.Loop(); value++ {
				waitTogether(b, timeline, value, goroutines, func() { time.Sleep(time.Second) })
			}
			b.ReportMetric(100*float64(cpuTime()-before)/float64(b.Elapsed()), "%core")
		})
	}
}
