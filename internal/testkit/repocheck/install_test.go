//go:build repository

package repocheck

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/vkcuda/vkcuda/internal/testkit/gputest"
)

const program = `package main

import (
	"fmt"

	"` + module + `/interop"
	"` + module + `/video"
	"` + module + `/video/demux"
)

func main() {
	_, err := demux.NewReader(nil)
	fmt.Println(interop.RouteQueue, video.HEVC, err != nil)
}
`

// Nothing is fetched: the dependencies come from this machine's module cache.
func TestAnotherModuleCanInstallIt(t *testing.T) {
	const version = "v0.0.1"
	clone, proxy := t.TempDir(), t.TempDir()
	for name := range strings.Lines(command(t, root, nil, "git", "ls-files", "--cached", "--others", "--exclude-standard")) {
		name = strings.TrimSpace(name)
		if data, err := os.ReadFile(filepath.Join(root, name)); err == nil {
			OK(t, os.MkdirAll(filepath.Dir(filepath.Join(clone, name)), 0o777), os.WriteFile(filepath.Join(clone, name), data, 0o666))
		}
	}
	versions := filepath.Join(proxy, module, "@v")
	OK(t, os.MkdirAll(versions, 0o777), os.WriteFile(filepath.Join(versions, version+".mod"), []byte(read(t, root+"/go.mod")), 0o666),
		os.WriteFile(filepath.Join(versions, version+".info"), []byte(`{"Version": "`+version+`"}`), 0o666))
	for _, step := range [][]string{
		{"init"}, {"add", "--force", "."}, {"-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgSign=false", "commit", "-m", "All"},
		{"archive", "--prefix", module + "@" + version + "/", "-o", filepath.Join(versions, version+".zip"), "HEAD"},
	} {
		command(t, clone, nil, append([]string{"git"}, step...)...)
	}
	command(t, root, nil, "go", "mod", "download")
	cache := "file://" + filepath.Join(strings.TrimSpace(command(t, root, nil, "go", "env", "GOMODCACHE")), "cache/download")
	for name, way := range map[string]struct{ env, get []string }{
		"a module zip": {[]string{"GOPROXY=file://" + proxy + "," + cache}, []string{"go", "get", module + "@" + version}},
		"a git URL": {
			[]string{"GONOPROXY=" + module, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + clone + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module},
			[]string{"go", "get", module + "@HEAD"},
		},
		"a clone": {nil, []string{"go", "mod", "edit", "-require", module + "@v0.0.0", "-replace", module + "=" + clone}},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			env := append([]string{"CGO_ENABLED=0", "GOFLAGS=-mod=mod -modcacherw -trimpath", "GOSUMDB=off", "GOWORK=off", "GOMODCACHE=" + t.TempDir(), "GOPROXY=" + cache}, way.env...)
			OK(t, os.WriteFile(filepath.Join(folder, "main.go"), []byte(program), 0o666))
			command(t, folder, env, "go", "mod", "init", "user")
			command(t, folder, env, way.get...)
			if said := command(t, folder, env, "go", "run", "."); said != "queue HEVC true\n" {
				t.Errorf("the program said %q", said)
			}
			command(t, folder, env, "go", "mod", "edit", "-tool", module+"/cmd/vkcuda")
			if said := command(t, folder, env, "go", "tool", "vkcuda", "help"); !strings.Contains(said, "ptx") {
				t.Errorf("the command said %q", said)
			}
		})
	}
}
