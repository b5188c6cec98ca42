// Package testvideo writes lossless H.264 whose every sample is known, for tests. Each packet also
// says in plain JSON what it shows, which is all that the stand-in's decoder reads.
package testvideo

import (
	"bytes"
	"encoding/json"
)

// A Shot is one picture. The samples of its first macroblock depend on Number. The other samples depend on
// Key, which is the Number of its keyframe. Sizes and crops are even.
type Shot struct {
	Width, Height, Left, Top int
	Number, Key              int
	// Matrix and ChromaLocation are numbered as in H.264.
	Matrix, ChromaLocation int
	FullRange              bool
}

const macroblock = 16

// Coded returns the size before cropping.
func (s Shot) Coded() (width, height int) {
	up := func(size int) int { return (size + macroblock - 1) / macroblock * macroblock }
	return up(s.Left + s.Width), up(s.Top + s.Height)
}

// Sample returns a sample of plane 0, 1 or 2, counted from the corner before cropping.
func (s Shot) Sample(plane, x, y int) byte {
	shown := s.Key
	side := macroblock
	if plane > 0 {
		side /= 2
	}
	if max(x, y) < side {
		shown = s.Number
	}
	return byte(64 + (3*x+5*y+11*shown+40*plane)%127)
}

// NV12 returns the visible samples, with no padding.
func (s Shot) NV12() (data []byte) {
	for i := range s.Width * s.Height {
		data = append(data, s.Sample(0, s.Left+i%s.Width, s.Top+i/s.Width))
	}
	for i := range s.Width * s.Height / 2 {
		data = append(data, s.Sample(1+i%2, (s.Left+i%s.Width)/2, s.Top/2+i/s.Width))
	}
	return data
}

// tag leads the JSON in a packet. It is as long as the UUID whose place it takes in the SEI message.
const tag = "vkcuda test shot"

// Parse reads back a packet's shot.
func Parse(packet []byte) (s Shot, ok bool) {
	_, rest, found := bytes.Cut(packet, []byte(tag))
	if !found {
		return s, false
	}
	err := json.NewDecoder(bytes.NewReader(rest)).Decode(&s)
	return s, err == nil
}

// Stream returns count pictures as Annex B, with a keyframe every ten.
func Stream(width, height, first, count int) (stream []byte) {
	for _, shot := range Shots(width, height, first, count) {
		stream = append(stream, shot.Packet()...)
	}
	return stream
}

// Shots returns the pictures of [Stream].
func Shots(width, height, first, count int) (list []Shot) {
	for i := range count {
		list = append(list, Shot{Width: width, Height: height, Number: first + i, Key: first + i/10*10, Matrix: 1})
	}
	return list
}
