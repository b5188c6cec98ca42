//go:build repository

package repocheck

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

// given declares the variables that the manual's code uses without declaring them.
const given = `
var (
	ctx context.Context; err error; dev *interop.Device; host vk.Host; cmd vk.CommandBufferHandle
	ptx, source, data []byte; w, h, size, offset, pitch int; kernel *interop.Kernel; ring *interop.Ring
	instance vulkan.Instance; createInfo vulkan.DeviceCreateInfo
	conn *net.UnixConn; file *os.File; handover *interop.Handover
	memory vk.MemoryHandle; vkBuffer vk.BufferHandle; vkImage vk.ImageHandle
	bufferDesc interop.BufferDesc; imageDesc interop.ImageDesc
	feed *video.Feed; feeds []*video.Feed; converter *video.Converter
	luma, chroma cu.DevicePtr; picture video.Picture; stamp time.Duration
	packets video.TrackSource; scanner *video.Scanner
	batcher *batch.Batcher; stream *batch.Stream; model *torch.Model; painter *overlay.Painter
)
`

func pages(t *testing.T) []string {
	return append(Must(filepath.Glob(root+"/docs/*.md"))(t), root+"/README.md")
}

func TestCodeInTheManualCompiles(t *testing.T) {
	head := "package manual\n"
	others := []string{"context", "errors", "image", "io", "net", "os", "time", "github.com/vulkan-go/vulkan"}
	for _, path := range append(publicPackages(t), others...) {
		head += fmt.Sprintf("import %q\n", path)
	}
	config := types.Config{Importer: newImporter(t), Error: func(err error) {
		var typeErr types.Error
		if !errors.As(err, &typeErr) || !strings.Contains(typeErr.Msg, "and not used") {
			t.Error(err)
		}
	}}
	blocks := 0
	for _, page := range pages(t) {
		text := read(t, page)
		for _, at := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatchIndex(text, -1) {
			start, end := at[2], at[3]
			if strings.HasPrefix(text[start:], "package ") {
				continue // The one whole file is run by TestAnotherModuleCanTestWithoutAGPU.
			}
			position := fmt.Sprintf("%s:%d", filepath.Base(page), 1+strings.Count(text[:start], "\n"))
			code := fmt.Sprintf("%s%sfunc _() {\n//line %s\n%s}", head, given, position, text[start:end])
			files := token.NewFileSet()
			parsed := Must(parser.ParseFile(files, "", code, 0))(t)
			_, _ = config.Check("manual", files, []*ast.File{parsed}, nil) // config.Error has reported the errors.
			blocks++
		}
	}
	if blocks == 0 {
		t.Error("no code was found")
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	links := regexp.MustCompile(`\]\(([^):# ]*)(?:#([^)]+))?\)`)
	for _, page := range pages(t) {
		for _, link := range links.FindAllStringSubmatch(read(t, page), -1) {
			file, anchor := link[1], link[2]
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			}
			heading := "(?im)^#+ " + strings.ReplaceAll(anchor, "-", ",?[ -]") + "$"
			if anchor != "" && !regexp.MustCompile(heading).MatchString(read(t, target)) {
				t.Errorf("%s: %s has no heading %s", page, target, anchor)
			}
		}
	}
}
