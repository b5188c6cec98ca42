package video

import (
	"testing"
	"time"
)

// ForgetCapabilities keeps what a test has injected about a GPU from the tests that follow.
func ForgetCapabilities() { supported.Clear() }

// PretendJetson makes the machine look like a Jetson until the test ends.
func PretendJetson(t *testing.T) {
	t.Helper()
	genuine := jetsonMarker
	t.Cleanup(func() { jetsonMarker = genuine })
	jetsonMarker = t.TempDir()
}

// SplitAtEveryKey lets the tests' short clips have many parts.
func (s *Scanner) SplitAtEveryKey() *Scanner {
	s.shortestPart = 1
	return s
}

// A RecordedPart is a part as a scanner's decoder would get it, without the spare packets.
type RecordedPart struct {
	ParameterSets []byte
	Packets       []Packet
	// Frames is -1 if only decoding can tell.
	Frames int
	// Wanted has the time of the frame for each index.
	Wanted map[int]time.Duration
}

type partRecorder []RecordedPart

func (r *partRecorder) begin(sets []byte) error {
	*r = append(*r, RecordedPart{ParameterSets: sets, Wanted: map[int]time.Duration{}})
	return nil
}

func (r *partRecorder) add(packet partPacket) error {
	last := &(*r)[len(*r)-1]
	if !packet.spare {
		last.Packets = append(last.Packets, packet.Packet)
	}
	for _, w := range packet.wants {
		for _, index := range w.indexes {
			last.Wanted[index] = w.time
		}
	}
	return nil
}

func (r *partRecorder) end(frames int) { (*r)[len(*r)-1].Frames = frames }

// Split returns the parts that Scan would decode.
func Split(source TrackSource, shortest, heldBytes int) ([]RecordedPart, error) {
	var parts partRecorder
	err := splitAll(source, source.Track(), false, &parts, partLimits{heldBytes: heldBytes, shortest: shortest})
	return parts, err
}

// PickParts returns the parts that ScanAt would decode.
func PickParts(source SeekableSource, times []time.Duration, heldBytes int) ([]RecordedPart, error) {
	var parts partRecorder
	err := pickAll(source, source.SeekTo, source.Track(), times, &parts, partLimits{heldBytes: heldBytes, shortest: 1})
	return parts, err
}
