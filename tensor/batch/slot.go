package batch

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/tensor"
	"github.com/vkcuda/vkcuda/video"
)

// A slot is the memory of one batch. Frames are written into it between its turns, in the CUDA streams that they are
// ready in, so events order that work with the turns.
type slot struct {
	whole    tensor.Tensor
	handover *interop.Handover
	// consumed is reached when the GPU has finished the slot's last turn.
	consumed *cu.Event
	// cells has room for every row, and rows describes those that are filled.
	cells []cell
	rows  []Row
	// since is when the first row was filled.
	since time.Time
	// sealed says that the consumer has the batch or is about to take it, so that no row may be added or replaced.
	sealed bool
	owned  []io.Closer
}

// A cell is what a slot keeps for one of its rows.
type cell struct {
	written *cu.Event
	// kept is a copy of the row's frame, if its stream is shown. It lies in memory, which grows as it needs to.
	kept   video.Frame
	memory *cu.Memory
}

// open makes the slot's memory, and fills it with zeros in a stream. After an error the slot must still be closed.
func (s *slot) open(ctx context.Context, dev *interop.Device, desc Desc, stream *cu.Stream) error {
	buffer, err := dev.NewBuffer(ctx, interop.BufferDesc{Label: "batch", Size: desc.bytes()})
	if err != nil {
		return err
	}
	s.owned = append(s.owned, buffer) // Closing the buffer closes its hand-over.
	if s.whole, err = tensor.OverBuffer(buffer, desc.tensorDesc()); err != nil {
		return err
	}
	if s.handover, err = dev.NewHandover(ctx, buffer); err != nil {
		return err
	}
	if s.consumed, err = s.newEvent(dev); err != nil {
		return err
	}
	s.cells, s.rows = make([]cell, desc.Rows), make([]Row, 0, desc.Rows)
	for i := range s.cells {
		if s.cells[i].written, err = s.newEvent(dev); err != nil {
			return err
		}
	}
	if err := stream.Fill(buffer.Ptr(), 0, desc.bytes()); err != nil {
		return err
	}
	return stream.Record(s.consumed)
}

func (s *slot) newEvent(dev *interop.Device) (*cu.Event, error) {
	event, err := dev.CUDA().NewEvent()
	if err == nil {
		s.owned = append(s.owned, event)
	}
	return event, err
}

// close frees the slot. The work that uses it must have finished.
func (s *slot) close() (err error) {
	for _, c := range s.cells {
		if c.memory != nil {
			err = errors.Join(err, c.memory.Close())
		}
	}
	for _, object := range slices.Backward(s.owned) {
		err = errors.Join(err, object.Close())
	}
	return err
}

func (s *slot) full() bool { return len(s.rows) == cap(s.rows) }

// rowOf returns the index of a stream's first row, or -1.
func (s *slot) rowOf(stream *Stream) int {
	for i := range s.rows {
		if s.rows[i].Stream == stream {
			return i
		}
	}
	return -1
}

// reserve makes sure that the cell can keep a picture.
func (c *cell) reserve(cuda *cu.Context, picture video.Picture) error {
	size := innerVideo.BytesOf(picture)
	if c.memory != nil && c.memory.Size() >= size {
		return nil
	}
	larger, err := cuda.NewMemory(size)
	if err != nil {
		return err
	}
	smaller := c.memory
	c.memory, c.kept = larger, video.Frame{}
	if smaller == nil {
		return nil
	}
	return smaller.Close() // This waits for the work that reads it.
}
