//go:build linux

package batch_test

import (
	"bytes"
	"errors"
	"image"
	"io"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testpicture"
	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
)

// hang is how long a call that should return promptly may take before it counts as stuck.
const hang = 30 * time.Second

// A rig is a device with a CUDA stream for writing frames.
type rig struct {
	tb     testing.TB
	dev    *interop.Device
	stream *interop.Stream
}

func newRig(tb testing.TB) rig {
	tb.Helper()
	Use(tb)
	return openRig(tb, interop.Options{Validate: true, Logger: Logger(tb)})
}

// openRig is newRig for a test that has set up the drivers itself.
func openRig(tb testing.TB, options interop.Options) rig {
	tb.Helper()
	r := rig{tb: tb, dev: Must(interop.Open(options))(tb)}
	tb.Cleanup(func() { OK(tb, Start(tb, r.dev.Close)(hang)) })
	r.stream = r.newStream()
	return r
}

func (r rig) newStream() *interop.Stream {
	return Must(r.dev.BorrowStream(Must(r.dev.CUDA().NewStream())(r.tb).Handle()))(r.tb)
}

func (r rig) batcher(desc batch.Desc) *batch.Batcher {
	r.tb.Helper()
	return Must(batch.New(r.tb.Context(), r.dev, desc))(r.tb)
}

// tiny describes batches whose rows are one pixel.
func tiny(rows int, deadline time.Duration) batch.Desc {
	return batch.Desc{Rows: rows, Width: 1, Height: 1, Type: tensor.Uint8, Deadline: deadline}
}

func (r rig) picture(format video.Format, sample func(plane, x, y int) int) (video.Picture, Corrected) {
	return testpicture.Upload(r.tb, r.dev.CUDA(), r.stream.CUDA(), format, sample)
}

func noise(random *rand.Rand, bits int) func(plane, x, y int) int {
	return func(_, _, _ int) int { return random.IntN(1 << bits) }
}

// grey returns a frame whose red, green and blue are all one value, and whose time is as many milliseconds.
func (r rig) grey(value int) video.Frame {
	format := video.Format{Width: 4, Height: 2, Bits: 8, Color: video.Color{FullRange: true}}
	picture, _ := r.picture(format, func(plane, _, _ int) int { return []int{value, 128, 128}[plane] })
	return video.Frame{Picture: picture, Time: time.Duration(value) * time.Millisecond}
}

func (r rig) writeGreys(stream *batch.Stream, values ...int) {
	r.tb.Helper()
	for _, value := range values {
		OK(r.tb, stream.Write(r.tb.Context(), r.stream, r.grey(value), nil))
	}
}

// A readRow is a row with its elements.
type readRow struct {
	batch.Row
	elements []float32
}

// read returns the rows of a batch.
func (r rig) read(b *batch.Batch) (rows []readRow, err error) {
	elements := make([]float32, b.Tensor.Len())
	if b.Tensor.Type() == tensor.Uint8 {
		whole := make([]byte, len(elements))
		err = b.Tensor.Read(r.tb.Context(), b.Turn, whole)
		for i, element := range whole {
			elements[i] = float32(element)
		}
	} else {
		err = b.Tensor.Read(r.tb.Context(), b.Turn, elements)
	}
	size := len(elements) / len(b.Rows)
	for i, row := range b.Rows {
		rows = append(rows, readRow{row, elements[i*size:][:size]})
	}
	return rows, err
}

func (r rig) tryNext(b *batch.Batcher) (rows []readRow, err error) {
	err = b.Next(r.tb.Context(), func(b *batch.Batch) error {
		rows, err = r.read(b)
		return err
	})
	return rows, err
}

func (r rig) next(b *batch.Batcher) (rows []readRow) {
	r.tb.Helper()
	OK(r.tb, Start(r.tb, func() (err error) { rows, err = r.tryNext(b); return err })(hang))
	return rows
}

// rest reads a batcher to its end.
func (r rig) rest(b *batch.Batcher) (all []readRow) {
	r.tb.Helper()
	for {
		rows, err := r.tryNext(b)
		if errors.Is(err, io.EOF) {
			return all
		}
		OK(r.tb, err)
		all = append(all, rows...)
	}
}

// expectGreys checks that the rows are those of [rig.grey], in both their elements and their times.
func expectGreys(tb testing.TB, rows []readRow, want ...int) {
	tb.Helper()
	same := len(rows) == len(want)
	for i := 0; same && i < len(rows); i++ {
		same = int(rows[i].elements[0]) == want[i] && int(rows[i].Time.Milliseconds()) == want[i]
	}
	if !same {
		tb.Fatalf("the rows are %v; want the greys %v", rows, want)
	}
}

// The shots of package testvideo have this size here, and come at 25 a second.
const shotWidth, shotHeight, shotTime = 48, 32, 40 * time.Millisecond

// shotBatches describes batches that hold shots as they are.
func shotBatches(rows int, deadline time.Duration) batch.Desc {
	return batch.Desc{
		Rows: rows, Width: shotWidth, Height: shotHeight, Type: tensor.Uint8,
		Pixels: tensor.Pixels{Layout: tensor.NHWC}, Deadline: deadline,
	}
}

func clipOf(tb testing.TB, first, count int) *demux.Reader {
	return Must(demux.NewReader(bytes.NewReader(testvideo.Stream(shotWidth, shotHeight, first, count))))(tb)
}

func shotOf(number int) testvideo.Shot {
	return testvideo.Shots(shotWidth, shotHeight, number/10*10, 10)[number%10]
}

// shows reports whether a row of [shotBatches] holds a shot.
func (row readRow) shows(number int) bool {
	for i, want := range YUVOf(shotOf(number)).RGBA(shotWidth, shotHeight) {
		if i%4 < 3 && math.Abs(float64(row.elements[i/4*3+i%4])-float64(want)) > 1 {
			return false
		}
	}
	return true
}

// largestError compares a row with a picture's region that is scaled to fill target. The error is in 255ths of the
// range from black to white.
func largestError(desc batch.Desc, row readRow, picture *image.RGBA, region, target image.Rectangle) (largest float64) {
	pixels, resized := desc.Width*desc.Height, Resize(picture, region, target, desc.Antialias)
	for pixel := range pixels {
		at := image.Pt(pixel%desc.Width, pixel/desc.Width)
		var want [3]float64
		if at.In(target) {
			want = resized(at)
		}
		if desc.Pixels.BGR {
			want[0], want[2] = want[2], want[0]
		}
		for channel := range 3 {
			if !at.In(target) {
				want[channel] = float64(desc.Padding[channel]) / 255
			}
			got := float64(row.elements[channel*pixels+pixel])
			if desc.Pixels.Layout == tensor.NHWC {
				got = float64(row.elements[3*pixel+channel])
			}
			if desc.Type == tensor.Uint8 {
				got /= 255
			} else if deviation := desc.Pixels.Deviation[channel]; deviation != 0 {
				got = got*float64(deviation) + float64(desc.Pixels.Mean[channel])
			}
			largest = max(largest, 255*math.Abs(got-want[channel]))
		}
	}
	return largest
}
