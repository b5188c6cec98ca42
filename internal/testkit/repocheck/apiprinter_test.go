//go:build repository

package repocheck

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// describe returns the lines of api.txt for a package: one for each thing that a program can rely on.
func describe(pkg *types.Package) (lines []string) {
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		var p typePrinter
		qualified := pkg.Name() + "." + name
		switch object := object.(type) {
		case *types.Const:
			value := object.Val().ExactString()
			lines = append(lines, fmt.Sprintf("%s const %s = %s", qualified, p.show(object.Type()), value))
		case *types.TypeName:
			lines = append(lines, p.describeType(qualified, object.Type())...)
		default:
			lines = append(lines, qualified+" "+p.show(object.Type()))
		}
	}
	return lines
}

// A typePrinter writes types without the names that no program can depend on: those of parameters, and
// those of unexported types, fields and methods.
type typePrinter struct {
	// expanding holds the unexported types that are being written, so that a recursive type ends.
	expanding []*types.Named
}

// describeType gives each field and method a line of its own, so that a type can gain more. An interface
// cannot gain a method without breaking its implementations, so its methods stay on one line.
func (p typePrinter) describeType(name string, typ types.Type) []string {
	kind := "struct"
	if _, isStruct := typ.Underlying().(*types.Struct); !isStruct {
		kind = p.show(typ.Underlying())
	}
	if named, ok := typ.(*types.Named); ok && named.TypeParams().Len() > 0 {
		kind = p.typeParameters(named.TypeParams()) + " " + kind
	}
	lines := []string{name + " type " + kind}
	if types.Comparable(typ) {
		lines = append(lines, name+" is comparable")
	}
	for _, member := range slices.Concat(p.fields(typ), p.methods(typ)) {
		lines = append(lines, name+"."+member)
	}
	return lines
}

// fields lists a struct's exported fields, with those that it gets by embedding an unexported type.
func (p typePrinter) fields(typ types.Type) (list []string) {
	if pointer, ok := typ.(*types.Pointer); ok {
		typ = pointer.Elem()
	}
	structure, ok := typ.Underlying().(*types.Struct)
	if !ok {
		return nil
	}
	for field := range structure.Fields() {
		switch {
		case field.Exported() && field.Embedded():
			list = append(list, field.Name()+" embedded "+p.show(field.Type()))
		case field.Exported():
			list = append(list, field.Name()+" field "+p.show(field.Type()))
		case field.Embedded():
			list = append(list, p.fields(field.Type())...)
		}
	}
	return list
}

// methods lists the exported methods of a type that is not an interface.
func (p typePrinter) methods(typ types.Type) (list []string) {
	byValue := types.NewMethodSet(typ)
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		if !method.Obj().Exported() {
			continue
		}
		name := method.Obj().Name()
		kind := "method"
		if byValue.Lookup(nil, name) == nil {
			kind = "pointer method"
		}
		list = append(list, fmt.Sprintf("%s %s %s", name, kind, p.show(method.Type())))
	}
	return list
}

