package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/inner"
	"github.com/vkcuda/vkcuda/internal/base/poll"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/video"
)

// These have the unexported calls of other packages.
var (
	innerInterop = inner.Take((*interop.Device)(nil))
	innerVideo   = inner.Take((*video.Feed)(nil))
	innerTensor  = inner.Take(tensor.Tensor{})
)

// A Batcher gathers the frames of its streams into batches. One goroutine, the consumer, calls Next, and any goroutine
// may call its other methods. Closing the device closes it.
type Batcher struct {
	dev      *interop.Device
	desc     Desc
	encoding encoding
	kernel   *cu.Kernel
	// converter writes the frames that are shown.
	converter *video.Converter
	// stream runs every batch's turn, and the turns that show its frames.
	stream *interop.Stream
	slots  []slot
	// owned has what must be closed before the slots, because closing it waits for the work that uses them.
	owned        []io.Closer
	disown       func()
	stopWatching func() bool
	closing      sync.Once

	// These belong to the consumer. rows is a copy, as writers go on reading the slot's own. lastConsumed is reached
	// when the GPU has finished the last batch.
	batch        Batch
	rows         []Row
	deadline     *time.Timer
	lastConsumed *cu.Event

	// mu guards the fields below and the state of each stream. It is held while a row's work is queued, so that the
	// consumer never sees half a row.
	mu    sync.Mutex
	queue queue
	// shown has the streams that have a feed, until they are closed.
	shown []*Stream
	// line has the writers that are waiting for a row, in the order in which they came.
	line      []poll.Notifier
	consumer  poll.Notifier
	consuming bool
	// failure is why the batcher can do no more, or nil.
	failure error
}

var errClosed = fmt.Errorf("batch: the batcher is %w", errs.ErrClosed)

// New makes a batcher with no streams. It waits for a small submission to the Vulkan queue for each of its buffers.
func New(ctx context.Context, dev *interop.Device, desc Desc) (*Batcher, error) {
	if dev == nil {
		return nil, errs.Invalid("batch: the device is nil")
	}
	desc.Depth = cmp.Or(desc.Depth, 3)
	if err := desc.check(); err != nil {
		return nil, err
	}
	encoding, err := desc.encoding()
	if err != nil {
		return nil, err
	}
	b := &Batcher{
		dev: dev, desc: desc, encoding: encoding, slots: make([]slot, desc.Depth),
		consumer: poll.NewNotifier(), deadline: time.NewTimer(0),
	}
	if err := b.open(ctx); err != nil {
		return nil, errors.Join(err, b.free())
	}
	deviceEnded := innerInterop.Ended(dev)
	b.mu.Lock()
	b.stopWatching = context.AfterFunc(deviceEnded, func() { b.fail(context.Cause(deviceEnded)) })
	b.disown, err = dev.Own(b)
	b.mu.Unlock()
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Batcher) open(ctx context.Context) error {
	cuda, err := b.dev.CUDA().NewStream()
	if err != nil {
		return err
	}
	b.owned = append(b.owned, cuda)
	if b.stream, err = b.dev.BorrowStream(cuda.Handle()); err != nil {
		return err
	}
	b.owned = append(b.owned, b.stream)
	module, err := b.dev.CUDA().LoadModule(rowPTX)
	if err != nil {
		return err
	}
	b.owned = append(b.owned, module)
	if b.kernel, err = module.Kernel("to_row"); err != nil {
		return err
	}
	if b.converter, err = video.NewConverter(b.dev); err != nil {
		return err
	}
	b.owned = append(b.owned, b.converter)
	for i := range b.slots {
		if err := b.slots[i].open(ctx, b.dev, b.desc, b.stream.CUDA()); err != nil {
			return err
		}
		b.queue.free = append(b.queue.free, &b.slots[i])
	}
	return nil
}

// fail makes every later call return an error, ends the feeds, and wakes the calls that are blocked.
func (b *Batcher) fail(reason error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failLocked(reason)
}

func (b *Batcher) failLocked(reason error) {
	b.failure = cmp.Or(b.failure, reason)
	for _, stream := range b.shown {
		innerVideo.End(stream.feed, b.failure)
	}
	b.wakeAll()
}

// wakeAll wakes the consumer and every writer. The batcher must be locked.
func (b *Batcher) wakeAll() {
	b.consumer.Notify()
	for _, writer := range b.line {
		writer.Notify()
	}
}

// Close closes the streams and their feeds, waits for the GPU's work on the batches, and frees them. Blocked calls and
// an open turn get interop.ErrClosed.
func (b *Batcher) Close() (err error) {
	b.closing.Do(func() {
		b.mu.Lock()
		b.failLocked(errClosed)
		b.stopWatching()
		defer b.disown()
		shown := slices.Clone(b.shown)
		b.mu.Unlock()
		for _, stream := range shown {
			err = errors.Join(err, stream.Close())
		}
		err = errors.Join(err, b.free())
	})
	return err
}

func (b *Batcher) free() (err error) {
	for _, object := range slices.Backward(b.owned) {
		err = errors.Join(err, object.Close())
	}
	for i := range b.slots {
		err = errors.Join(err, b.slots[i].close())
	}
	return err
}
