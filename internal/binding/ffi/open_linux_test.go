package ffi_test

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/internal/binding/ffi"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/internal/testkit/intercept"
)

// On a busy machine a goroutine could change threads between dlopen and dlerror. It then got no reason, or the
// reason for another goroutine's failure.
func TestAMissingLibraryAlwaysHasItsReason(t *testing.T) {
	var group sync.WaitGroup
	for g := range 16 {
		group.Go(func() {
			file := fmt.Sprintf("libabsent-%d.so", g)
			for i := range 200 {
				if _, err := ffi.Open(file); err == nil || !strings.Contains(err.Error(), file) {
					t.Errorf("loading %s gave %q", file, err)
					return
				}
				if i%16 == g {
					runtime.GC() // A collection stops the other goroutines, which resume on any thread.
				}
			}
		})
	}
	group.Wait()
}

func TestALoadWithoutDescriptorsSaysSo(t *testing.T) {
	intercept.ExhaustFiles(t, 0)
	Fails(t, Err(ffi.Open("libabsent.so")), errs.ErrNoDriver, "file descriptors", fmt.Sprint(intercept.FileLimit))
}
