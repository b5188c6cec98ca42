package shaders_test

import (
	"bytes"
	"fmt"

	"github.com/vkcuda/vkcuda/shaders"
)

func Example() {
	ptx, err := shaders.Files.ReadFile("hello.ptx")
	fmt.Println(bytes.Equal(ptx, shaders.Hello), err)
	// Output: true <nil>
}
