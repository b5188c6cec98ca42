//go:build repository

package repocheck

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

var record = flag.Bool("record", false, "add what is new to api.txt")

// The test never takes a line out of api.txt, so a change that breaks the API has to be made by hand.
func TestAPIIsAsRecorded(t *testing.T) {
	const path = root + "/api.txt"
	present := flagsOf(t)
	imports := newImporter(t)
	for _, name := range publicPackages(t) {
		present = append(present, describe(Must(imports.Import(name))(t))...)
	}
	recorded := strings.FieldsFunc(read(t, path), func(r rune) bool { return r == '\n' })
	if *record {
		recorded = slices.Compact(slices.Sorted(slices.Values(slices.Concat(recorded, present))))
		OK(t, os.WriteFile(path, []byte(strings.Join(recorded, "\n")+"\n"), 0o666))
	}
	for _, line := range recorded {
		if !slices.Contains(present, line) {
			t.Errorf("this would break programs that use %s", line)
		}
	}
	for _, line := range present {
		if !slices.Contains(recorded, line) {
			t.Errorf("api.txt lacks %s; to promise it, run this test with -record", line)
		}
	}
}

// flagsOf returns a line for each command of the project's programs, and for each flag of a command.
func flagsOf(t *testing.T) (lines []string) {
	programs := t.TempDir()
	command(t, root, nil, "go", "build", "-o", programs, "./cmd/vkcuda", "./demo")
	listed := func(pattern string, words ...string) [][]string {
		program := filepath.Join(programs, words[0])
		help := exec.CommandContext(t.Context(), program, append(words[1:], "-h")...)
		usage := Must(help.CombinedOutput())(t)
		return regexp.MustCompile(pattern).FindAllStringSubmatch(string(usage), -1)
	}
	commands := [][]string{{"demo"}}
	for _, name := range listed(`(?m)^  (\w+)  `, "vkcuda") {
		commands = append(commands, []string{"vkcuda", name[1]})
	}
	for _, words := range commands {
		lines = append(lines, "command "+strings.Join(words, " "))
		for _, name := range listed(`(?m)^  (-[\w-]+)`, words...) {
			lines = append(lines, fmt.Sprint("command ", strings.Join(words, " "), " ", name[1]))
		}
	}
	return lines
}
