package video

import (
	"cmp"
	"context"
	"errors"
	"unsafe"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/nvdecapi"
)

// A surface is one of the pictures that the engine keeps, in its own tiling.
type surface struct {
	view    view // zero if it holds nothing to show
	stamp   stamp
	waiting bool      // to be shown
	copied  *cu.Event // reached when its last picture has been copied out; or nil
}

func (e *engine) forgetPictures() {
	for i := range e.surfaces {
		e.surfaces[i] = surface{copied: e.surfaces[i].copied}
	}
}

// surfaceAt returns nil for a picture that belongs to no sequence, as when a stream is joined late.
func (d *Decoder) surfaceAt(index int32) *surface {
	if d.engine == nil || index < 0 || int(index) >= len(d.engine.surfaces) {
		return nil
	}
	return &d.engine.surfaces[index]
}

func (d *Decoder) onPicture(picture unsafe.Pointer) error {
	field := func(offset uintptr) int32 { return *(*int32)(unsafe.Add(picture, offset)) }
	s := d.surfaceAt(field(nvdecapi.OffsetOfCurrPicIdx))
	if s == nil {
		return nil
	}
	if s.copied != nil { // the engine does not run in the stream, so it could overtake that copy
		if err := s.copied.Wait(context.Background()); err != nil {
			return err
		}
	}
	if field(nvdecapi.OffsetOfSecondField) == 0 {
		if d.hidden = max(d.hidden-1, 0); field(nvdecapi.OffsetOfIntraPicFlag) != 0 {
			d.hidden = 0
		}
		*s = surface{copied: s.copied}
		if d.hidden == 0 {
			s.view, s.stamp, s.waiting = d.engine.present, d.clock.newest, true
			s.view.Color.Chroma = d.headers.chroma
		}
	}
	return check(d.api.CuvidDecodePicture(d.engine.handle, uintptr(picture)))
}

// onDisplay has the driver copy a picture out of its own tiling, in the decoder's stream. The next
// such copy comes after the work that deliver queues there, so nothing need wait on the host.
func (d *Decoder) onDisplay(shown *nvdecapi.CUVIDPARSERDISPINFO) (err error) {
	e, s := d.engine, d.surfaceAt(shown.Picture_index)
	if s == nil || s.view.Width == 0 || d.desc.Codec.reorders() && !s.waiting {
		return nil
	}
	frame := Frame{Picture{Format: s.view.Format}, d.clock.timeOf(shown.Timestamp)}
	if d.desc.Codec.reorders() {
		frame.Time = takeTime(s, e.surfaces)
	}
	if s.copied == nil {
		if s.copied, err = d.dev.CUDA().NewEvent(); err != nil {
			return err
		}
	}
	call := &d.mapping
	call.params = nvdecapi.CUVIDPROCPARAMS{Progressive_frame: shown.Progressive_frame, Top_field_first: shown.Top_field_first, Output_stream: d.cuda.Handle()}
	if err := check(d.api.CuvidMapVideoFrame64(e.handle, shown.Picture_index, &call.start, &call.pitch, &call.params)); err != nil {
		return err
	}
	corner, pitch := cu.DevicePtr(call.start).Add(s.view.left*frame.sampleBytes()), int(call.pitch)
	frame.Luma, frame.Chroma, frame.Pitch = corner.Add(s.view.top*pitch), corner.Add((even(e.coded.height)+s.view.top/2)*pitch), pitch
	return errors.Join(cmp.Or(d.cuda.Record(s.copied), d.deliver(frame)), check(d.api.CuvidUnmapVideoFrame64(e.handle, call.start)))
}

// A mapping holds a call's arguments, so that a frame need not allocate them.
type mapping struct {
	params nvdecapi.CUVIDPROCPARAMS
	start  uint64
	pitch  uint32
}
