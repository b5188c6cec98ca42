package video

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	"github.com/vkcuda/vkcuda/internal/binding/nvdecapi"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video/internal/access"
)

// DecoderDesc describes a decoder.
type DecoderDesc struct {
	Codec Codec
	// LowLatency gives each frame as soon as the stream's order allows. Otherwise the decoder works a
	// few frames ahead, which is faster.
	LowLatency bool
	// NoReordering promises that the pictures come in the order in which they are shown, as from most cameras. Each
	// frame is then delivered by the call that takes its packet, even if the stream's headers allow reordering.
	NoReordering bool
	// KeyframesOnly decodes only the pictures at which decoding can start, and skips the other packets before the
	// hardware sees them. Each keyframe is delivered by the call that takes its last packet, and has the time of its
	// first. A stream with intra refresh has no keyframe after its first.
	KeyframesOnly bool
	// Track, unless it is nil, adds what the container or the camera says to what the packets say. It is copied.
	Track *Track
}

// A Frame is a decoded picture. An interlaced one has both its fields, woven.
type Frame struct {
	Picture
	// Time is the time of the frame's packet. If the packets' times merely count up in decoding order,
	// the frames get those times in display order.
	Time time.Duration
	// Spoilt says that the picture may be wrong, because it or one that it depends on was lost or damaged.
	Spoilt bool
}

// A Decoder turns one stream's packets into frames, in display order. The stream may change its size.
// It is safe for concurrent use, and takes one call at a time. Closing the device closes it.
type Decoder struct {
	// desc.Track is never nil.
	desc   DecoderDesc
	codec  codecTraits
	dev    *interop.Device
	api    *nvdecapi.Driver
	cuda   *cu.Stream
	stream *interop.Stream

	// skipped counts the packets that gave no frame because decoding could not start at them.
	skipped atomic.Int64

	// mu guards the fields below, and is held for the whole of a Decode or Flush.
	mu     sync.Mutex
	disown func()
	closed bool
	// hardware is nil until the first sequence header.
	hardware *hardwareDecoder
	syntax   syntax
	// keyframes is nil unless desc.KeyframesOnly is set.
	keyframes *keyframeFilter
	// wants, unless it is nil, chooses by their times the frames that are delivered.
	wants func(time.Duration) bool
	streamState
	// barren counts the packets since the last picture that could be shown, and hasDecoded says that there was one.
	barren     int
	hasDecoded bool
	call       activeCall
	// packet, mapping and status are arguments for the driver. They are kept here so that a frame allocates nothing.
	packet  nvdecapi.CUVIDSOURCEDATAPACKET
	mapping mapping
	status  nvdecapi.CUVIDGETDECODESTATUS
}

// streamState is what the decoder has learnt of the video so far. A reset forgets it.
type streamState struct {
	// parser is the handle of NVIDIA's parser, or 0 until the next packet.
	parser  uintptr
	display displayInfo
	// packetTime and hidden belong to the last packet.
	packetTime timestamp
	hidden     bool
	// picture is what the headers say of the next picture, and decoded is the surface that it then went into.
	picture access.Picture
	decoded *decodeSurface
	// due holds the frames that are yet to be delivered, in display order.
	due       []dueFrame
	integrity integrity
}

// An activeCall is what the parser's callbacks need to know of the Decode or Flush that they run in.
type activeCall struct {
	ctx     context.Context
	deliver func(Frame) error
	failure error
}

func check(status ffi.Status) error {
	switch status.Code {
	case 0:
		return nil
	case ffi.Missing:
		return errs.New(errs.ErrNotSupported, "video: this NVIDIA driver has no %s", status.Call)
	}
	return fd.Explain(fmt.Errorf("video: %s: %w", status.Call, cu.Result(status.Code)))
}

var errNilDevice = errs.Invalid("video: the device is nil")

// CheckCodec returns the reason why the device cannot decode a codec in 4:2:0 with that many bits a sample, or
// nil. The error matches interop.ErrNotSupported if the GPU has no such decoder.
func CheckCodec(dev *interop.Device, codec Codec, bits int) error {
	_, err := checkedDecoder(dev, DecoderDesc{Codec: codec}, bits)
	return err
}

// checkedDecoder returns a decoder that owns nothing yet, after asking whether the GPU has the codec.
func checkedDecoder(dev *interop.Device, desc DecoderDesc, bits int) (*Decoder, error) {
	codec, known := codecs[desc.Codec]
	if !known {
		return nil, errs.Invalid("video: the codec is %d, which is none of the Codec constants", int(desc.Codec))
	}
	if dev == nil {
		return nil, errNilDevice
	}
	if err := errs.Range("video: the number of bits", bits, 8, 16); err != nil {
		return nil, err
	}
	api, err := loadDriver()
	if err != nil {
		return nil, err
	}
	d := &Decoder{dev: dev, api: api}
	d.describe(desc)
	return d, dev.CUDA().Do(func() error {
		_, err := d.capabilities(codedFormat{codec: codec.id, chroma: nvdecapi.CudaVideoChromaFormat_420, bits: bits})
		return err
	})
}

// describe readies the decoder for a stream of a known codec. The decoder must have no parser.
func (d *Decoder) describe(desc DecoderDesc) {
	var track Track
	if desc.Track != nil {
		track = *desc.Track
	}
	d.codec = codecs[desc.Codec]
	d.syntax = d.codec.newSyntax(track.ParameterSets)
	d.keyframes = nil
	if desc.KeyframesOnly {
		d.keyframes = newKeyframeFilter(desc.Codec, track.ParameterSets)
	}
	track.ParameterSets = nil // The syntax has a copy.
	desc.Track = &track
	d.desc = desc
}

