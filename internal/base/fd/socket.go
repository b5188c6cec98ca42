package fd

import (
	"net"
	"os"
)

// A Receiver reads from a socket and collects the files that come with the bytes.
type Receiver struct {
	Conn *net.UnixConn
	// Limit is the most files that the receiver accepts.
	Limit int
	Files []*os.File
}

// CloseFiles closes what has been collected.
func (r *Receiver) CloseFiles() {
	for _, file := range r.Files {
		_ = file.Close() // Nothing was written to the file.
	}
	r.Files = nil
}
