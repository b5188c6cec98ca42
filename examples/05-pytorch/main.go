// Pytorch shares a vertex buffer with a Python process, in which it is a tensor. PyTorch writes it
// for each frame, and this side reads it through Vulkan. It needs python3 with torch and
// cuda-bindings.
package main

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/vkcuda/vkcuda/interop"
	"github.com/vkcuda/vkcuda/vk"
)

//go:embed producer.py
var producer string

const (
	vertexCount = 10000
	frames      = 100
)

func main() {
	if err := run(context.Background(), interop.Options{}); err != nil {
		log.Fatal(err)
	}
	log.Println(frames, "frames from PyTorch are right")
}

func run(ctx context.Context, options interop.Options) error {
	dev, err := interop.Open(options)
	if err != nil {
		return err
	}
	defer dev.Close()
	folder, err := os.MkdirTemp("", "vkcuda")
	if err != nil {
		return err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(folder, "socket")})
	if err != nil {
		return errors.Join(err, os.Remove(folder))
	}
	python := exec.CommandContext(ctx, "python3", "-c", producer, listener.Addr().String())
	python.Stderr = os.Stderr
	ended := make(chan error)
	go func() {
		err := python.Run()
		// Closing the listener ends the wait below if Python has exited without connecting.
		ended <- errors.Join(err, listener.Close())
	}()
	conn, err := listener.AcceptUnix()
	if err == nil {
		err = render(ctx, dev, conn)
		// Python exits when the connection closes. The device closes it, unless no hand-over was sent on it.
		err = errors.Join(err, dev.Close())
		_ = conn.Close()
	}
	return errors.Join(<-ended, err, os.Remove(folder))
}

func render(ctx context.Context, dev *interop.Device, conn *net.UnixConn) error {
	vertices := make([][2]float32, vertexCount)
	buffer, err := dev.NewBuffer(ctx, interop.BufferDesc{Size: binary.Size(vertices), Usage: vk.BufferUsageVertex})
	if err != nil {
		return err
	}
	handover, err := dev.NewHandover(ctx, buffer)
	if err != nil {
		return err
	}
	if err := handover.Send(ctx, conn); err != nil {
		return err
	}
	for frame := 1; frame <= frames; frame++ {
		if err := handover.Pass(); err != nil {
			return err
		}
		data, err := buffer.Read(ctx, 0, buffer.Desc().Size) // a renderer would call BeginVulkan and draw
		if err != nil {
			return err
		}
		if _, err := binary.Decode(data, binary.NativeEndian, vertices); err != nil {
			return err
		}
		for i, vertex := range vertices {
			if vertex != [2]float32{float32(i), float32(frame)} {
				return fmt.Errorf("in frame %d, vertex %d is %v", frame, i, vertex)
			}
		}
	}
	return nil
}
