package batch

import (
	"slices"
	"time"
)

// A queue decides which row each frame goes into, and when a batch is due. It makes no driver call, and the batcher's
// lock guards it.
//
// A slot is free, or else pending from its first row until the consumer has finished with it.
// These rules hold:
//
//  1. A pending slot has at least one row, and the slots are pending in the order of their first rows.
//  2. A stream's rows reach the consumer in the order in which they were written.
//  3. A live stream has at most one row in a slot, and at most one in all the slots that are not sealed.
//  4. Only the first pending slot can be sealed, and the consumer reads only a sealed slot.
type queue struct {
	free, pending []*slot
	// open has the streams that have not ended.
	open []*Stream
	// consumerWaits says that the consumer has nothing to do until a batch is due.
	consumerWaits bool
}

// A position is a row of a slot. The zero value is none.
type position struct {
	slot *slot
	row  int
}

func (p position) isFilled() bool { return p.row < len(p.slot.rows) }

// replaceable returns the row of a live stream's earlier frame, if the newer frame is to take its place. If the
// consumer is only waiting for other streams, no frame need be dropped: the batch is sealed, which makes it due.
func (q *queue) replaceable(stream *Stream) position {
	if !stream.desc.Live {
		return position{}
	}
	for i, s := range q.pending {
		row := s.rowOf(stream)
		switch {
		case row < 0 || s.sealed:
		case i == 0 && q.consumerWaits:
			s.sealed = true
		default:
			return position{s, row}
		}
	}
	return position{}
}

// vacancy returns the next row to fill, if there is one.
func (q *queue) vacancy() position {
	if count := len(q.pending); count > 0 {
		if last := q.pending[count-1]; !last.full() && !last.sealed {
			return position{last, len(last.rows)}
		}
	}
	if len(q.free) > 0 {
		return position{slot: q.free[0]}
	}
	return position{}
}

// put notes that a row has been written, at a position that replaceable or vacancy has just returned.
func (q *queue) put(at position, row Row, now time.Time) {
	if at.isFilled() {
		at.slot.rows[at.row] = row
		return
	}
	if at.row == 0 {
		at.slot.since = now
		q.pending = append(q.pending, at.slot)
		q.free = slices.Delete(q.free, 0, 1)
	}
	at.slot.rows = append(at.slot.rows, row)
}

// complete reports whether the first pending batch has all the rows that it can get.
func (q *queue) complete() bool {
	first := q.pending[0]
	mayAdd := func(stream *Stream) bool { return !stream.desc.Live || first.rowOf(stream) < 0 }
	return first.sealed || first.full() || !slices.ContainsFunc(q.open, mayAdd)
}

func (q *queue) hasLiveStream() bool {
	return slices.ContainsFunc(q.open, func(stream *Stream) bool { return stream.desc.Live })
}

// finish frees the first pending slot, which the consumer has had.
func (q *queue) finish() {
	s := q.pending[0]
	q.pending = slices.Delete(q.pending, 0, 1)
	clear(s.rows)
	s.rows, s.sealed = s.rows[:0], false
	q.free = append(q.free, s)
}
