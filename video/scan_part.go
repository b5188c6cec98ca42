package video

import (
	"bytes"
	"time"

	"github.com/vkcuda/vkcuda/video/internal/outline"
)

// A partSink takes the parts of a stream, one after another. A part is a run of packets that a decoder can take with
// no history. The code that makes the parts knows nothing else of the scanner, and calls no driver.
type partSink interface {
	begin(parameterSets []byte) error
	add(partPacket) error
	// end takes the number of frames that the part must give, or uncounted.
	end(frames int)
}

// uncounted stands for a number of frames that only decoding can tell.
const uncounted = -1

// A partPacket is a packet whose Data nothing overwrites.
type partPacket struct {
	Packet
	// wants are frames that this packet or later ones give. Only ScanAt has them.
	wants []want
	// spare says that the packet need not be decoded if all the wanted frames have come.
	spare bool
}

// A want is a frame, known by its time, and the positions in ScanAt's list that ask for it.
type want struct {
	time    time.Duration
	indexes []int
}

// partLimits shape the parts.
type partLimits struct {
	// heldBytes limits the packets that are held back until it is known which part they belong to.
	heldBytes int
	// shortest is the least number of packets that is worth a part.
	shortest int
}

// mostReordered is how many frames can come before one that is shown ahead of them all.
const mostReordered = 16

// An outlinedPacket is a copy of a packet, with what its headers say.
type outlinedPacket struct {
	Packet
	found outline.Packet
}

func outlined(packet Packet, found outline.Packet) outlinedPacket {
	packet.Data = bytes.Clone(packet.Data)
	found.Unsure = found.Unsure || packet.AfterLoss
	return outlinedPacket{packet, found}
}

// startsFrame reports whether the packet has a picture other than a second field.
func (p outlinedPacket) startsFrame() bool { return p.found.HasPicture && !p.found.SecondField }

// withoutHistory returns a leading picture as the part takes it that starts at its key, whose time is given. That part
// cannot decode the picture, so it leaves it out if it can, and otherwise keeps its time from going to another frame.
func (p outlinedPacket) withoutHistory(keyTime time.Duration) (packet Packet, needed bool) {
	p.Hidden, p.Time = true, keyTime-1
	return p.Packet, p.found.Needed
}

// memoryOf returns about how many bytes it takes to keep a packet.
func memoryOf(packet Packet) int {
	const overhead = 256
	return len(packet.Data) + overhead
}

// heldPackets are packets in decoding order.
type heldPackets struct {
	packets []outlinedPacket
	bytes   int
}

func (h *heldPackets) push(p outlinedPacket) {
	h.packets = append(h.packets, p)
	h.bytes += memoryOf(p.Packet)
}

// drop forgets the oldest packets.
func (h *heldPackets) drop(count int) {
	for _, p := range h.packets[:count] {
		h.bytes -= memoryOf(p.Packet)
	}
	clear(h.packets[:count])
	if count == len(h.packets) {
		h.packets = h.packets[:0]
	} else {
		h.packets = h.packets[count:]
	}
}
