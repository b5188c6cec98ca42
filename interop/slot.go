package interop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/vk"
)

// A slot is one hand-over: resources and the timeline that orders the turns on them. Each turn
// waits for the value that the one before signals, and signals the next.
type slot struct {
	ex               *exchange
	index            int
	members          []Resource
	images           []*Image
	buffers          []*Buffer
	acquire, release barriers
	timeline         *vk.Timeline
	semaphore        *cu.Semaphore

	submitted  uint64   // the value that the last submitted turn signals
	completed  uint64   // the highest value seen
	cudaValues []uint64 // those in between that are CUDA's to signal
	forced     uint64   // the last value signalled in place of a lost Vulkan device
	holder     *stage
	turns      uint64 // how many have begun, which identifies the present one
	phase      phase
	data       any
}

func (s *slot) shareTimeline() (err error) {
	d := s.ex.dev
	if s.timeline, err = d.vulkan.NewTimeline(vk.TimelineDesc{Initial: s.submitted, Exportable: true}); err != nil {
		return err
	}
	file, err := s.timeline.Export()
	if err != nil {
		return err
	}
	defer file.Close()
	s.semaphore, err = d.cuda.ImportTimeline(file)
	return err
}

// reach notes that the timeline has reached value. The exchange must be locked.
func (s *slot) reach(value uint64) {
	s.completed = max(s.completed, min(value, s.submitted))
	s.cudaValues = slices.DeleteFunc(s.cudaValues, func(pending uint64) bool { return pending <= s.completed })
}

// nextStop returns what to wait for on the way to value: Vulkan's last unfinished signal up to
// there, if any. Told first of a later signal of CUDA's, the validation layer can go on believing
// that Vulkan's commands are pending. The exchange must be locked.
func (s *slot) nextStop(value uint64) uint64 {
	for stop := value; stop > s.completed; stop-- {
		if !slices.Contains(s.cudaValues, stop) {
			return stop
		}
	}
	return value
}

// reached reports, without blocking, whether the timeline is at value. The exchange must be locked.
func (s *slot) reached(value uint64) (bool, error) {
	for s.completed < value {
		stop := s.nextStop(value)
		if reached, err := s.timeline.Reached(stop, 0); !reached {
			return false, err
		}
		s.reach(stop)
	}
	return true, nil
}

// await blocks until the timeline reaches value, or reason gives an error. The exchange must be
// locked, and is unlocked meanwhile.
func (s *slot) await(ctx context.Context, value uint64, reason func() error) error {
	const slice = 10 * time.Millisecond // between looks for a reason to give up
	for s.completed < value {
		if err := cmp.Or(reason(), ctx.Err()); err != nil {
			return err
		}
		stop := s.nextStop(value)
		s.ex.mu.Unlock()
		reached, err := s.timeline.Reached(stop, slice)
		closed := errors.Is(s.ex.dev.observe(err), ErrClosed) // only ever after its work has finished
		s.ex.mu.Lock()
		if reached || closed {
			s.reach(stop)
		} else if err != nil {
			return err
		}
	}
	return reason()
}

func noReason() error { return nil }
