//go:build linux

package batch_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/video"
)

// A job is a conversion to float16 that both the batcher and testdata/convert.py make.
type job struct {
	FrameWidth, FrameHeight, Width, Height int
	Letterbox, Antialias, SitedLeft        bool
	Mean, Deviation                        [3]float32
	Rows, Repeats                          int
}

func (j job) desc() batch.Desc {
	desc := batch.Desc{
		Rows: j.Rows, Width: j.Width, Height: j.Height, Type: tensor.Float16, Pixels: imageNet,
		Padding: [3]uint8{114, 114, 114}, Antialias: j.Antialias,
	}
	if j.Letterbox {
		desc.Fit = batch.Letterbox
	}
	return desc
}

// withPyTorch makes a frame of noise, which is the hardest to agree on. It returns the frame, and the script's output.
func (r rig) withPyTorch(j job) (video.Picture, []byte) {
	r.tb.Helper()
	j.Mean, j.Deviation = imageNet.Mean, imageNet.Deviation
	samples := make([]byte, j.FrameWidth*j.FrameHeight*3/2)
	Must(rand.NewChaCha8([32]byte{}).Read(samples))(r.tb)
	start := Must(r.dev.CUDA().NewMemory(len(samples)))(r.tb).Ptr()
	path := filepath.Join(r.tb.TempDir(), "frame.nv12")
	OK(r.tb, r.stream.CUDA().Write(r.tb.Context(), start, samples), os.WriteFile(path, samples, 0o600))
	picture := video.Picture{
		Luma: start, Chroma: start.Add(j.FrameWidth * j.FrameHeight), Pitch: j.FrameWidth,
		Format: video.Format{Width: j.FrameWidth, Height: j.FrameHeight, Bits: 8},
	}
	if !j.SitedLeft {
		picture.Color.Chroma = video.ChromaCenter
	}
	python := exec.CommandContext(r.tb.Context(), "python3", "testdata/convert.py", string(Must(json.Marshal(j))(r.tb)),
		path)
	python.Stderr = r.tb.Output()
	return picture, Must(python.Output())(r.tb)
}

func TestRowsAgreeWithPyTorch(t *testing.T) {
	Need(t)
	SkipIfShort(t, "TestRowsMatchTheReferenceAndTheirMappings")
	for name, j := range map[string]job{
		"letterbox": {FrameWidth: 1920, FrameHeight: 1080, Width: 640, Height: 640, Letterbox: true, SitedLeft: true},
		"stretch":   {FrameWidth: 1920, FrameHeight: 1080, Width: 416, Height: 416},
		"antialias": {FrameWidth: 1920, FrameHeight: 1080, Width: 224, Height: 224, Antialias: true},
		"enlarge":   {FrameWidth: 352, FrameHeight: 288, Width: 640, Height: 640, Letterbox: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			j.Rows = 1
			picture, output := r.withPyTorch(j)
			row := r.one(j.desc(), image.Rectangle{}, picture)
			want := make([]float32, len(row.elements))
			Must(binary.Decode(output, binary.NativeEndian, want))(t)
			var largest float64
			for i, got := range row.elements {
				deviation := imageNet.Deviation[i/(j.Width*j.Height)]
				largest = max(largest, 255*math.Abs(float64((got-want[i])*deviation)))
			}
			t.Logf("the largest difference is %.2f/255", largest)
			if !(largest <= 2) {
				t.Fail()
			}
		})
	}
}

// BenchmarkAgainstPyTorch times whole batches of eight 1080p frames that are already in the GPU's memory, on the host's
// clock. Ours include the waits and the turn.
func BenchmarkAgainstPyTorch(b *testing.B) {
	Need(b)
	for _, antialias := range []bool{false, true} {
		b.Run(fmt.Sprint("antialias=", antialias), func(b *testing.B) {
			Use(b)
			r := openRig(b, interop.Options{})
			j := job{
				FrameWidth: 1920, FrameHeight: 1080, Width: 640, Height: 640, Letterbox: true, Antialias: antialias,
				Rows: 8, Repeats: 200,
			}
			picture, output := r.withPyTorch(j)
			var eager float64
			Must(fmt.Sscan(string(output), &eager))(b)
			batcher := r.batcher(j.desc())
			stream := Must(batcher.Add(batch.StreamDesc{}))(b)
			for b.Loop() {
				for range j.Rows {
					OK(b, stream.Write(b.Context(), r.stream, video.Frame{Picture: picture}, nil))
				}
				OK(b, batcher.Next(b.Context(), ignore))
			}
			finishing := time.Now()
			OK(b, r.stream.CUDA().Wait(b.Context()))
			fused := (b.Elapsed() + time.Since(finishing)).Seconds() * 1e6 / float64(b.N*j.Rows)
			b.ReportMetric(fused, "µs/frame")
			b.ReportMetric(eager, "eager-µs/frame")
			b.ReportMetric(eager/fused, "times-faster")
		})
	}
}
