//go:build linux

package batch_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
	"github.com/vkcuda/vkcuda/internal/testkit/testpicture"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/video"
)

func TestEachResultIsDrawnOnItsOwnFrame(t *testing.T) {
	const frames = 14
	r := newRig(t)
	b := r.batcher(shotBatches(4, time.Hour))
	stream := play(t, b, batch.StreamDesc{Show: &batch.ShowDesc{}}, clipOf(t, 0, frames))
	mark := func(index int) [4]byte { return [4]byte{byte(index), 1, 2, 3} }
	show := func(open *batch.Batch) (err error) {
		for i, row := range open.Rows {
			var draw func(interop.CUDATurn) error
			if row.Index%2 == 1 {
				draw = func(turn interop.CUDATurn) error {
					return turn.FillImage(turn.Image(0).Surface(0), mark(row.Index))
				}
			}
			err = errors.Join(err, open.Show(t.Context(), i, draw))
		}
		return err
	}
	consumed := Start(t, func() (err error) {
		for err == nil {
			err = b.Next(t.Context(), show)
		}
		return err
	})
	viewer := testpicture.NewViewer(t, r.dev)
	for i := range frames {
		turn, texels := viewer.Next(stream.Feed())
		want := YUVOf(shotOf(i)).RGBA(shotWidth, shotHeight)
		if texel := mark(i); i%2 == 1 {
			want = bytes.Repeat(texel[:], shotWidth*shotHeight)
		}
		if turn.Time != time.Duration(i)*shotTime || !Near(texels, want) {
			t.Fatalf("frame %d has the time %v, and starts with %v", i, turn.Time, texels[:4])
		}
	}
	Fails(t, consumed(hang), io.EOF)
	Fails(t, stream.Feed().Err(), io.EOF)
}

func TestAShownFrameIsUprightAndWhole(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(1, 0))
	stream := Must(b.Add(batch.StreamDesc{Show: &batch.ShowDesc{Mode: interop.Latest}}))(t)
	viewer := testpicture.NewViewer(t, r.dev)
	random := rand.New(rand.NewPCG(7, 8))
	for i := range 12 {
		format := randomFormat(random)
		format.Width, format.Fields, format.Color = 9+7*i, video.Progressive, video.Color{}
		picture, reference := r.picture(format, noise(random, format.Bits))
		reference.Mirrored, reference.Rotation = format.Orientation.Mirrored, format.Orientation.Rotation
		OK(t, stream.Write(t.Context(), r.stream, video.Frame{Picture: picture}, nil))
		OK(t, r.stream.CUDA().Fill(picture.Luma, 0, picture.Pitch*picture.Height)) // A decoder reuses its memory.
		OK(t, b.Next(t.Context(), func(open *batch.Batch) error { return open.Show(t.Context(), 0, nil) }))
		if turn, texels := viewer.Next(stream.Feed()); !Near(texels, reference.Upright().Pix) {
			t.Fatalf("%+v is shown wrongly, as %+v", format, turn.Format)
		}
	}
	stream.End()
	OK(t, stream.Feed().Err())
}

func TestShowNamesMistakesAndPassesOverAClosedStream(t *testing.T) {
	r := newRig(t)
	b := r.batcher(tiny(2, 0))
	plain, shown := Must(b.Add(live))(t), Must(b.Add(batch.StreamDesc{Show: &batch.ShowDesc{}}))(t)
	r.writeGreys(plain, 1)
	r.writeGreys(shown, 2)
	Fails(t, shown.Feed().Decode(t.Context(), video.Packet{Data: []byte{1}}), interop.ErrInvalid, "takes no packets")
	Fails(t, shown.Feed().End(t.Context()), interop.ErrInvalid, "takes no packets")
	Fails(t, shown.Feed().Play(t.Context(), clipOf(t, 0, 1)), interop.ErrInvalid, "takes no packets")
	OK(t, shown.Feed().Err())
	var kept *batch.Batch
	OK(t, b.Next(t.Context(), func(open *batch.Batch) error {
		kept = open
		Fails(t, open.Show(t.Context(), 0, nil), interop.ErrInvalid, "row 0 has no StreamDesc.Show")
		Fails(t, open.Show(t.Context(), 2, nil), interop.ErrInvalid, "the row is 2")
		Fails(t, open.Show(t.Context(), 1, func(interop.CUDATurn) error { return errUnplugged }), errUnplugged)
		OK(t, shown.Close())
		return open.Show(t.Context(), 1, nil)
	}))
	Fails(t, kept.Show(t.Context(), 1, nil), interop.ErrClosed, "the batch is over")
	Fails(t, shown.Write(t.Context(), r.stream, r.grey(3), nil), interop.ErrClosed, "the stream is closed")
	if stats := shown.Feed().Stats(); stats.Frames != 0 {
		t.Errorf("the feed has had %d frames", stats.Frames)
	}
}

// The feed's ring outlasts the stream while the viewer has a turn on it, so the ring cannot be what wakes Show.
func TestClosingAStreamWakesShowWhileAViewerHasATurn(t *testing.T) {
	const feedDepth = 3
	r := newRig(t)
	b := r.batcher(tiny(8, 0))
	stream := Must(b.Add(batch.StreamDesc{Show: &batch.ShowDesc{}}))(t)
	r.writeGreys(stream, 1, 2, 3, 4, 5)
	feedIsFull := make(chan struct{})
	shown := Start(t, func() error {
		return b.Next(t.Context(), func(open *batch.Batch) (err error) {
			for i := range open.Rows {
				if i == feedDepth {
					close(feedIsFull)
				}
				err = errors.Join(err, open.Show(t.Context(), i, nil))
			}
			return err
		})
	})
	viewer := testpicture.NewViewer(t, r.dev)
	turn := Must(stream.Feed().BeginVulkan(t.Context(), viewer.Commands.Handle()))(t)
	<-feedIsFull
	<-briefly(t).Done() // Show has had time to block.
	OK(t, stream.Close())
	OK(t, shown(hang))
	if grey := viewer.Read(turn)[0][0]; grey != 1 {
		t.Errorf("the viewer's frame has the grey %d", grey)
	}
}

func TestAFailedBatcherEndsItsFeeds(t *testing.T) {
	spy := Spy(t)
	r := openRig(t, interop.Options{})
	b := r.batcher(tiny(8, 0))
	stream := Must(b.Add(batch.StreamDesc{Show: &batch.ShowDesc{}}))(t)
	r.writeGreys(stream, 1)
	const outOfMemory = 2
	spy.Override("cuLaunchKernel", func(intercept.Args, intercept.Func) uintptr { return outOfMemory })
	Fails(t, stream.Write(t.Context(), r.stream, r.grey(2), nil), interop.ErrOutOfMemory)
	Fails(t, b.Next(t.Context(), ignore), interop.ErrOutOfMemory)
	Fails(t, stream.Feed().Err(), interop.ErrOutOfMemory)
}
