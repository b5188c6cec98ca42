package video

import (
	"errors"
	"slices"
	"time"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
)

// framesAhead is how many frames are decoded before the first of them is delivered, as that waits for it.
const framesAhead = 4

// longestWaitForIntra is in pictures. A stream that refreshes a stripe at a time has no intra picture
// to join at, and is whole by then.
const longestWaitForIntra = 256

// A surface is one of the pictures that the engine keeps, in its own tiling.
type surface struct {
	index   int32
	view    view
	stamp   stamp
	waiting bool      // for the parser to show it
	copied  *cu.Event // reached when its last picture has been copied out; or nil
}

// A showing is a frame that is due. They are queued here and not in the parser, which would keep them
// across a change of engine.
type showing struct {
	surface               *surface
	time                  time.Duration
	progressive, topFirst int32
}

// surfaceAt returns nil for a picture that belongs to no sequence, as when a stream is joined late.
func (d *Decoder) surfaceAt(index int32) *surface {
	if d.engine == nil || index < 0 || int(index) >= len(d.engine.surfaces) {
		return nil
	}
	return &d.engine.surfaces[index]
}

func (d *Decoder) onPicture(picture unsafe.Pointer) (err error) {
	field := func(offset uintptr) int32 { return *(*int32)(unsafe.Add(picture, offset)) }
	s := d.surfaceAt(field(nvdecapi.OffsetOfCurrPicIdx))
	if s == nil {
		return nil
	}
	for err == nil && slices.ContainsFunc(d.due, func(due showing) bool { return due.surface == s }) {
		err = d.deliverAllBut(len(d.due) - 1)
	}
	if err == nil && s.copied != nil { // the engine does not run in the stream, so it could overtake that copy
		err = s.copied.Wait(d.call.ctx)
	}
	if err == nil && field(nvdecapi.OffsetOfSecondField) == 0 {
		d.whole = d.whole || !d.desc.Codec.reorders() || field(nvdecapi.OffsetOfIntraPicFlag) != 0 || d.spoilt >= longestWaitForIntra
		if s.stamp, s.waiting = d.clock, d.whole; !d.whole {
			d.spoilt++
		}
		d.vp9.refresh(s)
		s.view, err = d.signal.view(d.engine.coded)
	}
	if err != nil {
		return err
	}
	return check(d.api.CuvidDecodePicture(d.engine.handle, uintptr(picture)))
}

func (d *Decoder) onDisplay(shown *nvdecapi.CUVIDPARSERDISPINFO) error {
	s := d.surfaceAt(shown.Picture_index)
	due := showing{s, d.clock.time, shown.Progressive_frame, shown.Top_field_first}
	if s == nil || s.view.Width == 0 || d.desc.Codec.reorders() && !s.waiting {
		return nil
	} else if d.desc.Codec.reorders() {
		due.time = takeTime(s, d.engine.surfaces)
	}
	return d.show(due)
}

func (d *Decoder) show(due showing) error {
	if d.due = append(d.due, due); d.desc.LowLatency {
		return d.deliverAllBut(0)
	}
	return d.deliverAllBut(framesAhead)
}

func (d *Decoder) deliverAllBut(count int) (err error) {
	for len(d.due) > count && err == nil {
		err = d.deliver(d.due[0])
		d.due = slices.Delete(d.due, 0, 1)
	}
	return err
}

// deliver has the driver copy a picture out of its own tiling, in the decoder's stream. The next such
// copy comes after the work that the caller queues there, so nothing need wait on the host.
func (d *Decoder) deliver(due showing) (err error) {
	s, m := due.surface, &d.mapping
	if s.copied == nil {
		if s.copied, err = d.dev.CUDA().NewEvent(); err != nil {
			return err
		}
	}
	m.params = nvdecapi.CUVIDPROCPARAMS{Progressive_frame: due.progressive, Top_field_first: due.topFirst, Output_stream: d.cuda.Handle()}
	if err := check(d.api.CuvidMapVideoFrame64(d.engine.handle, s.index, &m.start, &m.pitch, &m.params)); err != nil {
		return err
	}
	v, pitch := s.view, int(m.pitch)
	corner := cu.DevicePtr(m.start).Add(v.left * v.sampleBytes())
	if err = d.cuda.Record(s.copied); err == nil {
		err = d.call.deliver(Frame{Picture{corner.Add(v.top * pitch), corner.Add((even(v.coded.height) + v.top/2) * pitch), pitch, v.Format}, due.time})
	}
	return errors.Join(err, check(d.api.CuvidUnmapVideoFrame64(d.engine.handle, m.start)))
}

// A mapping holds a call's arguments, so that a frame need not allocate them.
type mapping struct {
	params nvdecapi.CUVIDPROCPARAMS
	start  uint64
	pitch  uint32
}
