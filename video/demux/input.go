package demux

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
)

const bufferBytes = 64 << 10

// An input is a buffered stream that knows its position, and seeks if it can.
type input struct {
	source io.Reader
	buffer *bufio.Reader
	seeker io.Seeker // nil for a pipe
	origin int64     // the seeker's offset at position 0
	pos    int64
	err    error // why the source stopped
}

func newInput(r io.Reader) *input {
	in := &input{source: r, buffer: bufio.NewReaderSize(r, bufferBytes)}
	// A file that is a pipe has a Seek too, so only trying it tells.
	if s, ok := r.(io.Seeker); ok {
		if origin, err := s.Seek(0, io.SeekCurrent); err == nil {
			in.seeker = s
			in.origin = origin
		}
	}
	return in
}

// peek returns the next n bytes, or fewer if the source stops first. n is at most bufferBytes.
func (in *input) peek(n int) []byte {
	if in.err != nil {
		n = min(n, in.buffer.Buffered())
	}
	b, err := in.buffer.Peek(n)
	if err != nil {
		in.err = err
	}
	return b
}

// take consumes up to n bytes. It waits for only one byte, and returns none if the source has stopped.
func (in *input) take(n int64) []byte {
	in.peek(1)
	b := in.peek(int(min(n, int64(in.buffer.Buffered()))))
	_, _ = in.buffer.Discard(len(b)) // The bytes are buffered, so this cannot fail.
	in.pos += int64(len(b))
	return b
}

// failure returns the source's error, unless that is only its end.
func (in *input) failure() error {
	if in.err == nil || errors.Is(in.err, io.EOF) {
		return nil
	}
	return fmt.Errorf("demux: reading the input: %w", in.err)
}

// stopped returns the error for a source that stopped inside the part of the file that what names.
func (in *input) stopped(what string) error {
	if err := in.failure(); err != nil {
		return err
	}
	return cutOff(what)
}

// more returns nil if a byte follows, and io.EOF at the end.
func (in *input) more() error {
	if len(in.peek(1)) > 0 {
		return nil
	}
	if err := in.failure(); err != nil {
		return err
	}
	return io.EOF
}

// read reads n bytes, and reuses buf for them. The buffer grows only as the bytes arrive.
func (in *input) read(buf []byte, n int64, limit int, what string) ([]byte, error) {
	if n > int64(limit) {
		return nil, tooLarge(what, limit)
	}
	buf = buf[:0]
	for len(buf) < int(n) {
		b := in.take(n - int64(len(buf)))
		if len(b) == 0 {
			return nil, in.stopped(what)
		}
		if len(buf)+len(b) > cap(buf) {
			buf = slices.Grow(buf, min(len(buf)+len(b), int(n)-len(buf)))
		}
		buf = append(buf, b...)
	}
	return buf, nil
}

// moveTo goes to pos, and fails if the input ends before it.
func (in *input) moveTo(pos int64, what string) error {
	far := pos-in.pos > int64(in.buffer.Buffered())+bufferBytes
	if in.seeker != nil && (pos < in.pos || far) && in.failure() == nil {
		// A seek past the end succeeds, so stop a byte short and read that one.
		target := max(pos-1, 0)
		if _, err := in.seeker.Seek(in.origin+target, io.SeekStart); err != nil {
			return invalid("cannot seek in %s: %w", what, err)
		}
		in.buffer.Reset(in.source)
		in.pos = target
		in.err = nil
	}
	if pos < in.pos {
		if err := in.failure(); err != nil {
			return err
		}
		return unsupported("%s lies behind data already read, and the input cannot seek", what)
	}
	for in.pos < pos {
		skipped := in.take(pos - in.pos)
		if len(skipped) == 0 {
			return in.stopped(what)
		}
	}
	return nil
}
