//go:build repository

package repocheck

import (
	"slices"
	"strings"
	"testing"
)

// linked lists a field of `go list` for one of the module's packages and for all that the package imports.
func linked(t *testing.T, pkg, template string) []string {
	t.Helper()
	return strings.Fields(command(t, root, nil, "go", "list", "-deps", "-f", template, module+"/"+pkg))
}

// One careless import can add megabytes to every program that uses a package.
func TestPackagesDoNotLinkWhatTheyDoNotNeed(t *testing.T) {
	for pkg, unwanted := range map[string]string{
		"video/demux":  "net/http",
		"video":        module + "/shaders",
		"tensor":       module + "/video",
		"tensor/batch": "golang.org/x/image/font",
	} {
		packages := linked(t, pkg, "{{.ImportPath}}")
		if !slices.Contains(packages, module+"/cu") {
			t.Errorf("the list of what %s links lacks cu, so it is incomplete: %q", pkg, packages)
		}
		if slices.Contains(packages, unwanted) {
			t.Errorf("%s links %s", pkg, unwanted)
		}
	}
}

func TestInteropLinksOnlyPuregoAndSys(t *testing.T) {
	modules := linked(t, "interop", "{{with .Module}}{{.Path}}{{end}}")
	slices.Sort(modules)
	modules = slices.Compact(modules)
	want := []string{"github.com/ebitengine/purego", module, "golang.org/x/sys"}
	if !slices.Equal(modules, want) {
		t.Errorf("interop links the modules %q, want %q", modules, want)
	}
}

func TestOnlyPackageRTSPLinksAnRTSPClient(t *testing.T) {
	const client = "github.com/bluenviron/gortsplib/v5"
	for _, pkg := range []string{"video/rtsp", "video", "video/demux", "present", "interop/interoptest"} {
		links := slices.Contains(linked(t, pkg, "{{with .Module}}{{.Path}}{{end}}"), client)
		if links != (pkg == "video/rtsp") {
			t.Errorf("whether %s links %s is %v", pkg, client, links)
		}
	}
}
