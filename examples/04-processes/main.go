// Processes has a renderer share a buffer with a worker process, which fills it in CUDA for each
// frame. The renderer reads it through Vulkan.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/vkcuda/vkcuda/cu"
	"github.com/vkcuda/vkcuda/interop"
)

const (
	size   = 1 << 20
	frames = 100
)

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	dev := must(interop.Open(interop.Options{}))
	defer dev.Close()
	if len(os.Args) == 3 && os.Args[1] == "worker" {
		work(ctx, dev, os.Args[2])
	} else {
		render(ctx, dev)
	}
}

func render(ctx context.Context, dev *interop.Device) {
	folder := must(os.MkdirTemp("", "vkcuda"))
	defer func() { check(os.RemoveAll(folder)) }()
	listener := must(net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "socket")}))
	defer listener.Close()
	worker := exec.CommandContext(ctx, must(os.Executable()), "worker", listener.Addr().String())
	worker.Stderr = os.Stderr
	check(worker.Start())
	check(listener.SetDeadline(time.Now().Add(time.Minute)))

	buffer := must(dev.NewBuffer(ctx, interop.BufferDesc{Size: size}))
	handover := must(dev.NewHandover(ctx, buffer))
	check(handover.Send(ctx, must(listener.AcceptUnix())))
	for frame := range byte(frames) {
		check(handover.Pass())
		// Like any turn, this waits until the worker has passed the hand-over back.
		got := must(buffer.Read(ctx, 0, size))
		if bytes.Count(got, []byte{frame + 1}) != size {
			check(fmt.Errorf("frame %d is wrong", frame+1))
		}
	}
	check(handover.Close())
	check(worker.Wait())
	log.Println(frames, "frames from another process are right")
}

func work(ctx context.Context, dev *interop.Device, socket string) {
	conn := must(net.DialUnix("unix", nil, &net.UnixAddr{Name: socket}))
	handover := must(dev.Receive(ctx, conn))
	for frame := byte(1); ; frame++ {
		turn, err := handover.BeginCUDA(ctx)
		if errors.Is(err, interop.ErrPeerGone) {
			return
		}
		check(err)
		check(turn.Do(func(stream *cu.Stream) error { return stream.Fill(turn.Buffer(0).Ptr(), frame, size) }))
		check(turn.End())
		check(handover.Pass())
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
