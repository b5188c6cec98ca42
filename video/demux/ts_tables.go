package demux

import (
	"cmp"

	"github.com/vkcuda/vkcuda/video"
)

var (
	tsCodecs      = map[int64]video.Codec{0x1b: video.H264, 0x24: video.HEVC}
	tsOtherCodecs = map[int64]string{
		0x01: "MPEG-1", 0x02: "MPEG-2", 0x10: "MPEG-4 Part 2", 0x21: "JPEG 2000",
		0x33: "VVC", 0x42: "AVS", 0xd1: "Dirac", 0xea: "VC-1",
	}
)

// tsTables searches the program tables of MPEG-TS for a video stream.
type tsTables struct {
	sections map[int][]byte // the unfinished section of each PID that carries tables
	pending  map[int64]int  // the PID of each program whose map is yet to come
	listed   bool           // the list of programs has come
	mapped   bool           // a program's map has come

	pid        int
	codec      video.Codec
	otherCodec string
}

// exhausted reports whether every program's map has been read.
func (t *tsTables) exhausted() bool { return t.mapped && len(t.pending) == 0 }

func (t *tsTables) add(p tsPacket) {
	section, wanted := t.sections[p.pid]
	if !wanted && p.pid != 0 {
		return
	}
	c := cursor{rest: p.payload}
	if p.start {
		t.consume(append(section, c.bytes(c.number(1))...))
		section = nil
	} else if len(section) == 0 {
		return
	}
	t.sections[p.pid] = t.consume(append(section, c.rest...))
}

// consume reads the whole sections in data and returns the rest.
func (t *tsTables) consume(data []byte) []byte {
	const (
		programList, programMap, stuffing = 0, 2, 0xff // table IDs
		minBytes, crcBytes                = 12, 4
	)
	for len(data) > 0 && data[0] != stuffing {
		c := cursor{rest: data}
		table := c.number(1)
		c.skip(c.number(2) & 0xfff)
		if c.short {
			return data
		}
		section := data[:len(data)-len(c.rest)]
		data = c.rest
		if len(section) < minBytes || sectionCRC(section) != 0 {
			continue
		}
		body := &cursor{rest: section[3 : len(section)-crcBytes]}
		program := body.number(2)
		body.skip(3)
		if table == programList && !t.listed {
			t.readList(body)
		} else if table == programMap && t.codec == 0 {
			delete(t.pending, program)
			t.readMap(body)
		}
	}
	return nil
}

func (t *tsTables) readList(c *cursor) {
	for len(c.rest) >= 4 {
		program := c.number(2)
		pid := int(c.number(2) & 0x1fff)
		if program != 0 {
			t.pending[program] = pid
			t.sections[pid] = nil
			t.listed = true
		}
	}
}

func (t *tsTables) readMap(c *cursor) {
	t.mapped = true
	c.skip(2)
	c.skip(c.number(2) & 0xfff)
	for len(c.rest) >= 5 && t.codec == 0 {
		kind := c.number(1)
		t.pid = int(c.number(2) & 0x1fff)
		t.codec = tsCodecs[kind]
		t.otherCodec = cmp.Or(t.otherCodec, tsOtherCodecs[kind])
		c.skip(c.number(2) & 0xfff)
	}
}

// sectionCRC is 0 for an intact section. hash/crc32 has only the reflected form.
func sectionCRC(section []byte) uint32 {
	crc := ^uint32(0)
	for _, b := range section {
		crc ^= uint32(b) << 24
		for range 8 {
			crc = crc<<1 ^ crc>>31*0x04c11db7
		}
	}
	return crc
}