// NewDecoder makes a decoder, unless [CheckCodec] refuses the codec with 8 bits.
func NewDecoder(dev *interop.Device, desc DecoderDesc) (*Decoder, error) {
	d, err := checkedDecoder(dev, desc, 8)
	if err != nil {
		return nil, err
	}
	if d.cuda, err = dev.CUDA().NewStream(); err != nil {
		return nil, err
	}
	if d.stream, err = dev.BorrowStream(d.cuda.Handle()); err != nil {
		return nil, errors.Join(err, d.cuda.Close())
	}
	d.mu.Lock()
	d.disown, err = dev.Own(d)
	d.mu.Unlock()
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Stream returns the CUDA stream in which frames become ready. Begin the turns that read the frames on this
// stream. The decoder owns the stream: do not close it.
func (d *Decoder) Stream() *interop.Stream { return d.stream }

// Decode takes a packet and calls deliver for each frame that is then due, which may be none. So a
// deliver that blocks holds the decoder back.
//
// The decoder owns a frame's memory, which is valid only for the work that deliver queues on
// [Decoder.Stream]. deliver must not call the decoder. If ctx is over, or deliver or the decoding fails, the
// decoder is left as after [Decoder.Reset], so a live stream can simply go on. A lost packet is no error:
// it spoils the frames up to the next keyframe. 300 packets in a row that give no picture are an error.
func (d *Decoder) Decode(ctx context.Context, packet Packet, deliver func(Frame) error) error {
	if err := packet.check(); err != nil {
		return err
	}
	return d.run(ctx, deliver, func() error {
		if d.keyframes != nil {
			return d.decodeIfKeyframe(packet)
		}
		if err := d.submit(packet); err != nil {
			return err
		}
		if !d.integrity.joined {
			d.skipped.Add(1)
		}
		return d.checkBarrenRun()
	})
}

// submit gives a packet to the parser.
func (d *Decoder) submit(packet Packet) error {
	d.packetTime, d.hidden = d.packetTime.next(packet.Time), packet.Hidden
	if packet.AfterLoss {
		d.integrity.lose()
	}
	if err := d.openParser(); err != nil {
		return err
	}
	d.barren++
	return d.syntax.submit(d, packet.Data)
}

// drain ends the parser's stream, and delivers all the frames that are left.
func (d *Decoder) drain() error {
	if err := d.send(nil, nvdecapi.CUVID_PKT_ENDOFSTREAM); err != nil {
		return err
	}
	return d.deliverAllBut(0)
}

func (d *Decoder) checkBarrenRun() error {
	if d.barren >= longestBarrenRun {
		return d.explainBarrenRun()
	}
	return nil
}

// longestBarrenRun is how many packets in a row may give no picture. It is above the usual distance between keyframes,
// and above longestWaitForEntry.
const longestBarrenRun = 300

// explainBarrenRun returns the error for packets that have given no picture, and starts their count again.
func (d *Decoder) explainBarrenRun() error {
	count := d.barren
	d.barren = 0
	cause := "they have no keyframe, or are damaged"
	if d.display == (displayInfo{}) {
		cause = "they have no keyframe, are of another codec, or lack the parameter sets, " +
			"which DecoderDesc.Track can give"
	}
	return errs.Invalid("video: %d packets gave no picture of %v: %s", count, d.desc.Codec, cause)
}

// Flush ends the stream and delivers the frames that are left. Another stream may follow. It is an error if the
// decoder has had packets, and has never found a picture in them.
func (d *Decoder) Flush(ctx context.Context, deliver func(Frame) error) error {
	return d.run(ctx, deliver, func() error {
		if d.parser == 0 {
			return d.restart()
		}
		if err := d.drain(); err != nil {
			return err
		}
		if !d.hasDecoded && d.barren > 0 {
			return d.explainBarrenRun()
		}
		return d.restart()
	})
}

// Reset drops the frames that are left, as for a seek. Frames come again from the next keyframe or recovery point. The
// decoder keeps the parameter sets that it has seen.
func (d *Decoder) Reset() error { return d.locked(d.restart) }

func (d *Decoder) restart() error {
	d.barren = 0
	if d.keyframes != nil {
		d.keyframes.restart()
	}
	return d.closeParser()
}

func (d *Decoder) locked(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return fmt.Errorf("video: the decoder is %w", errs.ErrClosed)
	}
	return f()
}

// run does the work of a Decode or Flush with the CUDA context current, and resets the decoder if it fails.
func (d *Decoder) run(ctx context.Context, deliver func(Frame) error, work func() error) error {
	if deliver == nil {
		return errs.Invalid("video: the function to deliver to is nil")
	}
	return d.locked(func() (err error) {
		d.call = activeCall{ctx: ctx, deliver: deliver}
		succeeded := false
		defer func() { // This also runs if deliver panics.
			d.call = activeCall{}
			if !succeeded {
				err = joinErrors(err, d.closeParser())
			}
		}()
		if err := ctx.Err(); err != nil {
			return err
		}
		err = d.dev.CUDA().Do(work)
		succeeded = err == nil
		return err
	})
}

// joinErrors is errors.Join, except that it returns a lone first error itself, which callers may compare.
func joinErrors(first, second error) error {
	if second == nil {
		return first
	}
	return errors.Join(first, second)
}

// Close waits for the work on the decoder's stream, and frees the decoder.
func (d *Decoder) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil
	}
	d.closed = true
	defer d.disown()
	err := errors.Join(d.closeParser(), d.dev.CUDA().Do(d.closeHardware))
	if errors.Is(err, errs.ErrKernelFault) { // After a crash the driver refuses every call, and no work is left.
		err = nil
	}
	return errors.Join(err, d.stream.Close(), d.cuda.Close())
}
