//go:build linux

package batch_test

import (
	"context"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/video"
)

func play(t *testing.T, b *batch.Batcher, desc batch.StreamDesc, source video.TrackSource) *batch.Stream {
	stream := Must(b.Add(desc))(t)
	played := Start(t, func() error { return stream.Play(t.Context(), source) })
	t.Cleanup(func() { _ = played(hang) }) // Stream.Err has the result.
	return stream
}

func TestEveryFrameOfEachFileComesOnceAndInOrder(t *testing.T) {
	const files = 5
	r := newRig(t)
	b := r.batcher(shotBatches(4, time.Hour))
	length := func(file int) int { return Sweep(200, 12) + 3*file }
	for file := range files {
		play(t, b, batch.StreamDesc{Data: file}, clipOf(t, 1000*file, length(file)))
	}
	var seen [files]int
	for _, row := range r.rest(b) {
		file := row.Data.(int)
		index := seen[file]
		if row.Index != index || row.Time != time.Duration(index)*shotTime || !row.shows(1000*file+index) {
			t.Fatalf("frame %d of file %d is wrong: %+v", index, file, row.Row)
		}
		seen[file]++
	}
	for file, count := range seen {
		if count != length(file) {
			t.Errorf("file %d gave %d frames, not %d", file, count, length(file))
		}
	}
}

// The host is far ahead of the GPU here, so only the GPU's own waits keep a later frame out of a batch that is in use.
func TestAFrameDoesNotOverwriteABatchThatTheGPUIsStillUsing(t *testing.T) {
	const frames, rowBytes = 12, 3 * shotWidth * shotHeight
	r := newRig(t)
	b := r.batcher(shotBatches(1, 0))
	slow := Must(r.dev.LoadKernel(PTX, "increment"))(t)
	scratch := Must(r.dev.NewBuffer(t.Context(), interop.BufferDesc{Size: 4}))(t)
	copies := Must(r.dev.NewBuffer(t.Context(), interop.BufferDesc{Size: frames * rowBytes}))(t)
	play(t, b, batch.StreamDesc{}, clipOf(t, 0, frames))
	for i := range frames {
		OK(t, b.Next(t.Context(), func(open *batch.Batch) error {
			OK(t, open.Turn.Launch(slow, cu.Grid1D(1), scratch, int32(1), uint32(20_000)))
			return open.Turn.Copy(copies.At(i*rowBytes), open.Tensor.Pointer(), rowBytes)
		}))
	}
	for i := range frames {
		var row readRow
		for _, element := range Must(copies.Read(t.Context(), i*rowBytes, rowBytes))(t) {
			row.elements = append(row.elements, float32(element))
		}
		if !row.shows(i) {
			t.Errorf("batch %d had another frame when the GPU came to read it", i)
		}
	}
}

// A brokenClip has some packets that cannot be decoded, and then a clip, which ends with an error.
type brokenClip struct {
	video.TrackSource
	emptyPackets int
	// beforeClip is called after the empty packets.
	beforeClip func()
}

var errUnplugged = errors.New("unplugged")

func (c *brokenClip) Next() (video.Packet, error) {
	if c.emptyPackets--; c.emptyPackets >= 0 {
		return video.Packet{}, nil
	}
	if c.emptyPackets == -1 && c.beforeClip != nil {
		c.beforeClip()
	}
	packet, err := c.TrackSource.Next()
	if errors.Is(err, io.EOF) {
		err = errUnplugged
	}
	return packet, err
}

func TestAFailingSourceEndsOnlyItsOwnStream(t *testing.T) {
	r := newRig(t)
	b := r.batcher(shotBatches(4, time.Hour))
	cut := play(t, b, batch.StreamDesc{}, &brokenClip{TrackSource: clipOf(t, 0, 7)})
	damaged := play(t, b, batch.StreamDesc{}, &brokenClip{TrackSource: clipOf(t, 0, 7), emptyPackets: 1})
	whole := play(t, b, batch.StreamDesc{}, clipOf(t, 0, 10))
	if rows := r.rest(b); len(rows) != 17 {
		t.Errorf("%d frames came, not 17", len(rows))
	}
	Fails(t, cut.Err(), errUnplugged)
	Fails(t, damaged.Err(), interop.ErrInvalid, "Packet.Data")
	Fails(t, whole.Err(), io.EOF)
}

func TestALiveStreamOutlastsPacketsThatCannotBeDecoded(t *testing.T) {
	r := newRig(t)
	b := r.batcher(shotBatches(1, 0))
	stream := Must(b.Add(live))(t)
	source := &brokenClip{TrackSource: clipOf(t, 0, 7), emptyPackets: 2, beforeClip: func() {
		Fails(t, stream.Stats().Undecodable, interop.ErrInvalid, "Packet.Data")
	}}
	Fails(t, stream.Play(t.Context(), source), errUnplugged)
	if rows := r.rest(b); len(rows) != 1 || !rows[0].shows(6) ||
		stream.Stats() != (batch.Stats{Frames: 7, Dropped: 6}) {
		t.Errorf("%d rows came, and the counts are %+v", len(rows), stream.Stats())
	}
}

func TestOnlyAPacketSinceTheLastFrameCountsAsUndecodable(t *testing.T) {
	r := newRig(t)
	b := r.batcher(shotBatches(1, 0))
	skipping := Must(b.Add(batch.StreamDesc{Live: true, Interval: time.Hour}))(t)
	r.writeGreys(skipping, 1)
	Fails(t, skipping.Play(t.Context(), &brokenClip{TrackSource: clipOf(t, 0, 7), emptyPackets: 1}), errUnplugged)

	cancelled := Must(b.Add(live))(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	Fails(t, cancelled.Play(ctx, clipOf(t, 0, 3)), context.Canceled)
	OK(t, skipping.Stats().Undecodable, cancelled.Stats().Undecodable)
}

func TestAPacedFileTakesItsTime(t *testing.T) {
	const frames = 8
	r := newRig(t)
	b := r.batcher(shotBatches(1, 0))
	start := time.Now()
	play(t, b, batch.StreamDesc{Paced: true}, clipOf(t, 0, frames))
	if rows := r.rest(b); len(rows) != frames || time.Since(start) < (frames-1)*shotTime {
		t.Errorf("%d frames came in %v", len(rows), time.Since(start))
	}
}
