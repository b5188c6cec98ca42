//go:build linux

package batch_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/batch"
)

var live = batch.StreamDesc{Live: true}

// briefly returns a context for a call that is expected to block.
func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func ignore(*batch.Batch) error { return nil }

func TestABatchWaitsUntilItIsFullOrItsStreamsHaveEnded(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(3, time.Hour))
	stream := Must(b.Add(batch.StreamDesc{}))(t)
	r.writeGreys(stream, 1, 2)
	Fails(t, b.Next(briefly(t), ignore), context.DeadlineExceeded)
	r.writeGreys(stream, 3, 4)
	expectGreys(t, r.next(b), 1, 2, 3)
	stream.End()
	OK(t, b.Next(t.Context(), func(last *batch.Batch) error {
		padded := make([]byte, 9)
		OK(t, last.Padded.Read(t.Context(), last.Turn, padded))
		if last.Tensor.String() != "uint8[1 3 1 1]" || !slices.Equal(padded, []byte{4, 4, 4, 0, 0, 0, 0, 0, 0}) {
			t.Errorf("the last batch is %v, and padded it has %v", last.Tensor, padded)
		}
		return nil
	}))
	Fails(t, b.Next(t.Context(), ignore), io.EOF)
	Fails(t, stream.Err(), io.EOF)
	Fails(t, stream.Write(t.Context(), r.stream, r.grey(5), nil), interop.ErrInvalid, "has ended")

	r.writeGreys(Must(b.Add(live))(t), 6)
	expectGreys(t, r.next(b), 6)
}

func TestAStalledStreamDelaysABatchOnlyUntilTheDeadline(t *testing.T) {
	const deadline = 50 * time.Millisecond
	r := newRig(t)
	b := r.batcher(tiny(8, deadline))
	working, _ := Must(b.Add(live))(t), Must(b.Add(live))(t)
	start := time.Now()
	r.writeGreys(working, 1)
	expectGreys(t, r.next(b), 1)
	if waited := time.Since(start); waited < deadline {
		t.Errorf("the batch came after %v, before its deadline", waited)
	}
}

func TestALiveStreamKeepsOnlyItsNewestFrameWhileTheConsumerIsBusy(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(8, time.Hour))
	fast, slow := Must(b.Add(live))(t), Must(b.Add(batch.StreamDesc{Live: true, Data: "slow"}))(t)
	r.writeGreys(fast, 1, 2)
	r.writeGreys(slow, 100)
	OK(t, fast.Write(t.Context(), r.newStream(), r.grey(3), "third"))
	OK(t, b.Next(t.Context(), func(first *batch.Batch) error {
		r.writeGreys(fast, 4, 5, 6, 7, 8) // These must not touch the batch that is in use.
		rows := Must(r.read(first))(t)
		expectGreys(t, rows, 3, 100)
		if rows[0].Stream != fast || rows[0].Index != 2 || rows[0].Data != "third" || rows[1].Data != "slow" {
			t.Errorf("the rows are %+v", rows)
		}
		Fails(t, b.Next(t.Context(), ignore), interop.ErrTurn, "has not returned")
		return nil
	}))
	slow.End()
	expectGreys(t, r.next(b), 8)
	if stats := fast.Stats(); stats != (batch.Stats{Frames: 8, Dropped: 6}) {
		t.Errorf("the counts are %+v", stats)
	}
}

func TestALiveStreamDropsNothingWhileTheConsumerOnlyWaitsForAnother(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(8, time.Hour))
	fast, _ := Must(b.Add(live))(t), Must(b.Add(live))(t)
	r.writeGreys(fast, 1)
	for value := 2; value < 6; value++ {
		var rows []readRow
		taken := Start(t, func() (err error) { rows, err = r.tryNext(b); return err })
		b.AwaitIdleConsumer()
		r.writeGreys(fast, value)
		OK(t, taken(hang))
		expectGreys(t, rows, value-1)
	}
}

func TestWritersWaitForRoomAndGetItInTurn(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(1, 0))
	file, camera := Must(b.Add(batch.StreamDesc{}))(t), Must(b.Add(live))(t)
	r.writeGreys(file, 1, 2, 3)
	Fails(t, file.Write(briefly(t), r.stream, r.grey(99), nil), context.DeadlineExceeded)
	var waits []func(time.Duration) error
	for i, stream := range []*batch.Stream{file, camera, file} {
		frame := r.grey(4 + i)
		waits = append(waits, Start(t, func() error { return stream.Write(t.Context(), r.stream, frame, nil) }))
		b.AwaitWriters(i + 1)
	}
	for value := 1; value <= 6; value++ {
		expectGreys(t, r.next(b), value)
	}
	for _, wait := range waits {
		OK(t, wait(hang))
	}
}

