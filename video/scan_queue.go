package video

import (
	"context"
	"slices"
	"sync"

	"github.com/vkcuda/vkcuda/internal/base/poll"
)

// A partQueue carries parts from the goroutine that reads a source to those that decode. It is a partSink. It limits
// the bytes that wait, and gives each part the index of its first frame as soon as the parts before have their counts.
//
// The earliest unfinished part always has a decoder and its index, and it can lack packets only if no later part has
// any. So the reader and the decoders never all wait for each other.
type partQueue struct {
	// ctx is the scan's. reading also ends when a part fails.
	ctx, reading context.Context
	stopReading  context.CancelFunc
	// waiting has the parts that no decoder has taken, in order.
	waiting chan *part
	// last belongs to the reader.
	last *part

	// mu guards the fields below, and those of the parts.
	mu           sync.Mutex
	bytes, limit int
	hasRoom      poll.Notifier
	unfinished   []*part
	// uncounted has the parts from the first whose count is not known. That one starts at nextIndex.
	uncounted []*part
	nextIndex int
	// failure is the error of the earliest part that has failed.
	failure error
}

type part struct {
	parameterSets []byte
	// ctx ends with the scan's, and when an earlier part fails.
	ctx    context.Context
	cancel context.CancelFunc

	packets []partPacket
	ended   bool
	changed poll.Notifier
	// frames is the number of frames, or uncounted.
	frames int
	// indexed is closed once firstIndex is set.
	indexed    chan struct{}
	firstIndex int
}

func newPartQueue(ctx context.Context, decoders, limit int) *partQueue {
	q := &partQueue{ctx: ctx, waiting: make(chan *part, decoders), limit: limit, hasRoom: poll.NewNotifier()}
	q.reading, q.stopReading = context.WithCancel(ctx)
	return q
}

func (q *partQueue) begin(parameterSets []byte) error {
	p := &part{
		parameterSets: parameterSets, changed: poll.NewNotifier(), frames: uncounted, indexed: make(chan struct{}),
	}
	q.mu.Lock()
	if err := q.reading.Err(); err != nil {
		q.mu.Unlock()
		return err
	}
	p.ctx, p.cancel = context.WithCancel(q.ctx)
	q.unfinished = append(q.unfinished, p)
	q.uncounted = append(q.uncounted, p)
	if len(q.uncounted) == 1 {
		q.indexFirst()
	}
	q.mu.Unlock()
	q.last = p
	select {
	case q.waiting <- p:
		return nil
	case <-q.reading.Done():
		return q.reading.Err()
	}
}

// add waits for room. A packet that is over the limit by itself goes in when nothing else waits.
func (q *partQueue) add(packet partPacket) error {
	size := memoryOf(packet.Packet)
	for q.reading.Err() == nil {
		q.mu.Lock()
		fits := q.bytes == 0 || q.bytes+size <= q.limit
		if fits {
			q.bytes += size
			q.last.packets = append(q.last.packets, packet)
		}
		q.mu.Unlock()
		if fits {
			q.last.changed.Notify()
			return nil
		}
		q.hasRoom.Wait(q.reading, nil)
	}
	return q.reading.Err()
}

func (q *partQueue) end(frames int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.last.ended, q.last.frames = true, frames
	q.last.changed.Notify()
	q.passOnIndex()
}

func (q *partQueue) indexFirst() {
	q.uncounted[0].firstIndex = q.nextIndex
	close(q.uncounted[0].indexed)
}

func (q *partQueue) passOnIndex() {
	for len(q.uncounted) > 0 && q.uncounted[0].frames != uncounted {
		q.nextIndex += q.uncounted[0].frames
		q.uncounted = slices.Delete(q.uncounted, 0, 1)
		if len(q.uncounted) > 0 {
			q.indexFirst()
		}
	}
}

// take waits for a part's next packet. It reports false at the part's end.
func (q *partQueue) take(p *part) (packet partPacket, ok bool, err error) {
	for p.ctx.Err() == nil {
		q.mu.Lock()
		ended := p.ended
		if ok = len(p.packets) > 0; ok {
			packet, p.packets[0] = p.packets[0], partPacket{}
			p.packets = p.packets[1:]
			q.bytes -= memoryOf(packet.Packet)
			q.hasRoom.Notify()
		}
		q.mu.Unlock()
		if ok || ended {
			return packet, ok, nil
		}
		p.changed.Wait(p.ctx, nil)
	}
	return packet, false, p.ctx.Err()
}

// promised returns the number of frames that later parts count on a part to give, or uncounted.
func (q *partQueue) promised(p *part) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return p.frames
}

// finish takes the result of decoding a part. A failure stops the reader and the later parts, and lets the earlier
// parts go on.
func (q *partQueue) finish(p *part, frames int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer p.cancel()
	at := slices.Index(q.unfinished, p)
	switch {
	case at < 0: // An earlier part has failed.
	case err == nil:
		q.unfinished = slices.Delete(q.unfinished, at, at+1)
		p.frames = frames
		q.passOnIndex()
	default:
		q.failure = err
		q.stopReading()
		for _, later := range q.unfinished[at:] {
			later.cancel()
		}
		q.unfinished = q.unfinished[:at]
	}
}
