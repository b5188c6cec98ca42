package outline

import (
	"github.com/vkcuda/vkcuda/video/internal/bitread"
)

// These are values of nal_unit_type.
const (
	hevcFirstLeading, hevcLastLeading                = 6, 9
	hevcFirstKey, hevcIDR, hevcCRA                   = 16, 19, 21
	hevcVPS, hevcSPS, hevcPPS                        = 32, 33, 34
	hevcEndOfSequence, hevcEndOfStream, hevcMessages = 36, 37, 39
)

type hevcReader struct {
	sets parameterSets
	// counted says of each picture parameter set that it has come, and that it cannot hide a picture.
	counted [64]bool
	// ended says that a sequence has ended, and that no picture has come since.
	ended bool
}

// NewHEVC returns a reader of HEVC that knows the given parameter sets.
func NewHEVC(sets []byte) Reader {
	r := new(hevcReader)
	r.sets.stream.HEVC = true
	r.Read(sets)
	return r
}

func (r *hevcReader) Read(packet []byte) Packet {
	p, ok := r.sets.begin(packet)
	if !ok {
		return p
	}
	for offset, unit := range units(packet) {
		if len(unit) < 2 || unit[0]&1 != 0 || unit[1]>>3 != 0 { // Only the base layer is decoded.
			continue
		}
		// The fields that are read come too early to have bytes that keep start codes out.
		fields := bitread.Reader{Data: unit[2:]}
		switch kind := unit[0] >> 1; kind {
		case hevcVPS, hevcSPS, hevcPPS:
			r.sets.keep(withStartCode(packet, offset, unit))
			p.Needed = true
			if kind == hevcPPS {
				r.learn(&fields)
			}
		case hevcMessages:
			r.sets.stream.Read(withStartCode(packet, offset, unit))
		case hevcEndOfSequence, hevcEndOfStream:
			r.ended = true
		default:
			isSlice := kind <= hevcLastLeading || kind >= hevcFirstKey && kind <= hevcCRA
			if isSlice && fields.Flag() {
				r.addPicture(&p, offset, withStartCode(packet, offset, unit), &fields)
			} else if isSlice && !p.HasPicture { // The picture's first slice is lost.
				p.Unsure = true
			}
		}
	}
	return p
}

// learn reads the start of a picture parameter set.
func (r *hevcReader) learn(fields *bitread.Reader) {
	id := fields.Golomb()
	fields.Golomb() // sequence parameter set
	fields.Flag()   // dependent slices
	mayHide := fields.Flag()
	if id < uint32(len(r.counted)) {
		r.counted[id] = !mayHide && !fields.Short
	}
}

// addPicture takes a picture's first slice, of whose fields the first has been read.
func (r *hevcReader) addPicture(p *Packet, offset int, slice []byte, fields *bitread.Reader) {
	kind := slice[len(startCode)] >> 1
	key := kind >= hevcFirstKey
	dropsFrames := key && fields.Flag() && kind != hevcCRA
	id := fields.Golomb()
	// After a splice, a decoder drops the pictures that depend on what was cut away.
	spliced := key && kind < hevcIDR || kind == hevcCRA && r.ended
	r.ended = false
	p.Unsure = p.Unsure || dropsFrames || spliced || id >= uint32(len(r.counted)) || !r.counted[id]
	marks := r.sets.stream.Read(slice).Picture
	if p.addPicture(offset, false, false) {
		p.Access, p.Intra, p.Key = marks, key, key
		p.Exact = key && !r.sets.incomplete
		p.Closed = key && kind >= hevcIDR && kind != hevcCRA
		p.Leading = kind >= hevcFirstLeading && kind <= hevcLastLeading
	}
}
