package main

import (
	"debug/dwarf"
	"fmt"
	"strings"
)

// typeSet translates C types, and collects the Go declarations and layout checks they need.
type typeSet struct {
	declarations map[string]string
	checks       []string
}

// A place is where a type without a name of its own stands: the Go name to give it and a
// C expression for it.
type place struct{ goName, cType string }

func exported(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

// underlying strips qualifiers and typedefs.
func underlying(typ dwarf.Type) dwarf.Type {
	switch t := typ.(type) {
	case *dwarf.QualType:
		return underlying(t.Type)
	case *dwarf.TypedefType:
		return underlying(t.Type)
	}
	return typ
}

// isHandle reports whether a pointer's target is a function or a struct that is never defined.
func isHandle(pointer *dwarf.PtrType) bool {
	switch t := underlying(pointer.Type).(type) {
	case *dwarf.StructType:
		return t.Incomplete
	case *dwarf.FuncType:
		return true
	}
	return false
}

func (s *typeSet) goType(typ dwarf.Type, at place) string {
	switch t := typ.(type) {
	case *dwarf.QualType:
		return s.goType(t.Type, at)
	case *dwarf.TypedefType:
		if record, ok := underlying(t).(*dwarf.StructType); ok {
			return s.record(record, place{exported(t.Name), t.Name})
		}
		return s.goType(t.Type, at)
	case *dwarf.StructType:
		if t.StructName != "" {
			at = place{exported(t.StructName), "struct " + t.StructName}
		}
		return s.record(t, at)
	case *dwarf.PtrType:
		if _, ok := underlying(t.Type).(*dwarf.VoidType); ok {
			return "unsafe.Pointer"
		}
		if isHandle(t) {
			return "uintptr"
		}
		return "*" + s.goType(t.Type, at)
	case *dwarf.ArrayType:
		return fmt.Sprintf("[%d]%s", t.Count, s.goType(t.Type, at))
	case *dwarf.CharType, *dwarf.UcharType:
		return "byte"
	case *dwarf.IntType:
		return fmt.Sprint("int", 8*t.Size())
	case *dwarf.UintType, *dwarf.EnumType:
		return fmt.Sprint("uint", 8*t.Size())
	case *dwarf.FloatType:
		return fmt.Sprint("float", 8*t.Size())
	}
	panic(fmt.Sprintf("no Go type for %v", typ))
}

// record declares a struct, or a union as storage with a method for each member.
func (s *typeSet) record(t *dwarf.StructType, at place) string {
	name := at.goName
	if _, done := s.declarations[name]; done {
		return name
	}
	s.declarations[name] = ""
	s.check("sizeof("+at.cType+")", "unsafe.Sizeof("+name+"{})")
	s.check("_Alignof("+at.cType+")", "unsafe.Alignof("+name+"{})")
	var fields, methods string
	for _, field := range t.Field {
		if field.Name == "" || field.BitSize != 0 {
			fields += s.unaddressable(field)
			continue
		}
		fieldName := exported(field.Name)
		member := fmt.Sprintf("((%s *)0)->%s", at.cType, field.Name)
		fieldType := s.goType(field.Type, place{name + "_" + field.Name, "typeof(" + member + ")"})
		s.check("sizeof("+member+")", "unsafe.Sizeof(*new("+fieldType+"))")
		if t.Kind == "union" {
			const accessor = "func (u *%s) %s() *%[3]s { return (*%[3]s)(unsafe.Pointer(u)) }\n"
			methods += fmt.Sprintf(accessor, name, fieldName, fieldType)
			continue
		}
		fields += fieldName + " " + fieldType + "\n"
		offsetInC := fmt.Sprintf("offsetof(%s, %s)", at.cType, field.Name)
		s.check(offsetInC, fmt.Sprintf("unsafe.Offsetof(%s{}.%s)", name, fieldName))
	}
	if t.Kind == "union" {
		align := alignment(t)
		fields = fmt.Sprintf("storage [%d]uint%d\n", t.Size()/align, 8*align)
	}
	s.declarations[name] = fmt.Sprintf("type %s struct {\n_ structs.HostLayout\n%s}\n%s\n", name, fields, methods)
	return name
}

// unaddressable declares a member that C cannot take the offset of: an anonymous one as padding, and
// bit-fields as one integer for each unit. The offsets of the members after it still check its size.
func (s *typeSet) unaddressable(field *dwarf.StructField) string {
	size := field.Type.Size()
	align := alignment(field.Type)
	switch {
	case field.Name == "":
		return fmt.Sprintf("_ [%d]uint%d\n", size/align, 8*align)
	case field.DataBitOffset%(8*size) == 0:
		return fmt.Sprintf("BitsFrom_%s uint%d\n", field.Name, 8*size)
	}
	return ""
}

func alignment(typ dwarf.Type) int64 {
	switch t := underlying(typ).(type) {
	case *dwarf.ArrayType:
		return alignment(t.Type)
	case *dwarf.StructType:
		align := int64(1)
		for _, field := range t.Field {
			align = max(align, alignment(field.Type))
		}
		return align
	}
	return typ.Size()
}

// check adds to the layout test that a C expression and a Go expression have the same value.
func (s *typeSet) check(cExpr, goExpr string) {
	s.checks = append(s.checks, fmt.Sprintf("{C: %q, Go: %s},\n", cExpr, goExpr))
}
