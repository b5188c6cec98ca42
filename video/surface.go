package video

import (
	"errors"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/video/internal/access"
)

// framesAhead is how many frames are decoded before the first of them is delivered. Delivering a frame waits
// for its decoding, so the later frames keep the hardware busy meanwhile.
const framesAhead = 4

// A decodeSurface is one of the pictures that the hardware decoder keeps, in its own tiling. It has nothing
// to do with the CUDA surfaces that kernels write through.
type decodeSurface struct {
	index     int32
	visible   visibleArea
	timestamp timestamp
	// awaitsDisplay says that the picture is decoded, and that the parser has not yet said to display it.
	awaitsDisplay bool
	hidden        bool
	standing
	// unchecked says that the hardware has not yet been asked whether it found an error in the picture.
	unchecked bool
	// copied is reached when the last picture has been copied out, or for JPEG, when the caller's work has read it.
	// It is nil before the first picture is delivered.
	copied *cu.Event
}

// A dueFrame is a picture that is ready to be delivered. The decoder holds these itself, because the parser
// would keep them across a change of hardware decoder.
type dueFrame struct {
	surface *decodeSurface
	time    time.Duration
	fields  FieldOrder
}

// surfaceAt returns nil for a picture that belongs to no sequence, as when a stream is joined late.
func (d *Decoder) surfaceAt(index int32) *decodeSurface {
	if d.hardware == nil || index < 0 || int(index) >= len(d.hardware.surfaces) {
		return nil
	}
	return &d.hardware.surfaces[index]
}

// onPicture is the parser's callback for a picture, or a field, to decode.
func (d *Decoder) onPicture(picture driverStruct) error {
	s := d.surfaceAt(picture.at(nvdecapi.OffsetOfCurrPicIdx))
	if s == nil {
		return nil
	}
	if err := d.vacate(s); err != nil {
		return err
	}
	if d.codec.id == nvdecapi.CudaVideoCodec_AV1 {
		// With film grain, the picture without the grain goes into a second surface.
		if plain := d.surfaceAt(picture.at(nvdecapi.OffsetOfAV1DecodePicIdx)); plain != nil && plain != s {
			if err := d.vacate(plain); err != nil {
				return err
			}
		}
	}
	if coded := d.hardware.coded; coded.isMPEG1Or2() { // A last, partial macroblock must be counted.
		picture.set(nvdecapi.OffsetOfPicWidthInMbs, int32(coded.width/macroblockSide))
	}
	isField, isSecond := picture.at(nvdecapi.OffsetOfFieldPicFlag) != 0, picture.at(nvdecapi.OffsetOfSecondField) != 0
	if !isSecond {
		if err := d.startPicture(s, picture.at(nvdecapi.OffsetOfIntraPicFlag) != 0); err != nil {
			return err
		}
	} else if d.integrity.damaged {
		s.condition = max(s.condition, spoilt)
	}
	if err := check(d.api.CuvidDecodePicture(d.hardware.handle, uintptr(picture.start))); err != nil {
		return err
	}
	if !d.desc.NoReordering || !d.codec.reorders || isField && !isSecond {
		return nil
	}
	fields := d.desc.Track.Fields
	if isField {
		fields = fieldOrder(picture.at(nvdecapi.OffsetOfBottomFieldFlag) != 0)
	}
	return d.show(s, fields)
}

func fieldOrder(topFirst bool) FieldOrder {
	if topFirst {
		return TopFieldFirst
	}
	return BottomFieldFirst
}

// vacate delivers the picture that a surface still holds, and waits until the surface may be overwritten.
func (d *Decoder) vacate(s *decodeSurface) error {
	for slices.ContainsFunc(d.due, func(due dueFrame) bool { return due.surface == s }) {
		if err := d.deliverAllBut(len(d.due) - 1); err != nil {
			return err
		}
	}
	if s.copied == nil {
		return nil
	}
	// The hardware does not decode in the CUDA stream, so it could overtake the copy that is queued there.
	return s.copied.Wait(d.call.ctx)
}

// startPicture notes what is known of the picture that is about to be decoded into a surface.
func (d *Decoder) startPicture(s *decodeSurface, intra bool) (err error) {
	if s.unchecked {
		d.checkDecoding(s.number)
	}
	wasJoined := d.integrity.joined
	s.standing = d.integrity.admit(d.picture, intra)
	d.picture = access.Picture{EntryIfIntra: d.picture.EntryIfIntra} // The packet may have more pictures.
	d.decoded = s
	s.timestamp, s.hidden = d.packetTime, d.hidden
	s.awaitsDisplay = s.condition != unusable
	s.unchecked = s.condition == whole
	if s.awaitsDisplay {
		d.barren, d.hasDecoded = 0, true
	} else if wasJoined {
		d.skipped.Add(1)
	}
	d.syntax.amend(&d.display)
	s.visible, err = d.display.visibleArea(d.hardware.coded, d.desc.Track)
	return err
}

