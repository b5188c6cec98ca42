package main

import (
	"errors"

	"github.com/vkcuda/vkcuda/vk"
)

// A relay shows frames that another device has drawn, for when that one cannot present.
type relay struct {
	chain   *swapchain
	flight  *flight
	staging *vk.Buffer
}

func newRelay(s *scope, chain *swapchain) *relay {
	staging := own(s, chain.dev.NewBuffer, vk.BufferDesc{Size: 4 * chain.size.X * chain.size.Y, Memory: vk.MemoryHost})
	return &relay{chain, newFlight(s, chain.dev, 0), staging}
}

func (r *relay) show(pixels []byte) error {
	d, f, size := r.chain.dev, r.flight, r.chain.size
	if err := f.wait(); err != nil {
		return err
	}
	to, err := r.chain.acquire(f)
	if err != nil {
		return err
	}
	copy(r.staging.Bytes(), pixels)
	if err := f.begin(); err != nil {
		return err
	}
	level := vk.ImageLevel{Image: to.image, Layout: vk.LayoutTransferDst, Width: size.X, Height: size.Y}
	recorded := errors.Join(
		d.transition(f.cmd, to.image, vk.LayoutUndefined, vk.LayoutTransferDst),
		d.CopyToImage(f.cmd, level, vk.BufferOffset{Buffer: r.staging.Handle()}),
		d.transition(f.cmd, to.image, vk.LayoutTransferDst, layoutPresent),
	)
	submission, err := f.end(to)
	if err := errors.Join(recorded, err); err != nil {
		return err
	}
	if err := d.Submit(submission); err != nil {
		return err
	}
	return r.chain.present(to)
}
