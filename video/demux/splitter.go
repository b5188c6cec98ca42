package demux

import (
	"bytes"
	"errors"
	"io"

	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/internal/avc"
)

const (
	startCode = "\x00\x00\x01"
	// These say how much of a NAL unit is enough to parse its header.
	sliceHeadBytes     = 64
	parameterHeadBytes = 64 << 10
)

// A splitter cuts a byte stream into access units, and keeps every byte.
type splitter struct {
	source func() ([]byte, error) // the next piece of the stream
	codec  video.Codec
	h264   avc.Pictures
	mpeg   mpegPictures
	err    error // why source stopped
	// endedAtUnit says that source stopped at the end of an access unit, whatever err says.
	endedAtUnit bool

	buf         []byte // the current unit and what has been read past it
	offset      int64  // where buf starts in the stream
	scanned     int    // start codes before this have been handled
	prefix      int    // where the prefixes after the last slice start, or 0
	picture     bool   // the current unit has a slice
	field       bool   // the unit last returned is one field of an H.264 frame
	secondField bool   // and it is the second
	storage     []byte // the array under buf, from its start
}

// fill reads more of the stream, and reports whether there may be more still.
func (s *splitter) fill() bool {
	if s.err != nil {
		return false
	}
	if len(s.buf) > video.MaxPacketBytes+2*parameterHeadBytes {
		s.err = tooLarge("an access unit", video.MaxPacketBytes)
		return false
	}
	var piece []byte
	piece, s.err = s.source()
	if need := len(s.buf) + len(piece); need > cap(s.buf) {
		if size := min(2*need, video.MaxPacketBytes+4*parameterHeadBytes); size > cap(s.storage) {
			s.storage = make([]byte, 0, size)
		}
		s.buf = append(s.storage, s.buf...)
	}
	s.buf = append(s.buf, piece...)
	return s.err == nil
}

// find returns the first start code at or after from, or -1 if the stream stops or buf reaches limit first.
func (s *splitter) find(from, limit int) int {
	for {
		if i := bytes.Index(s.buf[from:min(limit, len(s.buf))], []byte(startCode)); i >= 0 {
			return from + i
		}
		from = max(from, len(s.buf)-len(startCode)+1)
		if len(s.buf) >= limit {
			return -1
		}
		if more := s.fill(); !more {
			return -1
		}
	}
}

// head returns up to n bytes of the NAL unit that starts at from.
func (s *splitter) head(from, n int) []byte {
	end := s.find(from, from+n)
	if end < 0 {
		end = min(from+n, len(s.buf))
	}
	return s.buf[from:end]
}

// next returns an access unit, valid until the next call, and its offset in the stream.
func (s *splitter) next() ([]byte, int64, error) {
	for {
		// The next picture is about to replace this one.
		picture := s.h264.Current()
		s.field, s.secondField = picture.Field, picture.Second
		at := s.find(s.scanned, 2*video.MaxPacketBytes)
		if at < 0 {
			return s.last()
		}
		s.scanned = at + len(startCode)
		if at > 0 && s.buf[at-1] == 0 && !isMPEG(s.codec) {
			at-- // The start code has four bytes.
		}
		role, starts := s.inspect(s.scanned)
		ends := starts && s.picture
		if s.picture && s.prefix == 0 && (starts || role == rolePrefix || role == roleParameters) {
			s.prefix = at
		}
		// Prefixes can also sit between the slices of a picture, so the next slice decides whose they are.
		end := s.prefix
		slice := role == roleSlice || role == roleKeySlice
		if slice || ends {
			s.prefix = 0
			s.picture = slice
		}
		if ends {
			return s.cut(end)
		}
	}
}

// inspect returns the role of the NAL unit at from, and whether it proves that a new access unit has begun.
func (s *splitter) inspect(from int) (role, bool) {
	nal := s.head(from, sliceHeadBytes)
	if len(nal) == 0 {
		return rolePrefix, false
	}
	if isMPEG(s.codec) {
		return s.mpeg.inspect(s.codec, nal)
	}
	role := roleOf(s.codec, nal[0])
	slice := role == roleSlice || role == roleKeySlice
	switch {
	case slice && s.codec == video.HEVC:
		const firstInPicture = 0x80
		return role, len(nal) < 3 || hevcLayer(nal) == 0 && nal[2]&firstInPicture != 0
	case slice:
		return role, s.h264.Starts(nal)
	case role == roleParameters && s.codec == video.H264:
		s.h264.Learn(s.head(from, parameterHeadBytes))
	}
	return role, role == roleDelimiter
}

// cut takes the bytes before end out of the buffer, and returns them as next does.
func (s *splitter) cut(end int) ([]byte, int64, error) {
	unit := s.buf[:end:end]
	offset := s.offset
	s.buf = s.buf[end:]
	s.offset += int64(end)
	s.scanned = max(s.scanned-end, 0)
	return unit, offset, nil
}

// last handles the bytes that remain when the source has stopped.
func (s *splitter) last() ([]byte, int64, error) {
	clean := errors.Is(s.err, io.EOF)
	hasWholePicture := s.picture && (clean || s.endedAtUnit)
	prefix := s.prefix
	s.picture = false
	s.prefix = 0
	switch {
	case hasWholePicture && prefix > 0:
		return s.cut(prefix)
	case hasWholePicture:
		return s.cut(len(s.buf))
	case clean && len(s.buf) > 0:
		return nil, 0, cutOff("the headers of a picture")
	}
	return nil, 0, s.err
}