// onDisplay is the parser's callback for the next picture in display order.
func (d *Decoder) onDisplay(info *nvdecapi.CUVIDPARSERDISPINFO) error {
	s := d.surfaceAt(info.Picture_index)
	if s == nil || s.visible.Width == 0 {
		return nil
	}
	fields := Progressive
	if d.display.interlaced && info.Progressive_frame == 0 {
		fields = fieldOrder(info.Top_field_first != 0)
	}
	return d.show(s, fields)
}

// show makes a surface's picture due, unless it is hidden, unusable or has been shown.
func (d *Decoder) show(s *decodeSurface, fields FieldOrder) error {
	if !d.codec.reorders { // The packet that shows a picture need not be the one that had it.
		if d.hidden || s.condition == unusable {
			return nil
		}
		return d.addDue(dueFrame{surface: s, time: d.packetTime.time})
	}
	if !s.awaitsDisplay {
		return nil
	}
	settleLeading(s, d.hardware.surfaces)
	due := dueFrame{surface: s, time: takeTime(s, d.hardware.surfaces), fields: fields}
	switch {
	case s.hidden:
		return nil
	case s.condition == unusable:
		d.skipped.Add(1)
		return nil
	}
	return d.addDue(due)
}

// settleLeading deals with the pictures that follow an entry and are shown before it. If the displayed picture is one
// of them, it gets their condition. If it is the entry, the parser has skipped those that are left, and their times
// must go to no other frame.
func settleLeading(displayed *decodeSurface, all []decodeSurface) {
	for i := range all {
		other := &all[i]
		switch {
		case !other.awaitsDisplay || other == displayed:
		case other.number == displayed.entry:
			displayed.condition = max(displayed.condition, other.leading)
		case other.entry == displayed.number && other.timestamp.time < displayed.timestamp.time:
			other.timestamp.run = ownTime
		}
	}
}

// checkDecoding asks the hardware whether it found errors in the pictures up to a number. An error spoils the pictures
// up to the next entry. A GPU that cannot say is taken to have found none.
func (d *Decoder) checkDecoding(upTo uint64) {
	all := d.hardware.surfaces
	for i := range all {
		s := &all[i]
		if !s.unchecked || s.number > upTo {
			continue
		}
		s.unchecked = false
		d.status = nvdecapi.CUVIDGETDECODESTATUS{}
		_ = d.api.CuvidGetDecodeStatus(d.hardware.handle, s.index, &d.status)
		status := d.status.DecodeStatus
		if status != nvdecapi.CuvidDecodeStatus_Error && status != nvdecapi.CuvidDecodeStatus_Error_Concealed {
			continue
		}
		for j := range all {
			if later := &all[j]; later.entry == s.entry && later.number >= s.number {
				later.condition = max(later.condition, spoilt)
			}
		}
		if d.integrity.entry == s.entry {
			d.integrity.lose()
		}
	}
}

// addDue adds a frame to those that are due, and delivers the frames that need not be held back.
func (d *Decoder) addDue(due dueFrame) error {
	if d.wants != nil && !d.wants(due.time) {
		return nil
	}
	d.due = append(d.due, due)
	if d.desc.LowLatency || d.desc.NoReordering {
		return d.deliverAllBut(0)
	}
	return d.deliverAllBut(framesAhead)
}

// deliverAllBut delivers the oldest due frames, until count of them are left.
func (d *Decoder) deliverAllBut(count int) error {
	for len(d.due) > count {
		err := d.deliver(d.due[0])
		d.due = slices.Delete(d.due, 0, 1)
		if err != nil {
			return err
		}
	}
	return nil
}

// deliver has the driver copy a picture out of the hardware's tiling, in the decoder's CUDA stream. The next
// such copy comes after the work that the caller queues in that stream, so nothing need wait on the host.
// The driver makes no such copy of a JPEG, which [Decoder.deliverJPEG] deals with.
func (d *Decoder) deliver(due dueFrame) (err error) {
	s := due.surface
	if s.copied == nil {
		if s.copied, err = d.dev.CUDA().NewEvent(); err != nil {
			return err
		}
	}
	m := &d.mapping
	m.params = nvdecapi.CUVIDPROCPARAMS{Output_stream: d.cuda.Handle()}
	switch due.fields {
	case Progressive:
		m.params.Progressive_frame = 1
	case TopFieldFirst:
		m.params.Top_field_first = 1
	case BottomFieldFirst:
	}
	if err := check(d.api.CuvidMapVideoFrame64(d.hardware.handle, s.index, &m.start, &m.pitch, &m.params)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, check(d.api.CuvidUnmapVideoFrame64(d.hardware.handle, m.start))) }()
	if err := d.cuda.Record(s.copied); err != nil {
		return err
	}
	d.checkDecoding(s.number)
	area := s.visible
	area.Fields = due.fields
	picture := area.pictureIn(cu.DevicePtr(m.start), int(m.pitch), even(area.coded.height), area.left, area.top)
	frame := Frame{Picture: picture, Time: due.time, Spoilt: s.condition != whole}
	if d.codec.id == nvdecapi.CudaVideoCodec_JPEG {
		return d.deliverJPEG(s, frame)
	}
	return d.call.deliver(frame)
}

// A mapping holds the arguments and results of cuvidMapVideoFrame64.
type mapping struct {
	params nvdecapi.CUVIDPROCPARAMS
	start  uint64
	pitch  uint32
}
