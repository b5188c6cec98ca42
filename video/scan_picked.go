package video

import (
	"time"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// A pickedPart holds a picker's packets until it is known which of them must be decoded. It then gives those to a sink.
type pickedPart struct {
	sink   partSink
	limits partLimits
	// held has the packets from number first on.
	held  heldPackets
	first int
	// wants are yet to go to the sink. The packets before number needed give them.
	wants  []want
	needed int
	// sent counts the packets that the sink has had of this part.
	sent int
	// startsAtKey says that the leading pictures of the part's first key belong to another part, or to none.
	// lacksHistory says that such pictures may still come, and keyTime is the time of that key.
	startsAtKey, lacksHistory bool
	keyTime                   time.Duration
}

func (p *pickedPart) nextNumber() int { return p.first + len(p.held.packets) }

func (p *pickedPart) dropBefore(number int) {
	p.held.drop(number - p.first)
	p.first = number
}

// forget drops all the packets, for a seek.
func (p *pickedPart) forget() {
	p.dropBefore(p.nextNumber())
	p.startsAtKey = false
}

func (p *pickedPart) want(frame numberedTime, indexes []int) {
	p.wants = append(p.wants, want{time: frame.time, indexes: indexes})
	p.needed = max(p.needed, frame.number+1)
}

// restartAt finishes the part, and starts the next at a key. It goes on with the part if the part has gone past the key
// already, or is short and leads right up to the key.
func (p *pickedPart) restartAt(key numberedTime) error {
	if key.number < p.first {
		return nil
	}
	if last := len(p.wants) - 1; last >= 0 && p.needed >= key.number {
		isShort := p.sent+p.needed-p.first < p.limits.shortest
		if isShort || p.wants[last].time >= key.time {
			return nil
		}
	}
	if err := p.finish(); err != nil {
		return err
	}
	p.dropBefore(key.number)
	p.startsAtKey = true
	return nil
}

// makeRoom keeps the held packets within their limit. It gives the sink those before a number, which cannot be wanted
// any more, although it may turn out that nothing depends on them either.
func (p *pickedPart) makeRoom(firstNeeded int) error {
	if p.held.bytes <= p.limits.heldBytes {
		return nil
	}
	for _, packet := range p.held.packets[:firstNeeded-p.first] {
		if err := p.send(packet, false); err != nil {
			return err
		}
	}
	p.dropBefore(firstNeeded)
	if limit := max(p.limits.heldBytes, MaxPacketBytes); p.held.bytes > limit {
		return errs.New(errs.ErrNotSupported,
			"video: it takes over %d bytes to tell which frame is on screen; raise ScanDesc.ReadAhead", limit)
	}
	return nil
}

// finish gives the sink the packets that the wanted frames need, and ends the part. The packets stay held.
func (p *pickedPart) finish() error {
	if len(p.wants) == 0 && p.sent == 0 {
		return nil
	}
	// Spare packets follow the needed ones, because a frame gets its time from an earlier packet than its own if the
	// times count in decoding order.
	spareFrames := 0
	for i, packet := range p.held.packets {
		if p.first+i >= p.needed && packet.startsFrame() {
			spareFrames++
		}
		if spareFrames > mostReordered || spareFrames > 0 && packet.found.Key {
			break
		}
		if err := p.send(packet, spareFrames > 0); err != nil {
			return err
		}
	}
	p.sink.end(uncounted)
	p.sent = 0
	return nil
}

func (p *pickedPart) send(packet outlinedPacket, spare bool) error {
	if p.sent == 0 {
		if err := p.sink.begin(packet.found.Sets); err != nil {
			return err
		}
	}
	if p.sent == 0 || packet.found.Key {
		p.lacksHistory, p.keyTime = p.sent == 0 && p.startsAtKey && !packet.found.Closed, packet.Time
	}
	if p.lacksHistory && packet.found.Leading {
		var needed bool
		if packet.Packet, needed = packet.withoutHistory(p.keyTime); !needed {
			return nil
		}
	}
	p.sent++
	wants := p.wants
	p.wants = nil
	return p.sink.add(partPacket{Packet: packet.Packet, wants: wants, spare: spare})
}
