package fd_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/base/fd"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
)

var errImport = errors.New("the import failed")

// newMemfd returns a file that only a driver can tell from GPU memory.
func newMemfd(t *testing.T) *os.File {
	file := os.NewFile(uintptr(Must(unix.MemfdCreate("test", unix.MFD_CLOEXEC))(t)), "memfd")
	t.Cleanup(func() { OK(t, file.Close()) })
	return file
}

func TestFilesThatNoDriverExportsNeverReachOne(t *testing.T) {
	reader, writer, err := os.Pipe()
	OK(t, err)
	defer writer.Close()
	socket := Must(unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))(t)
	for kind, file := range map[string]*os.File{
		"ordinary file": Must(os.Create(filepath.Join(t.TempDir(), "plain")))(t),
		"directory":     Must(os.Open(t.TempDir()))(t),
		"/dev/null":     Must(os.Open(os.DevNull))(t),
		"pipe":          reader,
		"socket":        os.NewFile(uintptr(socket), "socket"),
	} {
		Fails(t, fd.Give(file, func(int) error { return errImport }), errs.ErrInvalid, kind)
		OK(t, file.Close())
	}
}

// A driver may close the descriptor of a failed import. A duplicate that someone else made just then used to get
// the same number, bore the same mark, and was closed in its place.
func TestAFailedImportLeavesOtherDuplicatesOpen(t *testing.T) {
	file := newMemfd(t)
	var duplicates []int
	err := fd.Give(file, func(given int) error {
		OK(t, unix.Close(given))
		for range 64 {
			duplicates = append(duplicates, Must(unix.Dup(int(file.Fd())))(t))
		}
		return errImport
	})
	Fails(t, err, errImport)
	for _, duplicate := range duplicates {
		if err := unix.Close(duplicate); err != nil {
			t.Errorf("the duplicate %d had been closed: %v", duplicate, err)
		}
	}
}

// With one descriptor to spare the import's number is the next to be handed out, and only the mark protects it.
func TestAFailedImportLeavesAFileWithItsNumberOpen(t *testing.T) {
	file := newMemfd(t)
	intercept.ExhaustFiles(t, 1)
	var other int
	err := fd.Give(file, func(given int) error {
		OK(t, unix.Close(given))
		other = Must(unix.Open(os.DevNull, unix.O_RDONLY, 0))(t)
		return errImport
	})
	Fails(t, err, errImport)
	OK(t, unix.Close(other))
}

func TestAFailedImportLeaksNoDescriptor(t *testing.T) {
	file := newMemfd(t)
	before := OpenFiles(t)
	Fails(t, fd.Give(file, func(int) error { return errImport }), errImport)
	if after := OpenFiles(t); after != before {
		t.Errorf("%d files are open, were %d", after, before)
	}
}

func TestAShortageIsNamedOnceAndOnlyWhileItLasts(t *testing.T) {
	file := newMemfd(t)
	limit := fmt.Sprint("limit of ", intercept.FileLimit)

	restore := intercept.ExhaustFiles(t, 5)
	err := fd.Explain(fd.Explain(errImport))
	Fails(t, err, errImport, "file descriptors", "5 free", limit)
	if strings.Count(err.Error(), limit) != 1 {
		t.Errorf("the shortage is named more than once: %v", err)
	}
	restore()

	restore = intercept.ExhaustFiles(t, 0)
	Fails(t, Err(fd.Duplicate(file)), unix.EMFILE, limit)
	Fails(t, fd.Give(file, func(int) error { return nil }), unix.EMFILE, limit)
	restore()

	if err := fd.Explain(errImport); err.Error() != errImport.Error() {
		t.Errorf("with descriptors to spare, the error became %q", err)
	}
}
