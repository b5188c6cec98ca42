package interop_test

import "testing"

// skipIfShort leaves a test out of the quick tier. other is a test in that tier which touches the same feature.
func skipIfShort(t *testing.T, other string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("with -short, %s touches this feature", other)
	}
}

// unlessShort returns usual, or short with -short. It is for tests that the stand-in runs in full, which
// Sweep would thin there too.
func unlessShort[T any](usual, short T) T {
	if testing.Short() {
		return short
	}
	return usual
}
