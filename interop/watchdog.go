package interop

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/cu"
)

// When one side dies, the other is left waiting on the GPU for signals that will never come,
// and the caller may be blocked in a wait of their own. So a goroutine looks for such a death
// and then gives the dead side's signals in its place.
type watchdog struct {
	dev      *Device
	spare    *cu.Stream // signals in place of a lost Vulkan device
	quit     chan struct{}
	finished chan struct{}
}

const (
	watchInterval  = 100 * time.Millisecond
	rescueInterval = time.Millisecond
)

func startWatchdog(d *Device) (*watchdog, error) {
	spare, err := d.cuda.NewStream()
	if err != nil {
		return nil, err
	}
	w := &watchdog{d, spare, make(chan struct{}), make(chan struct{})}
	go w.run()
	return w, nil
}

func (w *watchdog) stop() {
	close(w.quit)
	<-w.finished
}

func (w *watchdog) run() {
	defer close(w.finished)
	timer := time.NewTimer(watchInterval)
	defer timer.Stop()
	for {
		select {
		case <-w.quit:
			return
		case <-timer.C:
		}
		interval := watchInterval
		for _, ex := range w.dev.allExchanges() {
			if w.tend(ex) {
				interval = rescueInterval
			}
		}
		timer.Reset(interval)
	}
}

// tend reports whether the exchange has work that is still being rescued.
func (w *watchdog) tend(ex *exchange) (rescuing bool) {
	cudaIdle := ex.probe()
	w.dev.mu.Lock()
	vulkanLost, cudaDead := w.dev.vulkanLost, w.dev.cudaDead
	w.dev.mu.Unlock()
	for _, s := range ex.slots {
		ex.mu.Lock()
		submitted, next := s.submitted, s.completed+1
		nextIsCUDA := slices.Contains(s.cudaValues, next)
		ex.mu.Unlock()
		// A failed signal is tried again in the next round.
		switch {
		case vulkanLost && !cudaDead && !cudaIdle:
			// The value cannot be read, and a turn of CUDA's that runs now will lower it again.
			_ = w.spare.SignalSemaphore(s.semaphore, submitted)
			rescuing = true
		case cudaDead && !vulkanLost && next <= submitted:
			// One at a time, as a signal must not overtake Vulkan's own.
			if nextIsCUDA {
				_ = s.timeline.Signal(next)
			}
			rescuing = true
		}
	}
	return rescuing
}

// probe asks both drivers how the exchange's work stands, which brings a failure to light.
func (ex *exchange) probe() (cudaIdle bool) {
	cudaIdle = true
	for _, st := range ex.stages {
		if st.stream != nil {
			done, err := st.stream.Done()
			cudaIdle = ex.dev.observe(err) == nil && done && cudaIdle
		}
	}
	for _, s := range ex.slots {
		if value, err := s.timeline.Value(); ex.dev.observe(err) == nil {
			ex.mu.Lock()
			s.reach(value)
			ex.mu.Unlock()
		}
	}
	return cudaIdle
}

// observe passes a driver's error on. If it means that a side has died, every hand-over is
// told, so the caller must not hold an exchange's lock.
func (d *Device) observe(err error) error {
	lost, fault := errors.Is(err, ErrDeviceLost), errors.Is(err, ErrKernelFault)
	if !lost && !fault {
		return err
	}
	d.mu.Lock()
	first := d.failure == nil
	d.failure = cmp.Or(d.failure, err)
	d.vulkanLost, d.cudaDead = d.vulkanLost || lost, d.cudaDead || fault
	d.mu.Unlock()
	if first {
		d.logger.Error("interop: the device has failed", "error", err)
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
