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

// given is what the manual's code takes for granted.
const given = `
var (
	ctx context.Context; err error; dev *interop.Device; host vk.Host; cmd vk.CommandBufferHandle
	ptx, source, data []byte; w, h, size, offset, pitch int; kernel *interop.Kernel; ring *interop.Ring
	instance vulkan.Instance; createInfo vulkan.DeviceCreateInfo; conn *net.UnixConn; file *os.File; handover *interop.Handover
	memory vk.MemoryHandle; vkBuffer vk.BufferHandle; vkImage vk.ImageHandle; bufferDesc interop.BufferDesc; imageDesc interop.ImageDesc
	feed *video.Feed; feeds []*video.Feed; converter *video.Converter; luma, chroma cu.DevicePtr; picture video.Picture; stamp time.Duration
)
`

func pages(t *testing.T) []string {
	return append(Must(filepath.Glob(root+"/docs/*.md"))(t), root+"/README.md")
}

func TestCodeInTheManualCompiles(t *testing.T) {
	imports, head, blocks := newImporter(t), "package manual\n", 0
	for _, path := range append(publicPackages(t), "context", "errors", "io", "net", "os", "time", "github.com/vulkan-go/vulkan") {
		head += fmt.Sprintf("import %q\n", path)
	}
	for _, page := range pages(t) {
		text := read(t, page)
		for _, at := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatchIndex(text, -1) {
			files := token.NewFileSet()
			code := fmt.Sprintf("%s%sfunc _() {\n//line %s:%d\n%s}", head, given, filepath.Base(page), 1+strings.Count(text[:at[2]], "\n"), text[at[2]:at[3]])
			config := types.Config{Importer: imports, Error: func(err error) {
				if typed := (types.Error{}); !errors.As(err, &typed) || !strings.Contains(typed.Msg, "and not used") {
					t.Error(err)
				}
			}}
			_, _ = config.Check("manual", files, []*ast.File{Must(parser.ParseFile(files, "", code, 0))(t)}, nil) // which has reported its errors
			blocks++
		}
	}
	if blocks == 0 {
		t.Error("no code was found")
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := "(?im)^#+ " + strings.ReplaceAll(link[2], "-", ",?[ -]") + "$"; link[2] != "" && !regexp.MustCompile(heading).MatchString(read(t, target)) {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}
