//go:build linux

package gputest

import (
	"io"
	"maps"
	"testing"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
)

// FailEachCall runs a constructor once for each of its driver calls, with that call failing. The
// error must name the call, and handles and file descriptors must be as before.
func FailEachCall(t *testing.T, spy *intercept.Spy, construct func() (io.Closer, error)) {
	t.Helper()
	OK(t, Must(construct())(t).Close()) // Drivers open some files on first use.
	handles, files := spy.Live(), OpenFiles(t)
	for n := 0; ; n++ {
		var (
			made io.Closer
			err  error
		)
		call := spy.Fail(n, func() { made, err = construct() })
		if call == "" {
			OK(t, err)
			OK(t, made.Close())
			if n == 0 {
				t.Error("the constructor made no driver call")
			}
			return
		}
		Fails(t, err, errs.ErrOutOfMemory, call)
		if live, open := spy.Live(), OpenFiles(t); !maps.Equal(live, handles) || open != files {
			t.Fatalf("after %s (call %d) failed: handles %v, were %v; %d files, were %d",
				call, n, live, handles, open, files)
		}
	}
}
