//go:build linux

package batch_test

import (
	"context"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testcamera"
	"github.com/vkcuda/vkcuda/internal/testkit/testpicture"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor/batch"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/rtsp"
)

// A wall is sixteen cameras on loopback, whose frames are batched and shown. The cameras send in rounds of one picture
// each, and a round ends when all of its pictures have come.
type wall struct {
	rig
	batcher *batch.Batcher
	viewer  *testpicture.Viewer
	cameras [16]*testcamera.Camera
	streams [16]*batch.Stream
	rounds  int
}

// One camera stalls for half the rounds of each lap, and another is restarted before every third lap.
const stallingCamera, restartingCamera = 3, 11

func newWall(t *testing.T) *wall {
	Use(t)
	w := &wall{rig: openRig(t, interop.Options{})} // The validation layer would add memory of its own.
	w.batcher = w.rig.batcher(shotBatches(len(w.cameras), 5*time.Millisecond))
	w.viewer = testpicture.NewViewer(t, w.dev)
	for i := range w.cameras {
		w.cameras[i] = testcamera.Start(t, testcamera.Options{})
		source := Must(rtsp.Open(t.Context(), w.cameras[i].URL(), rtsp.Options{Timeout: 10 * time.Minute}))(t)
		w.streams[i] = play(t, w.batcher, batch.StreamDesc{
			Live: true, Data: i, Decoder: video.DecoderDesc{NoReordering: true},
			Show: &batch.ShowDesc{Mode: interop.Latest},
		}, source)
		w.cameras[i].AwaitViewer()
	}
	return w
}

// shotNumber tells the cameras' pictures apart, and has their keyframes coincide.
func (w *wall) shotNumber(camera int) int { return 10*camera + w.rounds%1000 }

func (w *wall) lap(rounds int) {
	if lap := w.rounds / rounds; lap%3 == 0 { // A source waits longer after each restart that soon follows another.
		w.cameras[restartingCamera].Restart(testcamera.Options{})
		w.cameras[restartingCamera].AwaitViewer()
	}
	for round := range rounds {
		awaited := map[int]bool{}
		for i, camera := range w.cameras {
			if i != stallingCamera || round < rounds/2 {
				camera.Send(shotOf(w.shotNumber(i)).Packet(), time.Duration(w.rounds)*shotTime)
				awaited[i] = true
			}
		}
		for len(awaited) > 0 {
			w.takeBatch(awaited)
		}
		watched := w.rounds % stallingCamera
		_, texels := w.viewer.Next(w.streams[watched].Feed())
		if !Near(texels, YUVOf(shotOf(w.shotNumber(watched))).RGBA(shotWidth, shotHeight)) {
			w.tb.Fatalf("in round %d, camera %d shows another picture", w.rounds, watched)
		}
		w.rounds++
	}
}

func (w *wall) takeBatch(awaited map[int]bool) {
	ctx, cancel := context.WithTimeout(w.tb.Context(), hang)
	defer cancel()
	OK(w.tb, w.batcher.Next(ctx, func(open *batch.Batch) error {
		for i, row := range Must(w.read(open))(w.tb) {
			camera := row.Data.(int)
			if !awaited[camera] || !row.shows(w.shotNumber(camera)) || row.Spoilt {
				w.tb.Fatalf("in round %d, camera %d gave a wrong row: %+v", w.rounds, camera, row.Row)
			}
			delete(awaited, camera)
			OK(w.tb, open.Show(ctx, i, nil))
		}
		return nil
	}))
}

func TestSixteenCamerasWithOneStallingAndOneReconnecting(t *testing.T) {
	newWall(t).lap(Sweep(100, 10))
}

func TestSixteenCamerasKeepMemoryFlatForTenTimesAsLong(t *testing.T) {
	SkipIfShort(t, "TestSixteenCamerasWithOneStallingAndOneReconnecting")
	w, rounds := newWall(t), Sweep(100, 10)
	w.lap(rounds)
	before := UsageOf(t, w.dev.CUDA())
	for range 9 {
		w.lap(rounds)
	}
	after := UsageOf(t, w.dev.CUDA())
	t.Logf("after %d rounds %+v, after ten times as many %+v", rounds, before, after)
	if after.GrewFrom(before) {
		t.Error("something grew")
	}
}
