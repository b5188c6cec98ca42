// Command fields writes the field-coded test clip to standard output.
package main

import (
	"bytes"
	"log"
	"os"
	"slices"

	"github.com/vkcuda/vkcuda/internal/testkit/testvideo"
)

func main() {
	if _, err := os.Stdout.Write(bytes.Join(slices.Concat(testvideo.Fields()...), nil)); err != nil {
		log.Fatal(err)
	}
}
