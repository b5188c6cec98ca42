package outline

import (
	"bytes"
	"slices"

	"github.com/vkcuda/vkcuda/video/internal/avc"
)

// sliceHeadBytes is enough of a slice for the part of its header that is read.
const sliceHeadBytes = 128

type h264Reader struct {
	sets        parameterSets
	pictures    avc.Pictures
	awaitsField bool
	order       displayOrder
}

// NewH264 returns a reader of H.264 that knows the given parameter sets.
func NewH264(sets []byte) Reader {
	r := new(h264Reader)
	r.Read(sets)
	return r
}

func (r *h264Reader) Read(packet []byte) Packet {
	const slice, partition, idr, messages, sequenceSet, pictureSet = 1, 2, 5, 6, 7, 8
	p, ok := r.sets.begin(packet)
	if !ok {
		return p
	}
	p.AwaitsField = r.awaitsField
	inFirst := false
	for offset, unit := range units(packet) {
		switch kind := unit[0] & 31; kind {
		case sequenceSet, pictureSet:
			r.sets.keep(withStartCode(packet, offset, unit))
			r.pictures.Learn(bytes.TrimRight(unit, "\x00"))
			p.Needed = true
		case messages:
			r.sets.stream.Read(withStartCode(packet, offset, unit))
		case slice, partition, idr:
			starts := r.pictures.Starts(unit[:min(len(unit), sliceHeadBytes)])
			if starts || !p.HasPicture {
				p.Unsure = p.Unsure || !starts
				inFirst = r.addPicture(&p, offset, withStartCode(packet, offset, unit))
			}
			if inFirst && !r.pictures.Current().Intra {
				p.Intra, p.Key, p.Exact, p.Closed = false, false, false, false
			}
		}
	}
	r.awaitsField = p.AwaitsField
	return p
}

// addPicture takes a picture's first slice, and reports whether the picture is the packet's first.
func (r *h264Reader) addPicture(p *Packet, offset int, slice []byte) (first bool) {
	picture := r.pictures.Current()
	marks := r.sets.stream.Read(slice).Picture
	first = p.addPicture(offset, picture.Field, picture.Second)
	p.Unsure = p.Unsure || !picture.Parsed || picture.Resets
	p.Needed = p.Needed || picture.Reference
	key := picture.Intra && marks.Entry && marks.RecoverAfter == 0 && !picture.Second
	latest := !picture.Second && r.order.add(picture, key)
	if first {
		p.Access, p.Intra, p.Key = marks, picture.Intra, key
		p.Closed = key && !marks.Open
		p.Exact = key && !r.sets.incomplete && (p.Closed || latest && !marks.Inexact && picture.Reference)
		p.Leading = r.order.leading
	}
	return first
}

// A displayOrder compares the frames' places in display order.
type displayOrder struct {
	// reference is the place of the last reference picture, and key that of the last key.
	reference, key int
	// recent has the places of the last frames. A decoder holds no frame back for longer.
	recent []int
	// leading says that the last frame is shown before the last key.
	leading bool
}

// add takes the next frame, and reports whether it is known to be shown after all those before it.
func (o *displayOrder) add(picture avc.Picture, key bool) (latest bool) {
	const remembered = 32
	period := picture.OrderPeriod
	if period == 0 {
		*o = displayOrder{}
		return picture.InOrder
	}
	if picture.IDR {
		*o = displayOrder{recent: o.recent[:0]}
	}
	// The place is the one nearest to the last reference picture's that has the stated low bits.
	step := (picture.Order - o.reference) & (period - 1)
	if step > period/2 {
		step -= period
	}
	place := o.reference + step
	if picture.Reference {
		o.reference = place
	}
	if key {
		o.key = place
	}
	o.leading = place < o.key
	latest = len(o.recent) == 0 || place > slices.Max(o.recent)
	o.recent = append(slices.Delete(o.recent, 0, len(o.recent)/remembered), place)
	return latest
}
