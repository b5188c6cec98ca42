package life

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/vkcuda/vkcuda/internal/base/errs"
)

func TestCloseWaitsAndThenReleasesNewestFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var events []string
		note := func(event string) func() error {
			return func() error {
				events = append(events, event)
				return nil
			}
		}
		queue := NewQueue(nil, "queue", func(context.Context) error { return note("drained")() }, nil)
		parent := New(nil, "parent", note("parent"))
		older := New(parent, "older", note("older"))
		New(parent, "newer", note("newer"))
		parent.UseOn(queue)
		if err := parent.Enter(); err != nil {
			t.Fatal(err)
		}
		closed := make(chan error, 2)
		for range cap(closed) {
			go func() { closed <- parent.Close() }()
		}
		synctest.Wait()
		if len(events) > 0 || len(closed) > 0 {
			t.Fatalf("Close went ahead during a call: %v", events)
		}
		parent.Leave()
		if err := errors.Join(<-closed, <-closed, older.Close()); err != nil {
			t.Fatal(err)
		}
		if want := []string{"drained", "newer", "older", "parent"}; !slices.Equal(events, want) {
			t.Errorf("got %v, want %v", events, want)
		}
		if err := older.Enter(); !errors.Is(err, errs.ErrClosed) {
			t.Errorf("entering a closed child gave %v", err)
		}
	})
}

func TestClosedQueuesAreForgotten(t *testing.T) {
	object := New(nil, "object", nil)
	for range 100 {
		queue := NewQueue(nil, "queue", nil, nil)
		object.UseOn(queue)
		if err := queue.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if len(object.queues) != 1 {
		t.Errorf("the object remembers %d queues", len(object.queues))
	}
}
