//go:build !race

package apitest

import (
	"bytes"
	"encoding/json"
	"flag"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/gcfarm/gcfarm/"
	golden = "testdata/api.txt"
)

var update = flag.Bool("update", false, "write the current API to "+golden)

func TestExportedAPI(t *testing.T) {
	api := listing{disclaimed: map[string]bool{}}
	for _, pkg := range publicPackages(t, api.disclaimed) {
		api.addPackage(pkg)
	}
	slices.Sort(api.lines)
	for _, leak := range api.leaks {
		t.Error(leak)
	}
	if *update {
		check(t, os.WriteFile(golden, []byte(strings.Join(api.lines, "\n")+"\n"), 0o644))
	}
	data, err := os.ReadFile(golden)
	check(t, err)
	promised := strings.Split(strings.TrimSpace(string(data)), "\n")
	for _, line := range promised {
		if !slices.Contains(api.lines, line) {
			t.Errorf("removed or changed, which breaks programs that use it: %s", line)
		}
	}
	for _, line := range api.lines {
		if !slices.Contains(promised, line) {
			t.Errorf("new; if users need it for good, run this test with -update: %s", line)
		}
	}
}

// publicPackages loads every package that another module can import, and notes
// the names in them that are not promised.
func publicPackages(t *testing.T, notPromised map[string]bool) (packages []*types.Package) {
	var paths []string
	for _, p := range goList(t, "./...") {
		if p.Name == "main" || isInternal(p.ImportPath) || len(p.GoFiles) == 0 {
			continue
		}
		if disclaimed(t, p, notPromised); !notPromised[p.ImportPath] {
			paths = append(paths, p.ImportPath)
		}
	}
	exports := map[string]string{}
	for _, p := range goList(t, append([]string{"-export"}, paths...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		check(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

type listedPackage struct {
	Name, ImportPath, Dir, Export string
	GoFiles, Imports, Deps        []string
}

func goList(t *testing.T, args ...string) (packages []listedPackage) {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-pgo=off", "-buildvcs=false", "-json=Name,ImportPath,Dir,Export,GoFiles,Imports,Deps"}, args...)...)
	cmd.Dir, cmd.Stderr = "../../..", t.Output()
	out, err := cmd.Output()
	check(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listedPackage
		check(t, decoder.Decode(&p))
		// The test cache sees only the files that this process looks at.
		_, err := os.ReadDir(p.Dir)
		check(t, err)
		packages = append(packages, p)
	}
	return packages
}

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
