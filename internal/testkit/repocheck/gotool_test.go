//go:build repository

package repocheck

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

const (
	root   = "../../.."
	module = "github.com/vkcuda/vkcuda"
)

// command runs a program in a folder, with env added to its environment, and returns its standard output.
func command(t *testing.T, folder string, env []string, args ...string) string {
	t.Helper()
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir = folder
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &messages
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, output, &messages)
	}
	return string(output)
}

// publicPackages lists the packages that another module can import.
func publicPackages(t *testing.T) (paths []string) {
	libraries := command(t, root, nil, "go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./...")
	for path := range strings.FieldsSeq(libraries) {
		if !strings.Contains(path, "/internal") {
			paths = append(paths, path)
		}
	}
	return paths
}

// newImporter reads what the compiler made of the public packages and all that they import.
func newImporter(t *testing.T) types.Importer {
	files := map[string]string{}
	list := []string{"go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}
	for line := range strings.Lines(command(t, root, nil, append(list, publicPackages(t)...)...)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[path] = file
	}
	lookup := func(path string) (io.ReadCloser, error) { return os.Open(files[path]) }
	return importer.ForCompiler(token.NewFileSet(), "gc", lookup)
}

func read(t *testing.T, path string) string { return string(Must(os.ReadFile(path))(t)) }
