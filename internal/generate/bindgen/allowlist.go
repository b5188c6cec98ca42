package main

import (
	"fmt"
	"os"
	"strings"
)

// An allowList names what to bind. Types that these mention are bound too.
type allowList struct {
	// prelude is the C source that declares everything.
	prelude string
	// result names the enum that functions return.
	result string
	// named lists the enums whose values get a table of names.
	named  []string
	tables []table
	// types lists the types to bind although no function mentions them.
	types     []string
	constants []string
}

// A table is a group of functions whose addresses are looked up together.
type table struct {
	name      string
	functions []string
}

// readAllowList reads sections headed [prelude], [result], [names], [table NAME], [types]
// and [constants]. Lines that start with // are comments.
func readAllowList(path string) (*allowList, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var list allowList
	var section string
	for line := range strings.Lines(string(text)) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || words[0] == "//":
		case line[0] == '[':
			var name string
			section, name, _ = strings.Cut(strings.Trim(line, "[]\n"), " ")
			if section == "table" {
				list.tables = append(list.tables, table{name: name})
			}
		case section == "prelude":
			list.prelude += line
		case section == "result":
			list.result = words[0]
		case section == "names":
			list.named = append(list.named, words...)
		case section == "table":
			last := &list.tables[len(list.tables)-1]
			last.functions = append(last.functions, words...)
		case section == "types":
			list.types = append(list.types, words...)
		case section == "constants":
			list.constants = append(list.constants, words...)
		default:
			return nil, fmt.Errorf("%s: unknown section %q", path, section)
		}
	}
	return &list, nil
}
