package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/testcamera"
	"github.com/vkcuda/vkcuda/internal/testkit/testmodels"
	"github.com/vkcuda/vkcuda/internal/testkit/testpicture"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/video"
	"github.com/vkcuda/vkcuda/video/demux"
)

const clip, frameTime, frames = "testdata/shapes.mp4", 40 * time.Millisecond, 50

func TestIsShort(t *testing.T) {
	if lines := bytes.Count(Must(os.ReadFile("main.go"))(t), []byte("\n")); lines > 120 {
		t.Errorf("the example has %d lines", lines)
	}
}

// drawnIn returns the bounds of the texels that have exactly a colour.
func drawnIn(texels []byte, width int, c color.RGBA) (bounds image.Rectangle) {
	for i := 0; i < len(texels); i += 4 {
		if x, y := i/4%width, i/4/width; texels[i] == c.R && texels[i+1] == c.G && texels[i+2] == c.B {
			bounds = bounds.Union(image.Rect(x, y, x+1, y+1))
		}
	}
	return bounds
}

// checkBoxes compares the boxes on a frame with the shapes that the clip has at that frame's time. The square moves by
// more than the tolerance in each frame, so a box from another frame fails.
func checkBoxes(t *testing.T, turn video.Turn, texels []byte) {
	const labelHeight, tolerance = 20, 4
	left := 100 + 12*int((turn.Time+frameTime/2)/frameTime)
	for c, want := range map[color.RGBA]image.Rectangle{
		{R: 230, G: 40, B: 40}:  image.Rect(left, 120-labelHeight, left+160, 280),
		{R: 40, G: 210, B: 70}:  image.Rect(800, 440-labelHeight, 1100, 640),
		{R: 40, G: 100, B: 245}: {},
	} {
		got := drawnIn(texels, turn.Format.Width, c)
		if !got.In(want.Inset(-tolerance)) || !want.Inset(tolerance).In(got) {
			t.Fatalf("at %v, the box in %v covers %v, not %v", turn.Time, c, got, want)
		}
	}
}

func TestBoxesLieOnTheShapesOfAFileAndACamera(t *testing.T) {
	Need(t)
	Use(t)
	model, camera := testmodels.Shapes(t), testcamera.Start(t, testcamera.Options{})
	dev := Must(interop.Open(interop.Options{Validate: true, Logger: Logger(t)}))(t)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer func() {
		stop()
		OK(t, dev.Close())
	}()
	feeds := detect(ctx, stop, dev, model, []string{"red", "green", "blue"}, []string{clip, camera.URL()})
	camera.AwaitViewer()
	viewer := testpicture.NewViewer(t, dev)
	// watch checks each frame that a feed shows, until that is the one at a time.
	watch := func(feed *video.Feed, until time.Duration) {
		for shown := -time.Second; shown < until-frameTime/2; time.Sleep(time.Millisecond) {
			OK(t, ctx.Err())
			turn, err := feed.BeginVulkan(ctx, viewer.Commands.Handle())
			if !errors.Is(err, interop.ErrNoFrame) {
				OK(t, err)
				shown = turn.Time
				checkBoxes(t, turn, viewer.Read(turn)[0])
			}
		}
	}
	packets := Must(demux.NewReader(bytes.NewReader(Must(os.ReadFile(clip))(t))))(t)
	for range frames {
		packet := Must(packets.Next())(t)
		camera.Send(packet.Data, packet.Time)
		watch(feeds[1], packet.Time)
		watch(feeds[0], packet.Time)
	}
}

// inChild gives each run of main a process of its own, as flags can be declared only once.
func inChild(t *testing.T) bool {
	SkipIfShort(t, "TestBoxesLieOnTheShapesOfAFileAndACamera")
	return InChild(t, "VKCUDA_TEST_MODELS="+filepath.Dir(testmodels.Shapes(t)))
}

// runMain runs the example on two copies of the clip. It ends the process if anything fails.
func runMain(t *testing.T, flags ...string) {
	os.Args = append(append(os.Args[:1:1], flags...), testmodels.Shapes(t), clip, clip)
	main()
}

func TestTheWallIsServedToABrowser(t *testing.T) {
	if !inChild(t) {
		return
	}
	messages, logged := io.Pipe()
	log.SetOutput(io.MultiWriter(os.Stderr, logged))
	browser := Start(t, func() error {
		line, _ := bufio.NewReader(messages).ReadString('\n')
		log.SetOutput(os.Stderr)
		_, url, _ := strings.Cut(strings.TrimSpace(line), "watch at ")
		for {
			response, err := http.Get(url + "snapshot.jpg")
			if err != nil {
				return err
			}
			wall, err := jpeg.Decode(response.Body)
			if err := errors.Join(err, response.Body.Close()); err != nil {
				return err
			}
			// This is the label of the green rectangle, in the first cell.
			if red, green, _, _ := wall.At(801, 430).RGBA(); green > 2*red && green > 0x8000 {
				return nil
			}
		}
	})
	runMain(t, "-serve", "127.0.0.1:0")
	OK(t, browser(time.Minute))
}

func TestTheWallIsShownInAWindow(t *testing.T) {
	if !inChild(t) {
		return
	}
	UseDisplay(t)
	user := Start(t,
		exec.CommandContext(t.Context(), "xdotool", "search", "--sync", "--onlyvisible", "--name", "^Cameras").Run)
	runMain(t)
	OK(t, user(time.Minute))
}
