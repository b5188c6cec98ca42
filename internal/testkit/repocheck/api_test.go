//go:build repository

package repocheck

import (
	"flag"
	"fmt"
	"go/types"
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

// A line is never taken out here, so that a break has to be made by hand.
func TestAPIIsAsRecorded(t *testing.T) {
	const path = root + "/api.txt"
	present, imports := flagsOf(t), newImporter(t)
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

func flagsOf(t *testing.T) (lines []string) {
	programs := t.TempDir()
	command(t, root, nil, "go", "build", "-o", programs, "./cmd/vkcuda", "./demo")
	listed := func(pattern string, words ...string) [][]string {
		usage := Must(exec.CommandContext(t.Context(), filepath.Join(programs, words[0]), append(words[1:], "-h")...).CombinedOutput())(t)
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

// describe gives a line for each thing that a program can rely on.
func describe(pkg *types.Package) (lines []string) {
	add := func(name, format string, args ...any) {
		lines = append(lines, pkg.Name()+"."+name+" "+fmt.Sprintf(format, args...))
	}
	for _, name := range pkg.Scope().Names() {
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			if object.Exported() {
				add(name, "const %s = %s", show(object.Type()), object.Val().ExactString())
			}
		case *types.TypeName:
			if object.Exported() {
				describeType(name, object.Type(), add)
			}
		default:
			if object.Exported() {
				add(name, "%s", show(object.Type()))
			}
		}
	}
	return lines
}

func describeType(name string, typ types.Type, add func(name, format string, args ...any)) {
	kind := show(typ.Underlying())
	if inner, ok := typ.Underlying().(*types.Struct); ok { // an interface cannot grow, and so stays one line
		kind = "struct"
		for field := range inner.Fields() {
			if field.Exported() {
				add(name+"."+field.Name(), "%s %s", map[bool]string{true: "embedded", false: "field"}[field.Embedded()], show(field.Type()))
			}
		}
	}
	if add(name, "type %s", kind); types.Comparable(typ) {
		add(name, "is comparable")
	}
	byValue := types.NewMethodSet(typ)
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if object := method.Obj(); object.Exported() {
			add(name+"."+object.Name(), "%smethod %s", map[bool]string{true: "pointer "}[byValue.Lookup(nil, object.Name()) == nil], show(method.Type()))
		}
	}
}

// show leaves out the names of parameters, which no caller depends on.
func show(typ types.Type) string {
	if signature, ok := typ.(*types.Signature); ok {
		unnamed := func(list *types.Tuple) *types.Tuple {
			var all []*types.Var
			for v := range list.Variables() {
				all = append(all, types.NewParam(0, nil, "", v.Type()))
			}
			return types.NewTuple(all...)
		}
		typ = types.NewSignatureType(nil, nil, nil, unnamed(signature.Params()), unnamed(signature.Results()), signature.Variadic())
	}
	return types.TypeString(typ, (*types.Package).Name)
}
