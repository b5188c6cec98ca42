package bench

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/video"
)

// A batchReader decodes several streams into batches as a detector takes them, and does nothing with the batches.
type batchReader struct {
	*rig
	clip     Clip
	batcher  *batch.Batcher
	decoders []*video.Decoder
	// rows counts the frames of one run.
	rows int
}

func (s *reference) tensorLoop(r *rig, streams int) (loop, error) {
	w := &batchReader{rig: r, clip: s.Clip}
	w.batcher = own(r, func() (*batch.Batcher, error) {
		return batch.New(r.ctx, r.dev, batch.Desc{
			Rows: streams, Width: 640, Height: 640, Type: tensor.Float16, Fit: batch.Letterbox,
			Deadline: 5 * time.Millisecond,
		})
	})
	for range streams {
		w.decoders = append(w.decoders,
			own(r, func() (*video.Decoder, error) { return video.NewDecoder(r.dev, s.desc) }))
	}
	var packets int
	r.check = func() error {
		if err := s.checkCount(w.rows, streams); err != nil {
			return err
		}
		return w.checkLastRows(packets, s.frames)
	}
	return func(count int) error {
		packets = count
		return w.run(count, w.decoders, func(*batch.Batch) error { return nil })
	}, r.Err
}

// run decodes count packets in each decoder, and returns when the GPU has written the last row.
func (w *batchReader) run(count int, decoders []*video.Decoder, use func(*batch.Batch) error) (err error) {
	playing, stop := context.WithCancel(w.ctx)
	defer stop()
	streams := make([]*batch.Stream, len(decoders))
	for i := range streams {
		if streams[i], err = w.batcher.Add(batch.StreamDesc{}); err != nil {
			return err
		}
	}
	played := make(chan error, 1)
	go func() {
		played <- together(len(streams), func(i int) error {
			defer streams[i].End()
			write := func(frame video.Frame) error {
				return streams[i].Write(playing, decoders[i].Stream(), frame, nil)
			}
			if err := w.clip.decode(playing, decoders[i], count, write); err != nil {
				return err
			}
			return decoders[i].Stream().CUDA().Wait(playing)
		})
	}()
	w.rows = 0
	countAndUse := func(b *batch.Batch) error {
		w.rows += len(b.Rows)
		return use(b)
	}
	for err == nil {
		err = w.batcher.Next(playing, countAndUse)
	}
	if errors.Is(err, io.EOF) {
		return <-played
	}
	stop()
	return cmp.Or(err, <-played)
}

// checkLastRows runs again, and compares the last row of each stream with that of a stream which has run alone.
func (w *batchReader) checkLastRows(packets, frames int) error {
	var alone []float32
	compare := func(b *batch.Batch) error {
		for i, row := range b.Rows {
			if row.Index != frames-1 {
				continue
			}
			elements := make([]float32, b.Tensor.Index(i).Len())
			if err := b.Tensor.Index(i).Read(w.ctx, b.Turn, elements); err != nil {
				return err
			}
			if alone == nil {
				alone = elements
			} else if !slices.Equal(elements, alone) {
				return errors.New("a stream's last row has a wrong element")
			}
		}
		return nil
	}
	if err := w.run(packets, w.decoders[:1], compare); err != nil {
		return err
	}
	return w.run(packets, w.decoders, compare)
}
