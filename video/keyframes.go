package video

import "github.com/vkcuda/vkcuda/video/internal/outline"

// A keyframeFilter makes one packet of each keyframe of a stream, with its parameter sets and both its fields.
type keyframeFilter struct {
	reader outline.Reader
	// marked says that the stream has marked an entry, so that a mere intra picture need not be taken for one.
	marked bool
	// keyframe is the last keyframe, and awaitsField says that it has only its first field so far.
	keyframe    Packet
	awaitsField bool
	// unsure says that the keyframe may give no frame, as when its parameter sets are missing.
	unsure bool
}

func newKeyframeFilter(codec Codec, parameterSets []byte) *keyframeFilter {
	return &keyframeFilter{reader: newOutline(codec, parameterSets)}
}

// restart forgets the pictures so far, and keeps the parameter sets.
func (f *keyframeFilter) restart() { f.marked, f.awaitsField = false, false }

// A verdict says what a packet is to a keyframeFilter.
type verdict int

const (
	// leftOut is for a picture that is no keyframe, or is hidden, and for a keyframe's first field.
	leftOut verdict = iota
	// completesKeyframe says that the filter's keyframe is ready. Its Data is valid until the next packet.
	completesKeyframe
	// hasNoPicture is for mere headers, and for data that is damaged or of another codec.
	hasNoPicture
)

func (f *keyframeFilter) take(packet Packet) verdict {
	found := f.reader.Read(packet.Data)
	if !found.HasPicture {
		return hasNoPicture
	}
	firstFrame := packet.Data[:found.FirstFrameBytes]
	awaited := f.awaitsField
	f.awaitsField = false
	f.marked = f.marked || found.Access.Entry
	if found.SecondField {
		if !awaited || packet.AfterLoss {
			return leftOut
		}
		f.keyframe.Data = append(f.keyframe.Data, firstFrame...)
		return completesKeyframe
	}
	isKeyframe := found.Key || found.Intra && (packet.Keyframe || !f.marked)
	if !isKeyframe || packet.Hidden || found.Frames == 0 {
		return leftOut
	}
	data := append(append(f.keyframe.Data[:0], found.Sets...), firstFrame...)
	f.keyframe = Packet{Data: data, Time: packet.Time, Keyframe: true}
	f.unsure = found.Unsure
	if found.AwaitsField && found.Frames == 1 {
		f.awaitsField = true
		return leftOut
	}
	return completesKeyframe
}

// decodeIfKeyframe decodes each keyframe as a stream of its own, so that the parser neither holds it back nor misses
// the pictures between.
func (d *Decoder) decodeIfKeyframe(packet Packet) error {
	switch d.keyframes.take(packet) {
	case leftOut:
		return nil
	case completesKeyframe:
		packet = d.keyframes.keyframe
	case hasNoPicture: // The usual checks can name what is wrong with the packet.
	}
	if err := d.submit(packet); err != nil {
		return err
	}
	if !d.integrity.joined {
		return d.checkBarrenRun()
	}
	if err := d.drain(); err != nil {
		return err
	}
	return d.closeParser()
}
