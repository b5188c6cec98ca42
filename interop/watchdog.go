package interop

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vkcuda/vkcuda/vk"
)

// When one side dies, the other is left waiting on the GPU for signals that will never come,
// and the caller may be blocked in a wait of their own. So the watchdog looks for such a death,
// and then gives the dead side's signals from the host.
//
// Each side has its own goroutine: while a stream waits in vain, a call that frees CUDA memory
// blocks and holds up all other CUDA calls, so Vulkan's rescue must make none.
type watchdog struct {
	// sentinel is read to learn whether Vulkan is lost. Reading a hand-over's timeline instead
	// would make the validation layer take the submissions that wait on it for finished.
	sentinel *vk.Timeline
	quit     chan struct{}
	running  sync.WaitGroup
}

const (
	watchInterval  = 100 * time.Millisecond
	rescueInterval = time.Millisecond
)

func (w *watchdog) start(d *Device) (err error) {
	if w.sentinel, err = d.vulkan.NewTimeline(vk.TimelineDesc{}); err != nil {
		return err
	}
	w.quit = make(chan struct{})
	w.running.Go(func() { w.watch(d, (*exchange).tendCUDA) })
	w.running.Go(func() { w.watch(d, w.tendVulkan) })
	return nil
}

func (w *watchdog) stop() {
	close(w.quit)
	w.running.Wait()
}

// watch calls tend on every exchange now and then, and again soon if it asks for that.
func (w *watchdog) watch(d *Device, tend func(*exchange) (again bool)) {
	timer := time.NewTimer(watchInterval)
	defer timer.Stop()
	var exchanges []*exchange
	for {
		select {
		case <-w.quit:
			return
		case <-timer.C:
		}
		interval := watchInterval
		exchanges = d.appendExchanges(exchanges[:0])
		for _, ex := range exchanges {
			if tend(ex) {
				interval = rescueInterval
			}
		}
		clear(exchanges)
		timer.Reset(interval)
	}
}

// probeCUDA brings a kernel's crash to light.
func (ex *exchange) probeCUDA() {
	for _, st := range ex.stages {
		if st.stream != nil {
			_, err := st.stream.Done()
			_ = ex.dev.observe(err)
		}
	}
}

// tendCUDA gives a dead CUDA's signals one at a time, as none may overtake one of Vulkan's.
func (ex *exchange) tendCUDA() (again bool) {
	if ex.probeCUDA(); !ex.dev.cudaDead.Load() {
		return false
	}
	for _, s := range ex.slots {
		if s.poll() != nil {
			continue
		}
		ex.mu.Lock()
		next := s.completed + 1
		pending, isCUDAs := next <= s.submitted, slices.Contains(s.cudaValues, next)
		ex.mu.Unlock()
		if isCUDAs {
			_ = s.timeline.Signal(next) // if this fails, the next round tries again
		}
		again = again || pending
	}
	return again
}

// tendVulkan lets CUDA's streams run out after Vulkan is lost. The timelines can no longer be
// read, and a turn of CUDA's that then runs may set one back, so each round goes higher.
func (w *watchdog) tendVulkan(ex *exchange) (again bool) {
	_, err := w.sentinel.Value()
	if _ = ex.dev.observe(err); !ex.dev.vulkanLost.Load() {
		return false
	}
	for _, s := range ex.slots {
		ex.mu.Lock()
		s.forced = max(s.forced, s.submitted+1) + 1
		value := s.forced
		ex.mu.Unlock()
		_ = s.timeline.Signal(value)
	}
	return false
}

func (s *slot) poll() error {
	value, err := s.timeline.Value()
	if err != nil {
		return s.ex.dev.observe(err)
	}
	s.ex.mu.Lock()
	defer s.ex.mu.Unlock()
	s.reach(value)
	return nil
}

// observe passes a driver's error on. If it means that a side has died, every hand-over is
// told, so the caller must not hold an exchange's lock.
func (d *Device) observe(err error) error {
	var dead *atomic.Bool
	switch {
	case errors.Is(err, ErrDeviceLost):
		dead = &d.vulkanLost
	case errors.Is(err, ErrKernelFault):
		dead = &d.cudaDead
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
		for _, ex := range d.appendExchanges(nil) {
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
