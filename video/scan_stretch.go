package video

import (
	"slices"
	"time"
)

// A stretch is what a picker has learnt since its last seek.
type stretch struct {
	// landed is the time that the source went to, and hiddenRun counts the hidden frames since the last other.
	landed    time.Duration
	hiddenRun int
	// integrity and leading foresee which pictures a decoder will not deliver, at the start of a stream.
	integrity integrity
	leading   condition
	// frames has the latest frame that is not later than the target, and those that are later.
	frames []numberedTime
	// keys has the keys that a part could start at. openKey joins them when the frame after it has come.
	keys    []numberedTime
	openKey *numberedTime
	ended   bool
}

// A numberedTime is a frame, or a key, by the number and the time of its packet.
type numberedTime struct {
	number int
	time   time.Duration
	hidden bool
}

// note adds a packet that starts a frame to the frames and the keys.
func (s *stretch) note(packet outlinedPacket, frame numberedTime) {
	found := packet.found
	// If a leading picture is not earlier than its key, the times count in decoding order, and a part that started at
	// the key would give its frames other times.
	if key := s.openKey; key != nil && (!found.Leading || packet.Time < key.time) {
		s.keys = append(s.keys, *key)
	}
	s.openKey = nil
	if found.Closed {
		s.keys = append(s.keys, frame)
	} else if found.Key {
		s.openKey = new(frame)
	}
	s.hiddenRun++
	if !packet.Hidden {
		s.hiddenRun = 0
	}
	standing := s.integrity.admit(found.Access, found.Intra)
	if standing.entry == standing.number {
		s.leading = standing.leading
	}
	if found.Frames > 0 && standing.condition != unusable && (!found.Leading || s.leading != unusable) {
		s.frames = append(s.frames, frame)
	}
}

// onScreen forgets the frames that no target can have any more. It returns the frame for the target among those so far,
// and counts the pictures that are later.
func (s *stretch) onScreen(target time.Duration) (frame numberedTime, exists bool, later int) {
	for _, f := range s.frames {
		if f.time > target {
			later++
		}
		// The first frame stands for the times before it.
		isBetter := f.time <= target && (f.time >= frame.time || frame.time > target) ||
			frame.time > target && f.time < frame.time
		if !f.hidden && (!exists || isBetter) {
			frame, exists = f, true
		}
	}
	s.frames = slices.DeleteFunc(s.frames, func(f numberedTime) bool {
		return !exists || f != frame && f.time <= target
	})
	return frame, exists, later
}
