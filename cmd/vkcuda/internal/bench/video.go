package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
)

// A Clip is the start of a video, in memory. A run that needs more plays it again.
type Clip struct {
	desc    video.DecoderDesc
	packets []video.Packet
}

// ReadClip reads up to count packets.
func ReadClip(path string, count int) (clip Clip, err error) {
	file, err := os.Open(path)
	if err != nil {
		return clip, err
	}
	defer file.Close()
	reader, err := demux.NewReader(file)
	if err != nil {
		return clip, err
	}
	clip.desc.Codec = reader.Codec()
	for len(clip.packets) < count {
		packet, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return clip, err
		}
		clip.packets = append(clip.packets, video.Packet{Data: bytes.Clone(packet.Data), Time: packet.Time})
	}
	return clip, nil
}

func (c Clip) play(count int, decode func(video.Packet) error, flush func() error) error {
	for i := range count {
		if err := decode(c.packets[i%len(c.packets)]); err != nil {
			return err
		}
	}
	return flush()
}

func (c Clip) decode(ctx context.Context, decoder *video.Decoder, count int, deliver func(video.Frame) error) error {
	decode := func(p video.Packet) error { return decoder.Decode(ctx, p, deliver) }
	flush := func() error { return decoder.Flush(ctx, deliver) }
	return c.play(count, decode, flush)
}

// A reference is what a round's packets must give. It is found without a feed, to check the feeds against.
type reference struct {
	Clip
	frames int
	first  video.Format
	last   []byte // the last frame as RGBA, at the size of the first
}

// find decodes count packets twice: once to learn the frames' number and size, and once to convert them.
func (s *reference) find(ctx context.Context, dev *interop.Device, count int) error {
	decoder, err := video.NewDecoder(dev, s.desc)
	if err != nil {
		return err
	}
	defer decoder.Close()
	err = s.decode(ctx, decoder, count, func(frame video.Frame) error {
		s.frames++
		s.first = cmp.Or(s.first, frame.Format)
		return nil
	})
	if err != nil {
		return err
	}
	if s.frames == 0 {
		return errors.New("the clip has no picture that can be decoded")
	}
	r := newRig(ctx, dev, s.first.Width, s.first.Height)
	defer r.close()
	converter := own(r, func() (*video.Converter, error) { return video.NewConverter(dev) })
	img := own(r, func() (*interop.Image, error) { return dev.NewImage(ctx, r.sharedDesc()) })
	handover := own(r, func() (*interop.Handover, error) { return dev.NewHandover(ctx, img) })
	if r.Err != nil {
		return r.Err
	}
	err = s.decode(ctx, decoder, count, func(frame video.Frame) error {
		turn, err := decoder.Stream().BeginCUDA(ctx, handover)
		if err != nil {
			return err
		}
		defer turn.Abandon()
		if err := converter.ToImage(turn, img, frame.Picture); err != nil {
			return err
		}
		return turn.End()
	})
	if err == nil {
		s.last, err = img.Read(ctx, 0)
	}
	return err
}

// RunVideo measures one stream and eight, decoded alone and delivered to a shader as RGBA. Each stream
// takes the plan's Frames in packets, and the size is the clip's.
func RunVideo(ctx context.Context, dev *interop.Device, clip Clip, plan Plan) ([]Result, error) {
	s := &reference{Clip: clip}
	if err := s.find(ctx, dev, plan.Frames); err != nil {
		return nil, err
	}
	var methods []method
	var streams []int // for each method
	for _, count := range []int{1, 8} {
		decodeAlone := func(r *rig) (loop, error) { return s.decodeLoop(r, count) }
		intoShader := func(r *rig) (loop, error) { return s.videoLoop(r, count) }
		methods = append(methods,
			method{name: fmt.Sprint("decode-", count), open: decodeAlone, device: graphics},
			method{name: fmt.Sprint("video-", count), open: intoShader, device: graphics})
		streams = append(streams, count, count)
	}
	intoBatches := func(r *rig) (loop, error) { return s.tensorLoop(r, 8) }
	methods = append(methods, method{name: "tensor-8", open: intoBatches, device: graphics})
	streams = append(streams, 8)
	methods = append(methods, method{name: scanRow, open: s.scanLoop, device: graphics})
	streams = append(streams, 1)
	plan.Width, plan.Height = s.first.Width, s.first.Height
	results, err := measure(ctx, methods, Devices{Graphics: dev}, plan)
	for i := range results {
		// measure has divided by the packets of one stream, but a row is for one frame of any stream.
		share := float64(plan.Frames) / float64(s.frames*streams[i])
		if results[i].Name == scanRow {
			share /= scanLaps
		}
		results[i].Streams = streams[i]
		results[i].PerFrame *= share
		results[i].AllocsPerFrame *= share
	}
	return results, err
}

// together runs f for each stream on a goroutine of its own.
func together(streams int, f func(stream int) error) error {
	var running sync.WaitGroup
	failures := make([]error, streams)
	for i := range streams {
		running.Go(func() { failures[i] = f(i) })
	}
	running.Wait()
	return cmp.Or(failures...)
}

func (s *reference) checkCount(frames, streams int) error {
	if frames != s.frames*streams {
		return fmt.Errorf("%d frames came, not %d", frames, s.frames*streams)
	}
	return nil
}

// decodeLoop decodes and maps each frame, and does nothing with it.
func (s *reference) decodeLoop(r *rig, streams int) (loop, error) {
	decoders := make([]*video.Decoder, streams)
	frames := make([]int, streams)
	for i := range decoders {
		decoders[i] = own(r, func() (*video.Decoder, error) { return video.NewDecoder(r.dev, s.desc) })
	}
	r.check = func() error { return together(streams, func(i int) error { return s.checkCount(frames[i], 1) }) }
	return func(count int) error {
		return together(streams, func(i int) error {
			frames[i] = 0
			err := s.decode(r.ctx, decoders[i], count, func(video.Frame) error {
				frames[i]++
				return nil
			})
			if err != nil {
				return err
			}
			return decoders[i].Stream().CUDA().Wait(r.ctx)
		})
	}, r.Err
}
