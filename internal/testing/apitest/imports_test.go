//go:build !race

package apitest

import (
	"slices"
	"strings"
	"testing"
)

// layers lists the parts from the top down. A package belongs to the longest entry
// that is a prefix of its path, and may import only its own part and those below.
var layers = []string{"cmd/gcfarm", "dashboard", "coordinator", "worker", "store", "internal", "store/trial", "gcengine"}

// unlinked says what must not be linked with a package, however indirectly.
var unlinked = map[string][]string{
	"coordinator":   {"worker"},
	"dashboard":     {"worker"},
	"worker":        {"store/tables", "go.etcd.io/bbolt", "github.com/gin-gonic"},
	"worker/build":  {"github.com/nats-io", "worker/internal/runner", "worker/internal/runtimes", "internal/wire", "internal/gclog", "internal/sweep"},
	"internal/wire": {"internal/gclog"},
	"gcengine":      {"github.com/nats-io", "go.etcd.io/bbolt", "github.com/gin-gonic"},
}

func within(path, folder string) bool {
	return strings.HasPrefix(strings.TrimPrefix(path, module)+"/", folder+"/")
}

// layerOf returns -1 for a package of no part.
func layerOf(path string) int {
	found := -1
	for i, layer := range layers {
		if within(path, layer) && (found < 0 || len(layer) > len(layers[found])) {
			found = i
		}
	}
	return found
}

// forTests reports whether a package serves only tests and benchmarks.
func forTests(path string) bool {
	return strings.Contains(path, "/internal/testing/") || within(path, "bench") || within(path, "examples") || within(path, "k8s")
}

func TestImportsPointDown(t *testing.T) {
	for _, p := range goList(t, "./...") {
		if forTests(p.ImportPath) {
			continue
		}
		own := layerOf(p.ImportPath)
		if own < 0 {
			t.Errorf("%s belongs to no part", p.ImportPath)
		}
		for _, imported := range p.Imports {
			if strings.HasPrefix(imported, module) && (layerOf(imported) < own || forTests(imported)) {
				t.Errorf("%s imports %s, which is above it", p.ImportPath, imported)
			}
		}
		for folder, banned := range unlinked {
			for _, dep := range p.Deps {
				if within(p.ImportPath, folder) && slices.ContainsFunc(banned, func(b string) bool { return within(dep, b) }) {
					t.Errorf("%s links %s", p.ImportPath, dep)
				}
			}
		}
	}
}

// The packages that users can import and gcfarm does not promise stay with their owners.
func TestSharedPackagesHaveFewImporters(t *testing.T) {
	importers := map[string][]string{"store/tables": {"store", "coordinator"}, "worker/agent": {"worker"}}
	for _, p := range goList(t, "./...") {
		for shared, allowed := range importers {
			if slices.Contains(p.Imports, module+shared) && !forTests(p.ImportPath) &&
				!slices.ContainsFunc(allowed, func(folder string) bool { return within(p.ImportPath, folder) }) {
				t.Errorf("%s imports %s, which is only for %v", p.ImportPath, shared, allowed)
			}
		}
	}
}
