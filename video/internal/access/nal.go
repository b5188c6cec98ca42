package access

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/vkcuda/vkcuda/video/internal/bitread"
)

// A NAL follows a stream of H.264 or HEVC.
type NAL struct {
	HEVC bool

	// sets has the newest parameter set of each kind and number, in the order in which a decoder needs them.
	sets []parameterSet
	// recovery is what a recovery point message has said of the next picture.
	recovery Picture
	// plain is room for the start of a unit, without the bytes that keep start codes out of it.
	plain [128]byte
}

type parameterSet struct {
	kind, id int
	unit     []byte
}

// Found is what a packet has before its first slice.
type Found struct {
	Picture
	// Sequence is the last sequence parameter set, without its start code, or nil.
	Sequence []byte
	// OtherCodec says that the packet has a parameter set of HEVC in a stream of H.264, or the other way round.
	OtherCodec bool
}

// These are the values of nal_unit_type.
const (
	avcIDR, avcSEI, avcSPS, avcPPS                    = 5, 6, 7, 8
	hevcRASLN, hevcRASLR, hevcFirstIRAP, hevcLastIRAP = 8, 9, 16, 23
	hevcVPS, hevcSPS, hevcPPS, hevcSEI                = 32, 33, 34, 39
)

// Read reads a packet up to its first slice, so it does not search the bulk of it. It allocates only for a new
// parameter set.
func (n *NAL) Read(packet []byte) (found Found) {
	_, rest, _ := bytes.Cut(packet, startCode)
	for len(rest) >= 2 {
		kind, headerBytes := int(rest[0]&31), 1
		if n.HEVC {
			kind, headerBytes = int(rest[0]>>1&63), 2
		}
		found.OtherCodec = found.OtherCodec || n.ofOtherCodec(rest)
		if n.HEVC && kind < hevcVPS || !n.HEVC && kind >= 1 && kind <= avcIDR {
			found.Picture = n.slice(kind, rest[0])
			break
		}
		var unit []byte
		unit, rest, _ = bytes.Cut(rest, startCode)
		unit = bytes.TrimRight(unit, "\x00")
		if len(unit) <= headerBytes {
			continue
		}
		switch kind {
		case avcSEI, hevcSEI:
			n.readMessages(unit[headerBytes:])
		case avcSPS, hevcSPS:
			found.Sequence = unit
			n.keep(kind, unit, unit[headerBytes:])
		case avcPPS, hevcVPS, hevcPPS:
			n.keep(kind, unit, unit[headerBytes:])
		}
	}
	return found
}

func (n *NAL) ofOtherCodec(unit []byte) bool {
	if n.HEVC {
		profiles := []byte{66, 77, 88, 100, 110, 122, 244}
		return unit[0]&0x9f == avcSPS && slices.Contains(profiles, unit[1])
	}
	return unit[0] == hevcVPS<<1 && unit[1] == 1
}

func (n *NAL) slice(kind int, header byte) Picture {
	picture := n.recovery
	n.recovery = Picture{}
	switch {
	case n.HEVC && kind >= hevcFirstIRAP && kind <= hevcLastIRAP, !n.HEVC && kind == avcIDR:
		return Picture{Entry: true}
	case n.HEVC:
		picture.Leading = kind == hevcRASLN || kind == hevcRASLR
	default:
		picture.Uncounted = header&0x60 == 0 // H.264 counts only the pictures that others refer to.
	}
	return picture
}

// readMessages looks for a recovery point among the messages of an SEI unit.
func (n *NAL) readMessages(unit []byte) {
	const recoveryPoint = 6
	r := unescaper{rest: unit}
	for len(r.rest) > 1 {
		kind := r.number()
		size := r.number()
		payload := r.take(n.plain[:0], size)
		if kind != recoveryPoint {
			continue
		}
		fields := bitread.Reader{Data: payload}
		count := int(fields.Golomb() & 0x1ffff)
		if n.HEVC { // The count is signed, and a negative one needs no wait.
			count = count % 2 * (count + 1) / 2
		}
		if !fields.Short {
			n.recovery = Picture{Entry: true, RecoverAfter: count, Open: true, Inexact: !fields.Flag()}
		}
	}
}

// keep stores a parameter set in place of the one that has its number.
func (n *NAL) keep(kind int, unit, payload []byte) {
	const mostIDs = 256
	r := unescaper{rest: payload}
	fields := bitread.Reader{Data: r.take(n.plain[:0], len(n.plain))}
	id := readID(kind, &fields)
	if fields.Short || id >= mostIDs || len(unit) > MaxHeaderBytes {
		return
	}
	key := parameterSet{kind: kind, id: int(id)}
	at, known := slices.BinarySearchFunc(n.sets, key, func(a, b parameterSet) int {
		return cmp.Or(a.kind-b.kind, a.id-b.id)
	})
	if !known {
		n.sets = slices.Insert(n.sets, at, key)
	}
	n.sets[at].unit = append(n.sets[at].unit[:0], unit...)
}

func readID(kind int, r *bitread.Reader) uint32 {
	switch kind {
	case hevcVPS:
		return r.Bits(4)
	case avcSPS:
		r.Bits(24) // the profile and level
	case hevcSPS:
		r.Bits(4)
		subLayers := r.Bits(3)
		r.Flag()
		skipProfiles(r, subLayers)
	}
	return r.Golomb()
}

// skipProfiles skips HEVC's profile_tier_level.
func skipProfiles(r *bitread.Reader, subLayers uint32) {
	const profileBytes, levelBytes = 11, 1
	size := uint32(0)
	for range profileBytes + levelBytes {
		r.Bits(8)
	}
	if subLayers > 0 {
		present := r.Bits(16)
		for i := range subLayers {
			size += present>>(15-2*i)&1*profileBytes + present>>(14-2*i)&1*levelBytes
		}
	}
	for range size {
		r.Bits(8)
	}
}

// Headers returns the parameter sets that Read has seen, as a packet.
func (n *NAL) Headers() (packet []byte) {
	for _, set := range n.sets {
		packet = append(append(packet, 0, 0, 0, 1), set.unit...)
	}
	return packet
}

// An unescaper reads a NAL unit, and leaves out the bytes that keep start codes out of it.
type unescaper struct {
	rest  []byte
	zeros int
}

// next returns 0 after the last byte.
func (u *unescaper) next() byte {
	if u.zeros >= 2 && len(u.rest) > 0 && u.rest[0] == 3 {
		u.rest, u.zeros = u.rest[1:], 0
	}
	if len(u.rest) == 0 {
		return 0
	}
	b := u.rest[0]
	u.rest = u.rest[1:]
	u.zeros++
	if b != 0 {
		u.zeros = 0
	}
	return b
}

// number reads the type or the size of an SEI message.
func (u *unescaper) number() (sum int) {
	for {
		b := u.next()
		sum += int(b)
		if b != 0xff {
			return sum
		}
	}
}

// take reads count bytes, and appends as many of them as fit in the capacity of room.
func (u *unescaper) take(room []byte, count int) []byte {
	for ; count > 0 && len(u.rest) > 0; count-- {
		if b := u.next(); len(room) < cap(room) {
			room = append(room, b)
		}
	}
	return room
}
