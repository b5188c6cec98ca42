package main

import (
	"debug/dwarf"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"

	"github.com/vkcuda/vkcuda/internal/binding/ffi"
)

const module = "github.com/vkcuda/vkcuda"

// An emitter collects the Go source of one binding.
type emitter struct {
	strings.Builder
	typeSet
	list   *allowList
	header *header
}

func (e *emitter) printf(format string, args ...any) { fmt.Fprintf(&e.Builder, format, args...) }

// emit returns the Go source of the bindings and of their layout test.
func emit(pkg string, list *allowList, h *header) (bindings, layoutTest string) {
	e := &emitter{typeSet: typeSet{declarations: map[string]string{}}, list: list, header: h}
	e.constants()
	for _, enum := range list.named {
		e.names(enum)
	}
	for _, table := range list.tables {
		e.table(table)
	}
	for _, name := range list.types {
		e.goType(h.variables["type_"+name], place{})
	}
	for _, name := range slices.Sorted(maps.Keys(e.declarations)) {
		e.WriteString(e.declarations[name])
	}
	// These two imports are used only if the binding declares a struct.
	var structsImport, unsafeImport string
	if len(e.declarations) > 0 {
		structsImport = "\"structs\"\n"
		unsafeImport = "\"unsafe\"\n"
	}
	bindings = fmt.Sprintf(bindingsTemplate, pkg, structsImport, module+"/internal/binding/ffi", e.String())
	layoutTest = fmt.Sprintf(layoutTestTemplate,
		pkg, unsafeImport, module+"/internal/testkit/clayout", list.prelude, strings.Join(e.checks, ""))
	return bindings, layoutTest
}

const bindingsTemplate = `package %s

import (
%s"unsafe"

%q
)

%s`

const layoutTestTemplate = `//go:build cheaders

package %s

import (
	"testing"
	%s
	%q
)

func TestLayoutMatchesC(t *testing.T) {
	clayout.Check(t, %q, []clayout.Fact{
%s})
}
`

func (e *emitter) constants() {
	e.printf("const (\n")
	for _, name := range e.list.constants {
		e.printf("%s = %d\n", exported(name), e.header.constant(name))
		e.check(name, exported(name))
	}
	e.printf(")\n\n")
}

// names writes a map from an enum's values to their names, such as ResultNames for VkResult or CUresult.
func (e *emitter) names(enum string) {
	kind := strings.TrimPrefix(enum, "Vk")
	if enum == e.list.result {
		kind = "Result"
	}
	e.printf("var %sNames = map[int32]string{\n", kind)
	seen := map[int64]bool{}
	for _, value := range underlying(e.header.variables["type_"+enum]).(*dwarf.EnumType).Val {
		if !seen[value.Val] {
			e.printf("%d: %q,\n", value.Val, value.Name)
		}
		seen[value.Val] = true
	}
	e.printf("}\n\n")
}

// table writes a struct of function addresses, its loader, and a method for each function.
func (e *emitter) table(t table) {
	e.printf("type %s struct {\n%s uintptr\n}\n\n", t.name, strings.Join(t.functions, ",\n"))
	e.printf("func Load%[1]s(resolve ffi.Resolver) *%[1]s {\nreturn &%[1]s{\n", t.name)
	for _, name := range t.functions {
		_, symbol, _ := e.header.function(name)
		e.printf("%s: resolve(%q),\n", name, symbol)
	}
	e.printf("}\n}\n\n")
	for _, name := range t.functions {
		e.function(t.name, name)
	}
}

// function writes the method of a table that calls one C function.
func (e *emitter) function(table, name string) {
	typ, _, names := e.header.function(name)
	var (
		params []string // params declares the method's parameters.
		traced string   // traced lists their names and values for ffi.Trace.
	)
	args := slices.Repeat([]string{"0"}, ffi.MaxArgs)
	for i, paramType := range typ.ParamType {
		param := names[i]
		goType := e.goType(paramType, place{})
		if token.IsKeyword(param) {
			param += "_"
		}
		params = append(params, param+" "+goType)
		traced += fmt.Sprintf(", %q, %s", names[i], param)
		switch {
		case goType == "uintptr":
			args[i] = param
		case goType[0] == '*':
			args[i] = "uintptr(unsafe.Pointer(" + param + "))"
		default:
			args[i] = "uintptr(" + param + ")"
		}
	}
	call := fmt.Sprintf("ffi.Call(t.%s, %s)", name, strings.Join(args, ", "))
	e.printf("func (t *%s) %s(%s) ", table, exported(name), strings.Join(params, ", "))
	trace := func(result string) string {
		return fmt.Sprintf("if ffi.Tracing {\nffi.Trace(%q, %s%s)\n}\n", name, result, traced)
	}
	_, void := typ.ReturnType.(*dwarf.VoidType)
	switch {
	case void:
		e.printf("{\n%s\n%s}\n\n", call, trace("nil"))
	case typ.ReturnType.String() == e.list.result:
		shown := "returned"
		if slices.Contains(e.list.named, e.list.result) {
			shown = "ffi.Named(returned, ResultNames)"
		}
		e.printf("ffi.Status {\nif t.%[1]s == 0 {\nreturn ffi.Status{Call: %[1]q, Code: ffi.Missing}\n}\n", name)
		e.printf("returned := int32(%s)\n%s", call, trace(shown))
		e.printf("return ffi.Status{Call: %q, Code: returned}\n}\n\n", name)
	default:
		e.printf("uintptr {\nreturned := %s\n%sreturn returned\n}\n\n", call, trace("returned"))
	}
}
