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

// A slot is one hand-over: resources and the count that orders the turns on them. Each turn waits
// for the value that the one before signals, and signals the next.
//
// Each side signals on a timeline of its own. The validation layer does not see CUDA's signals, and
// on a shared timeline it takes a later one of Vulkan's for the one awaited, and hangs.
type slot struct {
	ex      *exchange
	index   int
	members []Resource
	images  []*Image
	buffers []*Buffer
	slotBarriers
	byCUDA, byVulkan timeline

	submitted  uint64    // the value that the last submitted turn signals
	last       *timeline // and where
	completed  uint64    // the highest value seen
	cudaValues []uint64  // those in between that are CUDA's to signal
	forced     bool      // whether the host has signalled in place of a lost Vulkan device
	holder     *stage
	turns      uint64 // how many have begun, which identifies the present one
	phase      phase
	data       any
	unsent     uint64 // the sequence number of an ended turn whose kernels wait in pending, or 0

	// These are the holder's.
	pending  pending
	commands []ownCommands
	lastVia  *vk.Device // whose queue the last of Vulkan's turns went to, if that is known
}

// A timeline is one semaphore as each API has it.
type timeline struct {
	vulkan *vk.Timeline
	cuda   *cu.Semaphore
}

// openTimelines leaves CUDA out on the queue route: an exportable semaphore costs milliseconds.
func (s *slot) openTimelines() (err error) {
	d := s.ex.dev
	if s.last = &s.byVulkan; s.ex.route == RouteQueue {
		s.byVulkan.vulkan, err = d.vulkan.NewTimeline(vk.TimelineDesc{Initial: s.submitted})
		return err
	}
	for _, t := range []*timeline{&s.byVulkan, &s.byCUDA} {
		if t.vulkan, err = d.vulkan.NewTimeline(vk.TimelineDesc{Initial: s.submitted, Exportable: true}); err != nil {
			return err
		}
		if t.cuda, err = d.importSemaphore(SemaphoreSource{Semaphore: t.vulkan.Handle()}); err != nil {
			return err
		}
	}
	return nil
}

// closeInCUDA also waits for the streams that used it.
func (t *timeline) closeInCUDA() error {
	if t.cuda == nil {
		return nil
	}
	return t.cuda.Close()
}

func (t *timeline) closeInVulkan() error {
	if t.vulkan == nil {
		return nil
	}
	return t.vulkan.Close()
}

// timelineOf returns where a value that is still outstanding is signalled. The exchange must be locked.
func (s *slot) timelineOf(value uint64) *vk.Timeline {
	if slices.Contains(s.cudaValues, value) {
		return s.byCUDA.vulkan
	}
	return s.byVulkan.vulkan
}

// reach notes that the turns up to value have finished. The exchange must be locked.
func (s *slot) reach(value uint64) {
	s.completed = max(s.completed, min(value, s.submitted))
	s.cudaValues = slices.DeleteFunc(s.cudaValues, func(pending uint64) bool { return pending <= s.completed })
}

// nextStop returns what to wait for on the way to value: Vulkan's first unfinished signal up to
// there, if any. The validation layer cannot follow the order through CUDA's turns, and believes
// that commands are pending until it is told of their own signal. The exchange must be locked.
func (s *slot) nextStop(value uint64) uint64 {
	stop := s.completed + 1
	for stop < value && slices.Contains(s.cudaValues, stop) {
		stop++
	}
	return stop
}

// reached reports, without blocking, whether the count is at value. The exchange must be locked.
func (s *slot) reached(value uint64) (bool, error) {
	for s.completed < value {
		stop := s.nextStop(value)
		if reached, err := innerVK.Reached(s.timelineOf(stop), stop, 0); !reached {
			return false, err
		}
		s.reach(stop)
	}
	return true, nil
}

// await blocks until the count reaches value, or reason gives an error. The exchange must be
// locked, and is unlocked meanwhile.
func (s *slot) await(ctx context.Context, value uint64, reason func() error) error {
	const slice = 10 * time.Millisecond // between looks for a reason to give up
	for s.completed < value {
		if err := cmp.Or(reason(), ctx.Err()); err != nil {
			return err
		}
		stop := s.nextStop(value)
		timeline := s.timelineOf(stop)
		s.ex.mu.Unlock()
		reached, err := innerVK.Reached(timeline, stop, slice)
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
