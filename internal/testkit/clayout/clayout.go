// Package clayout checks Go's idea of C structs and constants against the C compiler's.
package clayout

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// A Fact is a C constant expression and the integer that Go has for it.
type Fact struct {
	C  string
	Go any
}

// Check fails unless the C compiler, having read prelude, agrees with every fact.
// Headers are found through CPATH.
func Check(t *testing.T, prelude string, facts []Fact) {
	t.Helper()
	var source strings.Builder
	source.WriteString("#include <stddef.h>\n" + prelude)
	for _, fact := range facts {
		fmt.Fprintf(&source, "_Static_assert((%[1]s) == %[2]d, \"Go has %[2]d for %[1]s\");\n", fact.C, fact.Go)
	}
	cmd := exec.CommandContext(t.Context(), "gcc", "-fsyntax-only", "-xc", "-")
	cmd.Stdin = strings.NewReader(source.String())
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("gcc: %v\n%s", err, output)
	}
}
