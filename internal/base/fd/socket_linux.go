package fd

import (
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

// Send writes a message with duplicates of the files attached to its first byte.
func Send(conn *net.UnixConn, message []byte, files []*os.File) error {
	defer runtime.KeepAlive(files)
	descriptors := make([]int, len(files))
	for i, file := range files {
		descriptors[i] = int(file.Fd())
	}
	sent, _, err := conn.WriteMsgUnix(message, unix.UnixRights(descriptors...), nil)
	if err == nil && sent < len(message) {
		_, err = conn.Write(message[sent:])
	}
	return err
}

// Read implements io.Reader.
func (r *Receiver) Read(p []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(4*r.Limit)+unix.CmsgSpace(unix.SizeofUcred))
	n, controlSize, flags, _, err := r.Conn.ReadMsgUnix(p, control)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:controlSize])
	for _, message := range messages {
		descriptors, _ := unix.ParseUnixRights(&message) // Other kinds of message carry no files.
		for _, descriptor := range descriptors {
			r.Files = append(r.Files, Own(descriptor, "received memory"))
		}
	}
	switch {
	case flags&unix.MSG_CTRUNC != 0 || len(r.Files) > r.Limit:
		const tooMany = "more file descriptors came than the limit of %d, or than this process may open"
		return 0, Explain(errs.Invalid(tooMany, r.Limit))
	case err == nil && n == 0 && len(p) > 0:
		return 0, io.EOF
	}
	return n, err
}
