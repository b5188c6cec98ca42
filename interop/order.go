package interop

// An order decides which slot a stage gets next. The exchange is locked during its calls.
type order interface {
	// offer says what the stage may take now.
	offer(ex *exchange, st *stage) (offer, error)
	// taken is told that the stage's turn has begun, and passed that it has ended with a frame.
	taken(st *stage, s *slot)
	passed(st *stage, s *slot)
	// last returns the sequence number of the last frame that a stage passed on.
	last(stage int) uint64
}

type offer struct {
	// slot is nil while the stage must wait for another's turn to end.
	slot *slot
	// The GPU must first reach this value on the slot's timeline; then the stage asks again.
	after    uint64
	sequence uint64
}

// allBut returns the value at which no more than the slot's last few turns are unfinished.
func (s *slot) allBut(turns int) uint64 { return s.submitted - min(s.submitted, uint64(turns)) }

// anyOrder is a Handover's: whoever asks is next.
type anyOrder struct{}

// handoverBacklog is how many unfinished turns a Handover may have when another begins.
const handoverBacklog = 3

func (anyOrder) offer(ex *exchange, _ *stage) (offer, error) {
	return offer{slot: ex.slots[0], after: ex.slots[0].allBut(handoverBacklog)}, nil
}

func (anyOrder) taken(*stage, *slot)  {}
func (anyOrder) passed(*stage, *slot) {}
func (anyOrder) last(int) uint64      { return 0 }

// inOrder sends every frame through every stage.
type inOrder struct {
	done []uint64 // how many frames each stage has passed on
}

func (o *inOrder) offer(ex *exchange, st *stage) (offer, error) {
	done, depth := o.done[st.index], uint64(len(ex.slots))
	next := offer{slot: ex.slots[done%depth], sequence: done + 1}
	if st.index > 0 {
		if done == o.done[st.index-1] {
			return offer{}, nil
		}
		return next, nil
	}
	if done-o.done[len(o.done)-1] == depth {
		return offer{}, nil
	}
	// Waiting for the slot's last lap too would let the GPU run dry, and switch sides more often.
	signals := 0
	for _, other := range ex.stages {
		if !other.defers {
			signals++
		}
	}
	next.after = next.slot.allBut(signals)
	return next, nil
}

func (o *inOrder) taken(*stage, *slot)       {}
func (o *inOrder) passed(st *stage, _ *slot) { o.done[st.index]++ }
func (o *inOrder) last(stage int) uint64     { return o.done[stage] }

// latest gives the consumer the newest frame that the GPU has finished, and the producer a slot
// that holds an older one.
type latest struct {
	frames   []frame // what each slot holds
	produced uint64
	consumed uint64
	front    uint64 // the sequence number of the newest finished frame
}

// rereadBacklog bounds a consumer that reads one frame again faster than the GPU can follow.
const rereadBacklog = 64

type frame struct {
	sequence uint64 // 0 for none
	ready    uint64 // the timeline value at which it is finished
}

func (o *latest) offer(ex *exchange, st *stage) (offer, error) {
	if err := o.advance(ex); err != nil {
		return offer{}, err
	}
	if st.index == 0 {
		return o.offerProducer(ex), nil
	}
	for i, f := range o.frames {
		if o.front != 0 && f.sequence == o.front {
			return offer{slot: ex.slots[i], after: ex.slots[i].allBut(rereadBacklog), sequence: o.front}, nil
		}
	}
	return offer{}, ErrNoFrame
}

// advance moves the front to the newest finished frame.
func (o *latest) advance(ex *exchange) error {
	for i, f := range o.frames {
		if f.sequence <= o.front {
			continue
		}
		finished, err := ex.slots[i].reached(f.ready)
		if err != nil {
			return err
		}
		if finished {
			o.front = f.sequence
		}
	}
	return nil
}

// offerProducer picks the oldest slot that the consumer neither holds nor could be given. If even
// its frame is unfinished, the producer has outrun the GPU and waits for its own work.
func (o *latest) offerProducer(ex *exchange) offer {
	var oldest *slot
	for i, s := range ex.slots {
		isFront := o.front != 0 && o.frames[i].sequence == o.front
		if s.holder == nil && !isFront && (oldest == nil || o.frames[i].sequence < o.frames[oldest.index].sequence) {
			oldest = s
		}
	}
	if oldest == nil {
		return offer{}
	}
	return offer{slot: oldest, after: o.frames[oldest.index].ready, sequence: o.produced + 1}
}

func (o *latest) taken(st *stage, s *slot) {
	if st.index == 0 {
		o.frames[s.index] = frame{}
	}
}

func (o *latest) passed(st *stage, s *slot) {
	if st.index == 0 {
		o.produced++
		o.frames[s.index] = frame{o.produced, s.submitted}
	} else {
		o.consumed = o.frames[s.index].sequence
	}
}

func (o *latest) last(stage int) uint64 { return [...]uint64{o.produced, o.consumed}[stage] }
