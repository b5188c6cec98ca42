package access

import "bytes"

// An MPEG follows a stream of MPEG-1, MPEG-2 or MPEG-4 part 2.
type MPEG struct {
	// Part2 says that the stream is MPEG-4.
	Part2 bool

	headers []byte
}

// MaxHeaderBytes limits the sequence headers that are kept, and each parameter set.
const MaxHeaderBytes = 4096

// Headers returns the last sequence headers that Read has seen. The next Read may overwrite them.
func (m *MPEG) Headers() []byte { return m.headers }

// Read reads a packet up to its first picture.
func (m *MPEG) Read(packet []byte) Picture {
	picture := Picture{EntryIfIntra: true, Open: true}
	hasSequence := false
	headersEnd := len(packet)
	for _, rest, _ := bytes.Cut(packet, startCode); len(rest) > 0; _, rest, _ = bytes.Cut(rest, startCode) {
		isSequence, isGroup, isPicture := m.classify(rest[0])
		if isGroup || isPicture {
			headersEnd = len(packet) - len(rest) - len(startCode)
			picture.Open = isPicture || !m.closed(rest)
			break
		}
		hasSequence = hasSequence || isSequence
	}
	if hasSequence && headersEnd <= MaxHeaderBytes {
		m.headers = append(m.headers[:0], packet[:headersEnd]...)
	}
	return picture
}

// classify takes the byte after a start code.
func (m *MPEG) classify(code byte) (isSequence, isGroup, isPicture bool) {
	if m.Part2 {
		return code>>4 == 2, code == 0xb3, code == 0xb6
	}
	return code == 0xb3, code == 0xb8, code == 0
}

// closed reads the flag that follows the time code in the header of a group of pictures.
func (m *MPEG) closed(group []byte) bool {
	if len(group) < 5 {
		return false
	}
	if m.Part2 {
		return group[3]&0x20 != 0
	}
	return group[4]&0x40 != 0
}