func (p typePrinter) show(typ types.Type) string {
	switch typ := typ.(type) {
	case *types.Alias:
		if !canName(typ.Obj()) {
			return p.show(typ.Rhs())
		}
		return p.name(typ.Obj(), typ.TypeArgs())
	case *types.Named:
		if !canName(typ.Obj()) {
			return p.unexported(typ)
		}
		return p.name(typ.Obj(), typ.TypeArgs())
	case *types.TypeParam:
		return fmt.Sprint("$", typ.Index())
	case *types.Pointer:
		return "*" + p.show(typ.Elem())
	case *types.Slice:
		return "[]" + p.show(typ.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", typ.Len(), p.show(typ.Elem()))
	case *types.Map:
		return fmt.Sprintf("map[%s]%s", p.show(typ.Key()), p.show(typ.Elem()))
	case *types.Chan:
		return channelKeyword(typ.Dir()) + " " + p.show(typ.Elem())
	case *types.Signature:
		return "func" + p.signature(typ)
	case *types.Struct:
		return "struct{" + strings.Join(p.fields(typ), "; ") + "}"
	case *types.Interface:
		return p.showInterface(typ)
	}
	return types.TypeString(typ, (*types.Package).Name)
}

// canName reports whether another module can write a type's name.
func canName(name *types.TypeName) bool {
	if name.Pkg() == nil { // The type is predeclared, as error is.
		return true
	}
	return name.Exported() && !strings.Contains(name.Pkg().Path()+"/", "/internal/")
}

func (p typePrinter) name(name *types.TypeName, arguments *types.TypeList) string {
	text := name.Name()
	if name.Pkg() != nil {
		text = name.Pkg().Name() + "." + text
	}
	if arguments.Len() == 0 {
		return text
	}
	var shown []string
	for argument := range arguments.Types() {
		shown = append(shown, p.show(argument))
	}
	return text + "[" + strings.Join(shown, ", ") + "]"
}

// unexported writes what a program can do with a value of a type that it cannot name.
func (p typePrinter) unexported(typ *types.Named) string {
	if slices.Contains(p.expanding, typ) {
		return "unexported"
	}
	inner := typePrinter{expanding: append(slices.Clone(p.expanding), typ)}
	parts := append([]string{inner.show(typ.Underlying())}, inner.methods(typ)...)
	return "unexported(" + strings.Join(parts, "; ") + ")"
}

func channelKeyword(direction types.ChanDir) string {
	switch direction {
	case types.SendOnly:
		return "chan<-"
	case types.RecvOnly:
		return "<-chan"
	}
	return "chan"
}

func (p typePrinter) typeParameters(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var constraints []string
	for parameter := range list.TypeParams() {
		constraints = append(constraints, p.show(parameter.Constraint()))
	}
	return "[" + strings.Join(constraints, ", ") + "]"
}

func (p typePrinter) signature(signature *types.Signature) string {
	var parameters, results []string
	for parameter := range signature.Params().Variables() {
		parameters = append(parameters, p.show(parameter.Type()))
	}
	for result := range signature.Results().Variables() {
		results = append(results, p.show(result.Type()))
	}
	if signature.Variadic() {
		last := len(parameters) - 1
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	text := p.typeParameters(signature.TypeParams()) + "(" + strings.Join(parameters, ", ") + ")"
	switch len(results) {
	case 0:
		return text
	case 1:
		return text + " " + results[0]
	}
	return text + " (" + strings.Join(results, ", ") + ")"
}

// showInterface lists the methods in order of name, whether the interface declares or embeds them.
func (p typePrinter) showInterface(typ *types.Interface) string {
	var parts []string
	hasUnexported := false
	for method := range typ.Methods() {
		if method.Exported() {
			parts = append(parts, method.Name()+p.signature(method.Signature()))
		} else {
			hasUnexported = true
		}
	}
	if hasUnexported {
		parts = append(parts, "has unexported methods")
	}
	if !typ.IsMethodSet() { // The interface is a constraint, which also limits the types.
		for embedded := range typ.EmbeddedTypes() {
			parts = append(parts, p.show(embedded))
		}
	}
	return "interface{" + strings.Join(parts, "; ") + "}"
}

// Renaming a parameter or anything unexported breaks no program, so it must not change api.txt. Each such
// name in these declarations starts with "secret".
func TestThePrinterRecordsOnlyWhatAUserCanSee(t *testing.T) {
	for source, want := range map[string][]string{
		`type secretType int
		type secretCloser interface{ Close() (secretErr error) }
		type I interface{ secretMethod() *secretType; Get(secretKey int); secretCloser }`: {
			"p.I type interface{Close() error; Get(int); has unexported methods}",
			"p.I is comparable",
		},
		`func F(secretA func(secretB ...int) (secretC, secretD bool)) map[int][]func(secretE <-chan [2]any)`: {
			"p.F func(func(...int) (bool, bool)) map[int][]func(<-chan [2]any)",
		},
		`type secretBase struct{ Promoted int }
		type S struct{ Hook struct{ Call func(secretA int); secretField int }; *secretBase }
		func (secretS *S) Set(secretA int)
		func (S) secretMethod()`: {
			"p.S type struct",
			"p.S.Hook field struct{Call field func(int)}",
			"p.S.Promoted field int",
			"p.S.Set pointer method func(int)",
		},
		`type secretNode struct{ Next *secretNode }
		func (secretNode) Len() int
		type secretAlias = string
		var V map[secretAlias]secretNode`: {
			"p.V map[string]unexported(struct{Next field *unexported}; Len method func() int)",
		},
		`type secretKind int
		const C secretKind = 3`: {
			"p.C const unexported(int) = 3",
		},
		`type List[secretT any] []secretT
		func First[secretU ~int](secretA List[secretU]) secretU { return secretA[0] }`: {
			"p.First func[interface{~int}](p.List[$0]) $0",
			"p.List type [any] []$0",
		},
	} {
		files := token.NewFileSet()
		file := Must(parser.ParseFile(files, "", "package p\n"+source, 0))(t)
		config := types.Config{IgnoreFuncBodies: true}
		pkg := Must(config.Check("p", files, []*ast.File{file}, nil))(t)
		if got := describe(pkg); !slices.Equal(got, want) {
			t.Errorf("for\n%s\nthe printer gave\n%s", source, strings.Join(got, "\n"))
		}
	}
}
