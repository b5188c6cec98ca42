package interop

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/vk"
)

// When one side dies, the other is left waiting on the GPU for signals that will never come,
// and the caller may be blocked in a wait of their own. So the watchdog looks for such a death,
// and then gives the dead side's signals from the host.
//
// Each side has its own goroutine: while a stream waits in vain, a call that frees CUDA memory
// blocks and holds up all other CUDA calls, so Vulkan's rescue must make none.
type watchdog struct {
	dev *Device
	// These idle objects are asked how each side is. A hand-over's own will not do: its stream may
	// be closing or capturing a graph, and reading its timeline makes the validation layer take
	// the submissions that wait on it for finished.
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

// probeCUDA takes any error for a death, as an idle stream has none of its own.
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

// signalForCUDA gives a dead CUDA's signals one at a time, as none may overtake one of Vulkan's.
func (ex *exchange) signalForCUDA() (again bool) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	for _, s := range ex.slots {
		for next := s.completed + 1; next <= s.submitted; next++ {
			reached, err := s.reached(next)
			if reached {
				continue
			}
			if again = again || err == nil; slices.Contains(s.cudaValues, next) {
				_ = s.byCUDA.vulkan.Signal(next) // if this fails, the next round tries again
			}
			break
		}
	}
	return again
}

// signalForVulkan lets CUDA's streams run out after Vulkan is lost. One more turn may be on its way
// to the queue.
func (ex *exchange) signalForVulkan() (again bool) {
	ex.mu.Lock()
	defer ex.mu.Unlock()
	for _, s := range ex.slots {
		s.forced = s.forced || s.byVulkan.vulkan.Signal(s.submitted+2) == nil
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
			ex.shut(err)
		}
	}
	return err
}

func (d *Device) failed() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.failure
}

// confirm is for work that has finished, which it also does after a kernel before it has crashed.
func (d *Device) confirm() error {
	d.watch.probeCUDA()
	return d.failed()
}
