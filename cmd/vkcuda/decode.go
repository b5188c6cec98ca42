package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
)

const decodeUsage = `usage: vkcuda decode FILE -o OUT

Writes each frame as planar Y, U and V at its own size, with 16 little-endian bits for a sample of
more than 8. A FILE or OUT of - is standard input or output.`

func runDecode(ctx context.Context, args []string, out, diagnostics io.Writer) error {
	var to string
	flags := newFlags(decodeUsage, diagnostics)
	flags.StringVar(&to, "o", "", "the `file` to write")
	files, err := parseAll(flags, args)
	if err != nil {
		return err
	}
	if len(files) != 1 || to == "" {
		return misused(flags, "decode needs one FILE and -o")
	}
	var dev *interop.Device
	defer func() {
		if dev != nil {
			_ = dev.Close() // By now the frames are written, or another error is being returned.
		}
	}()
	return decodeFile(ctx, files[0], to, out, diagnostics, func() (*interop.Device, error) {
		dev, err = interop.Open(interop.Options{})
		return dev, err
	})
}

// decodeFile asks for the device only once it knows that the file is a video.
func decodeFile(
	ctx context.Context, from, to string, out, diagnostics io.Writer, open func() (*interop.Device, error),
) (err error) {
	in := os.Stdin
	if from != "-" {
		if in, err = os.Open(from); err != nil {
			return err
		}
		defer in.Close()
	}
	info, _ := in.Stat()
	if err := checkDistinct(info, to); err != nil {
		return err
	}
	packets, err := sniff(ctx, in)
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	dev, err := open()
	if err != nil {
		return err
	}
	feed, err := video.NewFeed(dev, video.FeedDesc{Decoder: video.DecoderDesc{Codec: packets.Codec()}})
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	defer feed.Close()
	// The output is created only now, so that a run which cannot start leaves an earlier output alone.
	finish := func() error { return nil }
	if to != "-" {
		file, err := os.Create(to)
		if err != nil {
			return err
		}
		out = file
		finish = file.Close
	}
	writer := &frameWriter{dev: dev, out: out}
	if err = decodeAll(ctx, packets, feed, writer, diagnostics); err != nil {
		err = fmt.Errorf("%s, after %d frames: %w", from, writer.frames, err)
	}
	return errors.Join(err, finish())
}

// sniff opens a reader on the input. It gives up when ctx ends, which a read of standard input would not.
func sniff(ctx context.Context, in io.Reader) (*demux.Reader, error) {
	var packets *demux.Reader
	done := make(chan error, 1)
	go func() {
		var err error
		packets, err = demux.NewReader(in)
		done <- err
	}()
	select {
	case err := <-done:
		return packets, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// decodeAll writes every frame. From a damaged file it writes the frames before the damage, and then fails.
func decodeAll(
	ctx context.Context, packets *demux.Reader, feed *video.Feed, writer *frameWriter, diagnostics io.Writer,
) error {
	go func() { _ = feed.Play(ctx, packets) }() // The feed passes the error on to the writer.
	start := time.Now()
	progress := newProgress(diagnostics)
	defer progress.end()
	for {
		err := writer.write(ctx, feed)
		switch {
		case errors.Is(err, io.EOF) && writer.frames == 0:
			return errors.New("the stream has no picture that can be decoded")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
		progress.show("%d frames, %.0f a second", writer.frames, float64(writer.frames)/time.Since(start).Seconds())
	}
}
