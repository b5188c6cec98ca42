package bench

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/vkcuda/vkcuda/video"
)

const scanRow = "file-1"

// scanLaps is how many rounds' worth of packets the row file-1 takes as one file, which is as many as the rows of eight
// streams take in all. One round's worth has too few keyframes to keep every engine busy.
const scanLaps = 8

// A repeatedClip plays a round's packets again and again, as one file with rising times.
type repeatedClip struct {
	Clip
	// lap is the number of packets in a round, and given counts those that have been read.
	lap, given int
	// origin is added to the packets' times, and latest is the greatest time so far.
	origin, latest time.Duration
}

func (c *repeatedClip) Track() video.Track { return video.Track{Codec: c.desc.Codec} }

func (c *repeatedClip) Next() (video.Packet, error) {
	if c.given == scanLaps*c.lap {
		return video.Packet{}, io.EOF
	}
	at := c.given % c.lap % len(c.packets)
	c.given++
	packet := c.packets[at]
	if at == 0 {
		c.origin = c.latest + time.Second - packet.Time
	}
	packet.Time += c.origin
	c.latest = max(c.latest, packet.Time)
	return packet, nil
}

// scanLoop decodes and maps each frame of one file on all the engines, and does nothing with it.
func (s *reference) scanLoop(r *rig) (loop, error) {
	scanner := own(r, func() (*video.Scanner, error) { return video.NewScanner(r.dev, video.ScanDesc{}) })
	var frames atomic.Int64
	r.check = func() error {
		// A clip that starts between keyframes gives more frames where it follows itself.
		return s.checkCount(min(int(frames.Load()), scanLaps*s.frames), scanLaps)
	}
	return func(count int) error {
		frames.Store(0)
		return scanner.Scan(r.ctx, &repeatedClip{Clip: s.Clip, lap: count}, func(video.ScannedFrame) error {
			frames.Add(1)
			return nil
		})
	}, r.Err
}
