package main

import "github.com/vkcuda/vkcuda/vk"

// A relay shows frames that another device has drawn, for when that one cannot present.
type relay struct {
	chain   *swapchain
	flight  *flight
	staging *vk.Buffer
}

func newRelay(s *scope, chain *swapchain) *relay {
	desc := vk.BufferDesc{Size: 4 * chain.size.X * chain.size.Y, Memory: vk.MemoryHost}
	staging := own(s, chain.dev.NewBuffer, desc)
	return &relay{chain, newFlight(s, chain.dev, 0), staging}
}

func (r *relay) show(pixels []byte) error {
	f := r.flight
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
	if err := r.recordCopy(to); err != nil {
		return err
	}
	submission, err := f.end(to)
	if err != nil {
		return err
	}
	if err := r.chain.dev.Submit(submission); err != nil {
		return err
	}
	return r.chain.present(to)
}

// recordCopy records a copy from the staging buffer that leaves the target ready to be presented.
func (r *relay) recordCopy(to target) error {
	d := r.chain.dev
	cmd := r.flight.cmd
	if err := d.transition(cmd, to.image, vk.LayoutUndefined, vk.LayoutTransferDst); err != nil {
		return err
	}
	level := vk.ImageLevel{Image: to.image, Layout: vk.LayoutTransferDst, Width: r.chain.size.X, Height: r.chain.size.Y}
	if err := d.CopyToImage(cmd, level, vk.BufferOffset{Buffer: r.staging.Handle()}); err != nil {
		return err
	}
	return d.transition(cmd, to.image, vk.LayoutTransferDst, layoutPresent)
}
