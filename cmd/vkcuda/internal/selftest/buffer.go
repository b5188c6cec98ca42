package selftest

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
)

func bufferChecks(dev *interop.Device) (checks []check) {
	for _, desc := range []interop.BufferDesc{
		{Label: "Vulkan's"},
		{Label: "CUDA's", Allocator: interop.CUDA},
		{Label: "compressible", Allocator: interop.CUDA, Compression: cu.CompressionGeneric},
	} {
		for _, size := range []int{1, 65537, 2<<20 + 1} {
			sized := desc
			sized.Size = size
			checks = append(checks, check{
				row:  "buffer",
				name: fmt.Sprintf("%s, %d bytes", desc.Label, size),
				ways: []string{toCUDA, toVulkan},
				run:  func(ctx context.Context) []error { return crossBuffer(ctx, dev, sized) },
			})
		}
	}
	return checks
}

// Buffer sends bytes through a buffer, both ways.
func Buffer(ctx context.Context, dev *interop.Device, desc interop.BufferDesc) error {
	return cmp.Or(crossBuffer(ctx, dev, desc)...)
}

// crossBuffer returns the result of sending bytes to CUDA, and that of sending bytes to Vulkan. Each way is a
// check of its own, and is tried even if the other fails.
func crossBuffer(ctx context.Context, dev *interop.Device, desc interop.BufferDesc) []error {
	buffer, err := dev.NewBuffer(ctx, desc)
	if err != nil {
		return []error{err, err}
	}
	defer buffer.Close()
	handover, err := dev.NewHandover(ctx, buffer)
	if err != nil {
		return []error{err, err}
	}
	random := rand.NewChaCha8([32]byte{})
	sendToCUDA := func(want []byte) error {
		if err := buffer.Write(ctx, 0, want); err != nil {
			return err
		}
		got := make([]byte, desc.Size)
		read := func(s *cu.Stream) error { return s.Read(ctx, got, buffer.Ptr()) }
		if err := onStream(ctx, handover, read); err != nil {
			return err
		}
		return compare(got, want)
	}
	sendToVulkan := func(want []byte) error {
		write := func(s *cu.Stream) error { return s.Write(ctx, buffer.Ptr(), want) }
		if err := onStream(ctx, handover, write); err != nil {
			return err
		}
		got, err := buffer.Read(ctx, 0, desc.Size)
		if err != nil {
			return err
		}
		return compare(got, want)
	}
	return []error{
		sendToCUDA(testData(random, desc.Size, true, false)),
		sendToVulkan(testData(random, desc.Size, true, false)),
	}
}
