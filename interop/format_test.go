package interop_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/vkcuda/vkcuda/cu"
	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
	"github.com/vkcuda/vkcuda/interop"
)

//go:generate go test -run ^TestFormatTableIsCurrent$ -update

var update = flag.Bool("update", false, "rewrite the table in docs/formats.md")

func formatRow(f interop.FormatInfo) string {
	name := f.Format.String()
	array := fmt.Sprintf("%v x %d", f.CUDA, f.Channels)
	surface := "yes"
	texture := "floats"
	switch {
	case f.Planes != nil:
		array = fmt.Sprintf("%v x 1 and %[1]v x 2", f.CUDA)
		surface = "each plane"
	case f.CUDA.Compressed():
		array = f.CUDA.String()
		surface = "no"
	case f.CUDA == cu.FormatUnorm1010102:
		array = f.CUDA.String()
	}
	switch {
	case f.Raw:
		texture = "bits, through a `View`"
	case f.Integer:
		texture = "integers"
	case f.SRGB:
		texture = "linear floats"
	}
	if blueFirst(f.Format) {
		texture += ", blue first"
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s |\n", name, array, surface, texture)
}

func TestFormatTableIsCurrent(t *testing.T) {
	const path = "../docs/formats.md"
	const header = "| `VkFormat` | CUDA array | Surface | A texture gives |\n|---|---|---|---|\n"
	page := string(Must(os.ReadFile(path))(t))
	want, _, _ := strings.Cut(page, header)
	want += header
	for _, f := range interop.Formats() {
		want += formatRow(f)
	}
	want += fmt.Sprintf("\nThat is %d formats.\n", len(interop.Formats()))
	if *update {
		OK(t, os.WriteFile(path, []byte(want), 0o644))
	} else if page != want {
		t.Error("the table in docs/formats.md is out of date; run ./run generate")
	}
}
