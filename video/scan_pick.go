package video

import (
	"cmp"
	"errors"
	"io"
	"math"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A picker finds the frame that is on screen at each of some times, and makes the parts that give those frames. It
// reads forwards, and seeks only to save reading. It numbers the packets as it reads them.
type picker struct {
	seekTo   func(time.Duration) error
	next     func() (outlinedPacket, error)
	reorders bool
	// cannotSeek says that the source can only start over.
	cannotSeek bool
	// sought is the last target that the picker has tried a seek for.
	sought time.Duration
	part   pickedPart
	stretch
}

const (
	beforeAll = time.Duration(math.MinInt64)
	// worthASeek is how far ahead a target must be for a seek to read less than going on does.
	worthASeek = time.Second
)

// pickAll makes the parts that give the frames at some times. If the source fails, the frames that were found before
// still get their parts.
func pickAll(
	source Source, seekTo func(time.Duration) error, track Track, times []time.Duration,
	sink partSink, limits partLimits,
) error {
	order := make([]int, len(times))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
	p := picker{
		seekTo: seekTo, next: everyPacket(source, track), reorders: codecs[track.Codec].reorders,
		part: pickedPart{sink: sink, limits: limits},
	}
	if len(times) == 0 {
		return nil
	}
	if err := p.seek(slices.Min(times), beforeAll); err != nil {
		return err
	}
	for i, index := range order {
		frame, err := p.find(times[index])
		if err != nil {
			return cmp.Or(p.part.finish(), err)
		}
		p.part.want(frame, order[i:i+1])
	}
	return p.part.finish()
}

// find reads on until it knows the frame that is on screen at the target, which is not earlier than the one before.
func (p *picker) find(target time.Duration) (numberedTime, error) {
	for {
		frame, exists, later := p.onScreen(target)
		key, passedKey, err := p.moveToKey(frame, exists && frame.time <= target)
		if err != nil {
			return frame, err
		}
		maySeek := !p.cannotSeek && p.sought != target
		// What follows a long cut of an edit list may be the frame or not. The source knows, and shows it by a seek.
		inCut := exists && p.hiddenRun > mostReordered
		switch {
		case exists && (p.ended || later > mostReordered || later > 0 && !p.reorders), inCut && p.landed == target:
			return frame, nil
		case p.ended:
			return frame, errs.Invalid("video: the source has no picture that can be shown at %v", target)
		case maySeek && passedKey && target > key.time+worthASeek:
			err = p.seek(target, key.time)
		case maySeek && inCut:
			err = p.seek(target, beforeAll)
		default:
			err = p.read()
		}
		if err != nil {
			return frame, err
		}
	}
}

// firstNeeded returns the number of the first packet that a target may yet ask for.
func (p *picker) firstNeeded() int {
	for _, f := range p.frames {
		if !f.hidden {
			return f.number
		}
	}
	return p.part.nextNumber()
}

// moveToKey starts a part at the last key from which a frame, and all that are shown after it, can be decoded. It does
// nothing if there is no new such key, or the frame is not yet due.
func (p *picker) moveToKey(frame numberedTime, isDue bool) (key numberedTime, moved bool, err error) {
	needed, passed := p.firstNeeded(), 0
	for i := 0; isDue && i < len(p.keys) && p.keys[i].number <= needed; i++ {
		if p.keys[i].time <= frame.time {
			key, passed = p.keys[i], i+1
		}
	}
	if passed == 0 {
		return key, false, nil
	}
	p.keys = p.keys[passed:]
	return key, true, p.part.restartAt(key)
}

// seek goes to the target. If the source lands where decoding is not exact, as in the midst of intra refresh, seek goes
// to the time of a key that is known, or to the start.
func (p *picker) seek(target, known time.Duration) error {
	if err := p.part.finish(); err != nil {
		return err
	}
	p.sought = target
	err := p.land(target)
	if errors.Is(err, errs.ErrNotSupported) {
		p.cannotSeek = true
		return p.land(beforeAll)
	}
	if err == nil && len(p.keys) == 0 && p.openKey == nil {
		return p.land(known)
	}
	return err
}

// land moves the source, and reads its first picture.
func (p *picker) land(t time.Duration) error {
	p.part.forget()
	p.stretch = stretch{landed: t}
	err := p.seekTo(t)
	for err == nil && !p.ended && p.integrity.number == 0 {
		err = p.read()
	}
	return err
}

// read takes the source's next packet.
func (p *picker) read() error {
	packet, err := p.next()
	if errors.Is(err, io.EOF) {
		p.ended = true
		return nil
	}
	if err != nil {
		return err
	}
	if err := p.part.makeRoom(p.firstNeeded()); err != nil {
		return err
	}
	if packet.startsFrame() {
		p.note(packet, numberedTime{number: p.part.nextNumber(), time: packet.Time, hidden: packet.Hidden})
	}
	p.part.held.push(packet)
	return nil
}
