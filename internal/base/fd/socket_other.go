//go:build !linux

package fd

import (
	"net"
	"os"
)

// Send fails on this platform.
func Send(*net.UnixConn, []byte, []*os.File) error { return Supported() }

// Read fails on this platform.
func (*Receiver) Read([]byte) (int, error) { return 0, Supported() }
