package video

import (
	"context"
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A scan is one call of Scan or ScanAt.
type scan struct {
	scanner *Scanner
	queue   *partQueue
	track   Track
	// picks says that the parts name the frames that they want.
	picks   bool
	deliver func(ScannedFrame) error
	// stop ends the whole scan at once.
	stop context.CancelCauseFunc
}

// work decodes parts until the reader has no more.
func (s *scan) work() {
	for p := range s.queue.waiting {
		job := partJob{scan: s, part: p}
		err := job.run()
		s.queue.finish(p, job.frames, err)
	}
}

// A partJob is the decoding of one part.
type partJob struct {
	*scan
	part    *part
	decoder *Decoder
	// frames counts the frames that have been delivered.
	frames int
	// wanted has, by their times, the indexes of the wanted frames that are yet to come.
	wanted map[time.Duration][]int
}

func (j *partJob) run() (err error) {
	ctx := j.part.ctx
	if err := ctx.Err(); err != nil {
		return err
	}
	track := j.track
	track.ParameterSets = j.part.parameterSets
	desc := DecoderDesc{
		Codec: track.Codec, Track: &track, KeyframesOnly: j.scanner.desc.KeyframesOnly, LowLatency: j.picks,
	}
	if j.decoder, err = j.scanner.borrow(desc); err != nil {
		return err
	}
	defer j.scanner.giveBack(j.decoder)
	deliver := j.deliverInOrder
	var wants func(time.Duration) bool
	if j.picks {
		j.wanted = map[time.Duration][]int{}
		deliver, wants = j.deliverWanted, func(t time.Duration) bool { return j.wanted[t] != nil }
	}
	if err := j.decoder.startOver(desc, wants); err != nil {
		return err
	}
	if err := j.decode(ctx, deliver); err != nil {
		return err
	}
	for t := range j.wanted {
		return errs.Invalid("video: the stream is damaged: its packet at %v gave no frame", t)
	}
	if promised := j.queue.promised(j.part); promised != uncounted && promised != j.frames {
		return j.miscounted(promised)
	}
	return nil
}

func (j *partJob) decode(ctx context.Context, deliver func(Frame) error) error {
	for {
		packet, ok, err := j.queue.take(j.part)
		switch {
		case err != nil:
			return err
		case !ok && j.picks && len(j.wanted) == 0:
			return nil
		case !ok:
			return j.decoder.Flush(ctx, deliver)
		}
		for _, w := range packet.wants {
			j.wanted[w.time] = append(j.wanted[w.time], w.indexes...)
		}
		if packet.spare && len(j.wanted) == 0 {
			continue
		}
		if err := j.decoder.Decode(ctx, packet.Packet, deliver); err != nil {
			return err
		}
	}
}

func (j *partJob) miscounted(promised int) error {
	return errs.Invalid("video: the stream is damaged: a part of it has %d pictures, and gave another number of "+
		"frames, so later indexes are not those of one decoder; ScanDesc.Decoders of 1 gives what can be decoded",
		promised)
}

func (j *partJob) deliverInOrder(frame Frame) error {
	select {
	case <-j.part.indexed:
	case <-j.part.ctx.Done():
		return j.part.ctx.Err()
	}
	if promised := j.queue.promised(j.part); promised != uncounted && j.frames >= promised {
		return j.miscounted(promised) // The index belongs to the next part.
	}
	j.frames++
	return j.deliverAs(frame, j.part.firstIndex+j.frames-1)
}

func (j *partJob) deliverWanted(frame Frame) error {
	indexes := j.wanted[frame.Time]
	delete(j.wanted, frame.Time)
	for _, index := range indexes {
		if err := j.deliverAs(frame, index); err != nil {
			return err
		}
	}
	return nil
}

func (j *partJob) deliverAs(frame Frame, index int) error {
	if err := j.part.ctx.Err(); err != nil {
		return err
	}
	err := j.deliver(ScannedFrame{Frame: frame, Index: index, Stream: j.decoder.Stream()})
	if err != nil {
		j.stop(err)
	}
	return err
}

// startOver makes the decoder as good as new for another stream, except that it keeps its hardware decoder. Unless
// wants is nil, only the frames whose times it accepts are copied out and delivered.
func (d *Decoder) startOver(desc DecoderDesc, wants func(time.Duration) bool) error {
	return d.locked(func() error {
		err := d.restart()
		d.describe(desc)
		d.hasDecoded, d.wants = false, wants
		return err
	})
}
