package interop

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/interop/internal/turns"
	"github.com/vkcuda/vkcuda/vk"
)

// A watchdog rescues one API when the other dies. The survivor would be left waiting on the GPU for
// signals that never come, and the caller may be blocked in a wait of their own. So the watchdog looks for
// such a death, and then gives the dead side's signals from the host.
//
// Each side is watched by a goroutine of its own. While a stream waits in vain, a call that frees CUDA
// memory blocks and holds up all other CUDA calls, so the goroutine that watches Vulkan must make none.
type watchdog struct {
	dev *Device
	// The watchdog asks these idle objects how each side is. A hand-over's objects will not do: its stream
	// may be closing or capturing a graph, and reading its timeline makes the validation layer take the
	// submissions that wait on that timeline for finished.
	stream   *cu.Stream
	timeline *vk.Timeline

	cudaDead, vulkanLost atomic.Bool
	quit                 chan struct{}
	running              sync.WaitGroup
}

const (
	watchInterval  = 100 * time.Millisecond
	rescueInterval = time.Millisecond
)

func (w *watchdog) start(d *Device) (err error) {
	w.dev, w.quit = d, make(chan struct{})
	if w.stream, err = d.cuda.NewStream(); err != nil {
		return err
	}
	if w.timeline, err = d.vulkan.NewTimeline(vk.TimelineDesc{}); err != nil {
		return err
	}
	w.running.Go(func() { w.watch(w.probeCUDA, (*exchange).signalForCUDA) })
	w.running.Go(func() { w.watch(w.probeVulkan, (*exchange).signalForVulkan) })
	return nil
}

func (w *watchdog) stop() {
	close(w.quit)
	w.running.Wait()
}

// watch asks now and then whether a side is dead. If so it calls rescue on every exchange, and
// again soon if that has more to do.
func (w *watchdog) watch(dead func() bool, rescue func(*exchange) (again bool)) {
	timer := time.NewTimer(watchInterval)
	defer timer.Stop()
	for {
		select {
		case <-w.quit:
			return
		case <-timer.C:
		}
		timer.Reset(watchInterval)
		if !dead() {
			continue
		}
		for _, ex := range w.dev.allExchanges() {
			if rescue(ex) {
				timer.Reset(rescueInterval)
			}
		}
	}
}

// probeCUDA takes any error for a death, because an idle stream has no errors of its own.
func (w *watchdog) probeCUDA() (dead bool) {
	if _, err := w.stream.Done(); err != nil && !errors.Is(err, ErrClosed) {
		_ = w.dev.observe(errs.New(ErrKernelFault, "%w", err))
	}
	return w.cudaDead.Load()
}

func (w *watchdog) probeVulkan() (dead bool) {
	_, err := w.timeline.Value()
	_ = w.dev.observe(err)
	return w.vulkanLost.Load()
}

// signalForCUDA gives the signals of a dead CUDA one at a time, as none may overtake a signal of Vulkan's.
func (ex *exchange) signalForCUDA() (again bool) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	for index := range ex.slots {
		next, found, err := ex.machine.FirstUnreached(index)
		if !found {
			continue
		}
		again = again || err == nil
		if next.Timeline == turns.ByCUDA {
			_ = ex.timeline(next).vulkan.Signal(next.Value) // If this fails, the next round tries again.
		}
	}
	return again
}

// signalForVulkan lets CUDA's streams run out after Vulkan is lost.
func (ex *exchange) signalForVulkan() (again bool) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	for index, s := range ex.slots {
		if s.rescued {
			continue
		}
		// One more turn may be on its way to the queue, and the host's signal must be above that turn's.
		err := s.timelines[turns.ByVulkan].vulkan.Signal(ex.machine.Submitted(index) + 2)
		s.rescued = err == nil
	}
	return false
}

// observe passes a driver's error on. If it means that a side has died, every hand-over is
// told, so the caller must not hold an exchange's lock.
func (d *Device) observe(err error) error {
	var dead *atomic.Bool
	switch {
	case errors.Is(err, ErrDeviceLost):
		dead = &d.watch.vulkanLost
	case errors.Is(err, ErrKernelFault):
		dead = &d.watch.cudaDead
	default:
		return err
	}
	d.mu.Lock()
	first := d.failure == nil
	d.failure = cmp.Or(d.failure, err)
	d.mu.Unlock()
	dead.Store(true)
	if first {
		d.logger.Error("interop: the device has failed", "error", err)
		d.end(err)
		for _, ex := range d.allExchanges() {
			ex.fail(err)
		}
	}
	return err
}

func (d *Device) failed() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.failure
}

// checkForCrash returns the device's failure, if any, once some work has finished. The watchdog makes work
// finish after a crash too, so finishing alone does not show that the results are good.
func (d *Device) checkForCrash() error {
	d.watch.probeCUDA()
	return d.failed()
}
