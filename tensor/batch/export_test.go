package batch

import "time"

// AwaitIdleConsumer returns once a call of Next waits for frames.
func (b *Batcher) AwaitIdleConsumer() { b.await(func() bool { return b.queue.consumerWaits }) }

// AwaitWriters returns once that many writers wait for a row.
func (b *Batcher) AwaitWriters(count int) { b.await(func() bool { return len(b.line) >= count }) }

func (b *Batcher) await(condition func() bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for !condition() {
		b.mu.Unlock()
		time.Sleep(time.Millisecond)
		b.mu.Lock()
	}
}