func TestAnIntervalFollowsTheFramesTimes(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(16, 0))
	stream := Must(b.Add(batch.StreamDesc{Interval: 100 * time.Millisecond}))(t)
	r.writeGreys(stream, 0, 33, 67, 100, 133, 167)
	roundedDown := r.grey(199)
	roundedDown.Time = 200*time.Millisecond - time.Microsecond
	OK(t, stream.Write(t.Context(), r.stream, roundedDown, nil))
	r.writeGreys(stream, 233, 10, 43) // The times start again.
	rows := r.next(b)
	expectGreys(t, rows, 0, 100, 199, 10)
	if stats := stream.Stats(); stats != (batch.Stats{Frames: 10, Skipped: 6}) || rows[3].Index != 8 {
		t.Errorf("the counts are %+v, and the last row has the index %d", stats, rows[3].Index)
	}
}

func TestAFailingConsumerLosesOnlyItsOwnBatch(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(1, 0))
	r.writeGreys(Must(b.Add(batch.StreamDesc{}))(t), 1, 2, 3)
	failure := errors.New("the model failed")
	Fails(t, b.Next(t.Context(), func(*batch.Batch) error { return failure }), failure)
	func() {
		defer func() { Fails(t, recover().(error), failure) }()
		_ = b.Next(t.Context(), func(*batch.Batch) error { panic(failure) })
	}()
	expectGreys(t, r.next(b), 3)
}

func TestClosingWakesEveryBlockedCall(t *testing.T) {
	for _, closeDevice := range []bool{false, true} {
		t.Run("", func(t *testing.T) {
			r := newRig(t)
			full, empty := r.batcher(shotBatches(1, 0)), r.batcher(tiny(1, 0))
			Must(empty.Add(live))(t)
			stream, clip := Must(full.Add(batch.StreamDesc{Show: &batch.ShowDesc{}}))(t), clipOf(t, 0, 30)
			played := Start(t, func() error { return stream.Play(t.Context(), clip) })
			taken := Start(t, func() error { return empty.Next(t.Context(), ignore) })
			full.AwaitWriters(1)
			empty.AwaitIdleConsumer()
			if closeDevice {
				OK(t, Start(t, r.dev.Close)(hang))
			}
			OK(t, full.Close(), empty.Close(), full.Close())
			Fails(t, played(hang), interop.ErrClosed)
			Fails(t, taken(hang), interop.ErrClosed)
			Fails(t, stream.Feed().Err(), interop.ErrClosed)
			Fails(t, Err(full.Add(live)), interop.ErrClosed)
		})
	}
}

func TestClosingDuringABatchIsSafe(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(1, 0))
	r.writeGreys(Must(b.Add(batch.StreamDesc{Show: &batch.ShowDesc{}}))(t), 1)
	Fails(t, b.Next(t.Context(), func(open *batch.Batch) error {
		OK(t, b.Close())
		Fails(t, Err(r.read(open)), interop.ErrClosed)
		Fails(t, open.Show(t.Context(), 0, nil), interop.ErrClosed)
		return nil
	}), interop.ErrClosed)
}

func TestAFailureInNewLeaksNothing(t *testing.T) {
	spy := Spy(t)
	r := openRig(t, interop.Options{})
	desc := tiny(1, 0)
	desc.Depth = 2
	FailEachCall(t, spy, func() (io.Closer, error) { return batch.New(t.Context(), r.dev, desc) })
}

func TestABatchAllocatesNothing(t *testing.T) {
	Need(t) // The stand-in allocates for each call.
	Use(t)
	r := openRig(t, interop.Options{})
	b := r.batcher(tiny(1, time.Hour))
	stream := Must(b.Add(batch.StreamDesc{Live: true, Show: &batch.ShowDesc{Mode: interop.Latest}}))(t)
	frame, ctx := r.grey(1), t.Context()
	show := func(open *batch.Batch) error { return open.Show(ctx, 0, nil) }
	allocations := testing.AllocsPerRun(200, func() {
		if err := errors.Join(stream.Write(ctx, r.stream, frame, nil), b.Next(ctx, show)); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 && !RaceDetector() {
		t.Errorf("a batch makes %v allocations", allocations)
	}
}
