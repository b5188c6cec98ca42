package outline

import (
	"bytes"

	"github.com/vkcuda/vkcuda/video/internal/access"
)

// An mpegReader reads MPEG-1, MPEG-2 or MPEG-4 part 2.
type mpegReader struct {
	stream access.MPEG
	sets   []byte
	// awaitsField says that the last picture was a first field.
	awaitsField bool
	// afterKey says that only B-pictures have come since the last key.
	afterKey bool
	// ownMatrices says that a picture has loaded quantiser matrices, which last until the next sequence header.
	ownMatrices bool
}

// NewMPEG2 returns a reader of MPEG-1 or MPEG-2 that knows the given sequence headers.
func NewMPEG2(headers []byte) Reader {
	r := new(mpegReader)
	r.Read(headers)
	return r
}

// NewMPEG4 returns a reader of MPEG-4 part 2 that knows the given headers. It finds no key exact, as the codec can
// leave a picture uncoded, or pack it into the packet of another.
func NewMPEG4(headers []byte) Reader {
	r := &mpegReader{stream: access.MPEG{Part2: true}}
	r.Read(headers)
	return r
}

// An mpegPicture is a picture whose extensions may be yet to come.
type mpegPicture struct {
	offset                      int
	intra, bidirectional, field bool
}

func (r *mpegReader) Read(packet []byte) Packet {
	p := Packet{Access: r.stream.Read(packet), Sets: r.sets, FirstFrameBytes: len(packet), AwaitsField: r.awaitsField}
	if headers := r.stream.Headers(); !bytes.Equal(headers, r.sets) {
		r.sets = bytes.Clone(headers)
		p.Sets = nil // The packet has its own.
	}
	if r.stream.Part2 {
		r.readMPEG4(&p, packet)
	} else {
		r.readMPEG2(&p, packet)
	}
	r.awaitsField = p.AwaitsField
	return p
}

func (r *mpegReader) readMPEG4(p *Packet, packet []byte) {
	const pictureCode, intra, bidirectional = 0xb6, 0, 2
	p.Unsure = true
	for offset, unit := range units(packet) {
		if unit[0] == pictureCode && len(unit) > 1 {
			kind := unit[1] >> 6
			r.addPicture(p, mpegPicture{offset: offset, intra: kind == intra, bidirectional: kind == bidirectional})
		}
	}
}

func (r *mpegReader) readMPEG2(p *Packet, packet []byte) {
	const pictureCode, lastSlice, sequenceCode, extensionCode = 0x00, 0xaf, 0xb3, 0xb5
	const matrixExtension, pictureExtension, wholeFrame = 3, 8, 3
	const intra, bidirectional = 1, 3
	var picture mpegPicture
	inHeaders := false
	for offset, unit := range units(packet) {
		switch code := unit[0]; {
		case code == sequenceCode:
			r.ownMatrices = false
		case code == pictureCode && len(unit) > 2:
			kind := unit[2] >> 3 & 7
			picture = mpegPicture{offset: offset, intra: kind == intra, bidirectional: kind == bidirectional}
			inHeaders = true
		case code == extensionCode && len(unit) > 1 && unit[1]>>4 == matrixExtension:
			r.ownMatrices, p.Unsure = true, true // Unsure keeps a cut from leaving the matrices out.
		case code == extensionCode && len(unit) > 3 && unit[1]>>4 == pictureExtension:
			picture.field = unit[3]&3 != wholeFrame
		case code != pictureCode && code <= lastSlice && inHeaders:
			r.addPicture(p, picture)
			inHeaders = false
		}
	}
	p.Unsure = p.Unsure || inHeaders
}

func (r *mpegReader) addPicture(p *Packet, picture mpegPicture) {
	second := picture.field && p.AwaitsField
	// Matrices that this very packet has loaded are no obstacle.
	key := picture.intra && !second && len(r.sets) > 0 && (!r.ownMatrices || p.Unsure)
	if !second && !picture.bidirectional {
		r.afterKey = key
	}
	if p.addPicture(picture.offset, picture.field, second) {
		p.Intra, p.Key, p.Exact = key, key, key && !r.stream.Part2
		p.Leading = picture.bidirectional && r.afterKey
	}
}
