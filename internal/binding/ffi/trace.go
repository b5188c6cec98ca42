package ffi

import (
	"fmt"
	"os"
	"reflect"
	"strings"
)

// Tracing says whether the bindings call Trace. When it is false, a call costs only one more branch.
var Tracing = os.Getenv("VKCUDA_TRACE") == "1"

// Trace logs a call that has returned, so a pointer shows what the driver wrote there. Its arguments
// come in pairs of a name and a value. The result is nil if there is none.
func Trace(call string, result any, arguments ...any) {
	var line strings.Builder
	line.WriteString("vkcuda: " + call + "(")
	for i := 0; i < len(arguments); i += 2 {
		if i > 0 {
			line.WriteString(", ")
		}
		name := arguments[i].(string)
		line.WriteString(name + "=" + showArgument(name, arguments[i+1]))
	}
	line.WriteString(")")
	if result != nil {
		line.WriteString(" = " + show(reflect.ValueOf(result)))
	}
	_, _ = os.Stderr.WriteString(line.String() + "\n")
}

// showArgument follows an argument that is a pointer. A pointer to bytes is followed only if the parameter is
// some kind of name, since other bytes need not end in a NUL.
func showArgument(name string, argument any) string {
	value := reflect.ValueOf(argument)
	if value.Kind() != reflect.Pointer || value.IsNil() {
		return show(value)
	}
	text, isBytes := argument.(*byte)
	switch {
	case !isBytes:
		return "&" + show(value.Elem())
	case strings.HasSuffix(strings.ToLower(name), "name"):
		return fmt.Sprintf("%q", GoString(text))
	}
	return show(value)
}

// Named returns a result code's name, or else the code.
func Named(code int32, names map[int32]string) any {
	if name, ok := names[code]; ok {
		return name
	}
	return code
}

// show formats a value without its zero fields. It follows no pointer, since one inside a struct may be invalid.
func show(value reflect.Value) string {
	const mostElements = 16
	var parts []string
	switch value.Kind() {
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); !field.IsZero() {
				parts = append(parts, value.Type().Field(i).Name+":"+show(field))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case reflect.Array:
		for i := range min(value.Len(), mostElements) {
			parts = append(parts, show(value.Index(i)))
		}
		if value.Len() > mostElements {
			parts = append(parts, "...")
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Pointer, reflect.UnsafePointer:
		return fmt.Sprintf("%#x", value.Pointer())
	case reflect.Uintptr:
		return fmt.Sprintf("%#x", value.Uint())
	}
	return fmt.Sprint(value)
}
