//go:build linux

package gputest

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// OK stops the test if any error is not nil.
func OK(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

// Must unwraps a call's result, as in Must(f())(t), and stops the test on an error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		OK(tb, err)
		return value
	}
}

// Err returns a call's error alone.
func Err[T any](_ T, err error) error { return err }

// Fails checks that err matches kind, unless that is nil, and mentions all the words.
func Fails(tb testing.TB, err, kind error, words ...string) {
	tb.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		tb.Errorf("got error %v, want %v with %q", err, kind, words)
		return
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			tb.Errorf("error %q does not mention %q", err, word)
		}
	}
}

// Start runs f on a goroutine. The result waits for f's error, and stops the test if f hangs.
func Start(tb testing.TB, f func() error) (wait func(limit time.Duration) error) {
	result := make(chan error, 1)
	go func() { result <- f() }()
	return func(limit time.Duration) error {
		tb.Helper()
		select {
		case err := <-result:
			return err
		case <-time.After(limit):
			tb.Fatalf("still blocked after %v", limit)
			return nil
		}
	}
}
