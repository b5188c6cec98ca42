package video

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/video/internal/outline"
)

// A splitter cuts a whole stream into parts whose frames, put end to end, are those of one decoder.
//
// It cuts ahead of an exact key. If the key is open, its leading pictures depend on both sides. They then belong to the
// part before, which also decodes the key, hidden.
type splitter struct {
	sink   partSink
	limits partLimits
	// ahead has the packets that are read and not yet given to a part.
	ahead heldPackets
	part  growingPart
}

// A growingPart is what the splitter knows of its last part.
type growingPart struct {
	begun bool
	// length counts the packets from the part's first exact key, before which a decoder may find nothing to decode.
	length int
	// frames is how many frames the packets give, unless unsure is set.
	frames int
	unsure bool
	// lacksHistory says that the stream starts at an open key, and has had no other since.
	lacksHistory bool
}

// splitAll cuts a source's packets into parts. If the source fails, the packets before that still go into parts.
func splitAll(source Source, track Track, keyframesOnly bool, sink partSink, limits partLimits) error {
	next := everyPacket(source, track)
	if keyframesOnly {
		next = everyKeyframe(source, track)
	}
	s := splitter{sink: sink, limits: limits}
	for {
		packet, readErr := next()
		if readErr == nil {
			s.ahead.push(packet)
		}
		if err := s.advance(readErr != nil); err != nil {
			return err
		}
		if readErr == nil {
			continue
		}
		if s.part.begun {
			sink.end(uncounted) // No index depends on the last part's count.
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		}
		return readErr
	}
}

func nextPacket(source Source) (Packet, error) {
	packet, err := source.Next()
	if err != nil {
		return packet, err
	}
	return packet, packet.check()
}

func everyPacket(source Source, track Track) func() (outlinedPacket, error) {
	reader := newOutline(track.Codec, track.ParameterSets)
	return func() (outlinedPacket, error) {
		packet, err := nextPacket(source)
		if err != nil {
			return outlinedPacket{}, err
		}
		return outlined(packet, reader.Read(packet.Data)), nil
	}
}

// everyKeyframe gives each keyframe as a packet that needs no other. It also gives the packets that have no picture,
// so that a decoder can say what is wrong with them.
func everyKeyframe(source Source, track Track) func() (outlinedPacket, error) {
	filter := newKeyframeFilter(track.Codec, track.ParameterSets)
	return func() (outlinedPacket, error) {
		for {
			packet, err := nextPacket(source)
			if err != nil {
				return outlinedPacket{}, err
			}
			switch filter.take(packet) {
			case completesKeyframe:
				return outlined(filter.keyframe, outline.Packet{
					HasPicture: true, Frames: 1, Key: true, Exact: true, Closed: true, Unsure: filter.unsure,
				}), nil
			case hasNoPicture:
				return outlined(packet, outline.Packet{}), nil
			case leftOut:
			}
		}
	}
}

// advance gives packets to parts, until it must read more to tell whether it can cut. ended says that none will come.
func (s *splitter) advance(ended bool) error {
	for len(s.ahead.packets) > 0 {
		first := s.ahead.packets[0]
		group := 0
		if first.found.Exact && !first.found.Unsure && s.part.length >= s.limits.shortest {
			var decided bool
			group, decided = keyGroup(s.ahead.packets, ended)
			const mostHeld = 256
			if !decided && s.ahead.bytes < s.limits.heldBytes && len(s.ahead.packets) < mostHeld {
				return nil
			}
		}
		var err error
		if group > 0 {
			err = s.cut(s.ahead.packets[:group])
		} else {
			err = s.pass(first)
		}
		if err != nil {
			return err
		}
		s.ahead.drop(max(group, 1))
	}
	return nil
}

// keyGroup takes packets that start with an exact key. It returns how many of them the key and its leading pictures
// are, or 0 if a cut is not known to be safe. decided says that more packets would not change the answer.
func keyGroup(packets []outlinedPacket, ended bool) (group int, decided bool) {
	if packets[0].found.Closed {
		return 1, true
	}
	trailing := 0
	for i, p := range packets {
		switch {
		case p.found.Unsure || p.found.Frames > 1:
			return 0, true
		case i > 0 && p.found.Key, trailing == mostReordered:
			return groupIfTimed(packets[:group]), true
		case i == 0 || !p.startsFrame():
		case !p.found.Leading:
			trailing++
		case trailing > 0: // Both parts would have to decode the pictures between.
			return 0, true
		}
		if trailing == 0 {
			group = i + 1
		}
	}
	if !ended {
		return 0, false
	}
	return groupIfTimed(packets[:group]), true
}

// groupIfTimed returns the length of a key's group if one decoder would give the key the group's latest time, and
// otherwise 0. It does so if the times are the pictures' own, and if they count up in decoding order.
func groupIfTimed(group []outlinedPacket) int {
	times := frameTimes(group)
	if slices.IsSorted(times) || slices.Max(times) == times[0] {
		return len(group)
	}
	return 0
}

func frameTimes(packets []outlinedPacket) (times []time.Duration) {
	for _, p := range packets {
		if p.startsFrame() {
			times = append(times, p.Time)
		}
	}
	return times
}

// cut ends the part, and starts the next with a key's group.
func (s *splitter) cut(group []outlinedPacket) error {
	times := frameTimes(group)
	if len(times) > 1 {
		for _, p := range group {
			p.Hidden = p.Hidden || !p.found.Leading
			if err := s.pass(p); err != nil {
				return err
			}
		}
	}
	if s.part.unsure {
		s.part.frames = uncounted
	}
	s.sink.end(s.part.frames)
	s.part = growingPart{}
	keyTime := slices.Max(times)
	group[0].Time = keyTime
	for _, p := range group {
		if p.found.Leading {
			packet, needed := p.withoutHistory(keyTime)
			if !needed {
				continue
			}
			p = outlinedPacket{Packet: packet}
		}
		if err := s.pass(p); err != nil {
			return err
		}
	}
	return nil
}

// pass adds a packet to the last part.
func (s *splitter) pass(p outlinedPacket) error {
	part := &s.part
	if !part.begun {
		if err := s.sink.begin(p.found.Sets); err != nil {
			return err
		}
		part.begun = true
	}
	if p.found.Key {
		part.lacksHistory = part.length == 0 && !p.found.Closed
	}
	if part.length > 0 || p.found.Exact && !p.found.Unsure {
		part.length++
	}
	// How many frames a decoder makes of pictures whose references it lacks is its own affair.
	lacksReferences := part.length == 0 && p.found.HasPicture || part.lacksHistory && p.found.Leading
	part.unsure = part.unsure || p.found.Unsure || lacksReferences
	if !p.Hidden {
		part.frames += p.found.Frames
	}
	return s.sink.add(partPacket{Packet: p.Packet})
}
