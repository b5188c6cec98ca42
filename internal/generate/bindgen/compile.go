package main

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A header is what the C compiler made of an allow-list.
type header struct {
	preprocessed string
	variables    map[string]dwarf.Type
}

// compile declares a variable for each name in the list and reads back its type.
func compile(list *allowList) (*header, error) {
	var source strings.Builder
	source.WriteString(list.prelude)
	for _, table := range list.tables {
		for _, name := range table.functions {
			fmt.Fprintf(&source, "typeof(%[1]s) *function_%[1]s;\n", name)
		}
	}
	for _, name := range slices.Concat(list.types, list.named) {
		fmt.Fprintf(&source, "%[1]s type_%[1]s;\n", name)
	}
	for _, name := range list.constants {
		fmt.Fprintf(&source, "enum { value_%[1]s = %[1]s } constant_%[1]s;\n", name)
	}

	dir, err := os.MkdirTemp("", "bindgen")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	object := filepath.Join(dir, "bindings.so")
	if _, err := gcc(source.String(), "-g", "-shared", "-o", object); err != nil {
		return nil, err
	}
	preprocessed, err := gcc(source.String(), "-E", "-P")
	if err != nil {
		return nil, err
	}
	variables, err := readVariables(object)
	if err != nil {
		return nil, err
	}
	return &header{preprocessed, variables}, nil
}

func gcc(source string, flags ...string) (string, error) {
	cmd := exec.Command("gcc", append(flags, "-xc", "-")...)
	cmd.Stdin = strings.NewReader(source)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	return string(output), err
}

func readVariables(object string) (map[string]dwarf.Type, error) {
	file, err := elf.Open(object)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := file.DWARF()
	if err != nil {
		return nil, err
	}
	variables := map[string]dwarf.Type{}
	reader := data.Reader()
	for {
		entry, err := reader.Next()
		if entry == nil {
			return variables, err
		}
		if entry.Tag != dwarf.TagVariable {
			continue
		}
		name := entry.Val(dwarf.AttrName).(string)
		variables[name], err = data.Type(entry.Val(dwarf.AttrType).(dwarf.Offset))
		if err != nil {
			return nil, err
		}
	}
}

// function returns a function's type, the symbol that the header maps its name to, and the
// names of its parameters, which the debugging information lacks.
func (h *header) function(name string) (typ *dwarf.FuncType, symbol string, params []string) {
	typ = h.variables["function_"+name].(*dwarf.PtrType).Type.(*dwarf.FuncType)
	symbol = h.find(`typeof\((\w+)\) \*function_` + name + `;`)
	for param := range strings.SplitSeq(h.find(`\b`+symbol+`\s*\(([^)]*)\);`), ",") {
		params = append(params, param[strings.LastIndexAny(param, " *")+1:])
	}
	return typ, symbol, params
}

func (h *header) find(pattern string) string {
	return regexp.MustCompile(pattern).FindStringSubmatch(h.preprocessed)[1]
}

func (h *header) constant(name string) int64 {
	return h.variables["constant_"+name].(*dwarf.EnumType).Val[0].Val
}
