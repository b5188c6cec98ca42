package testvideo

// Fields returns ten interlaced frames of 64x64 at 25 a second, in decoding order, each as its access
// units. Most have one for each field, as broadcasters and camcorders write and x264 cannot. They use
// motion and B pictures, so it takes a real decoder to say what they show.
func Fields() (frames [][][]byte) {
	references := 0
	for _, shown := range []int{0, 2, 1, 4, 3, 6, 5, 8, 7, 9} {
		isFrame := shown == 4 || shown == 5
		p := interlacedPicture{kind: sliceP, number: references, order: 2 * shown, field: !isFrame}
		if shown%2 == 1 && shown != 9 {
			p.kind = sliceB
		} else {
			references++
		}
		first, second := p, p
		second.order++
		if shown == 0 {
			first.kind = sliceI
		}
		units := [][]byte{first.accessUnit()}
		if p.field {
			units = append(units, second.accessUnit())
		}
		frames = append(frames, units)
	}
	return frames
}

// interlacedAcross is the width and the height of an interlaced frame, in macroblocks.
const interlacedAcross = 4

type interlacedPicture struct {
	kind, number int
	order        int // the place in display order, counted in fields; odd for a bottom field
	field        bool
}

func (p interlacedPicture) accessUnit() []byte {
	var w writer
	if p.kind == sliceI {
		writeInterlacedSequence(&w)
		writePictureParameters(&w)
	}
	p.writeHeader(&w)
	count := interlacedAcross * interlacedAcross
	if p.field {
		count /= 2
	}
	for i := range count {
		if p.kind != sliceI {
			w.golomb(0) // none is skipped
		}
		const forward, bothWays, noResidual = 0, 3, 0
		x, y := (i+p.order)%7, (3*i+p.order)%5
		switch {
		case p.kind == sliceI || i == p.order%count:
			w.golomb(rawMacroblock[p.kind])
			Shot{Number: p.order, Key: p.order}.writeMacroblock(&w, i%interlacedAcross, i/interlacedAcross)
		case p.kind == sliceP:
			w.golomb(forward, x, y, noResidual)
		default:
			w.golomb(bothWays, x, y, y, x, noResidual)
		}
	}
	w.endUnit()
	return w.stream
}

func writeInterlacedSequence(w *writer) {
	w.put(8, 0x67, 77, 0, 30) // main profile, level 3
	w.golomb(0, 4, 0, 4, 2)   // 8 bits each of frame number and order, two references
	w.put(1, 0)
	w.golomb(interlacedAcross-1, interlacedAcross/2-1)
	w.put(1, 0, 0, 1, 0)       // fields, chosen by picture; not cropped
	w.put(1, 1, 0, 0, 0, 0, 1) // the timing is described:
	w.put(32, 1, 50)           // fields a second
	w.put(1, 1, 0, 0, 0, 1, 1)
	w.golomb(0, 0, 10, 10, 1, 3) // one frame is reordered
	w.endUnit()
}

func (p interlacedPicture) writeHeader(w *writer) {
	switch p.kind { // the NAL unit's header
	case sliceI:
		w.put(8, 0x65)
	case sliceP:
		w.put(8, 0x41)
	case sliceB:
		w.put(8, 0x01)
	}
	w.golomb(0, p.kind, 0)
	w.put(8, p.number)
	if p.field {
		w.put(1, 1, p.order%2)
	} else {
		w.put(1, 0)
	}
	if p.kind == sliceI {
		w.golomb(0)
	}
	w.put(8, p.order)
	switch p.kind { // one reference each way, in the default order
	case sliceI:
		w.put(2, 0)
	case sliceP:
		w.put(1, 1, 1, 0, 0)
	case sliceB:
		w.put(1, 1, 1, 1, 1, 0, 0)
	}
	w.golomb(0, noDeblocking)
}
