//go:build slow

package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// buildPatched starts to build gcfarm with some source files replaced or added.
// The function that it returns waits for the executable.
func buildPatched(t *testing.T, sources map[string][]byte) func() string {
	t.Helper()
	dir := t.TempDir()
	write := func(name string, content []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, content := range sources {
		overlay.Replace[path] = write(filepath.Base(path), content)
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(dir, "gcfarm")
	build := exec.CommandContext(t.Context(), "go", "build", "-pgo=off", "-buildvcs=false", "-ldflags=-s -w", "-overlay", write("overlay.json", text), "-o", binary, "../../../../cmd/gcfarm")
	var out strings.Builder
	build.Stderr = &out
	if err := build.Start(); err != nil {
		t.Fatal(err)
	}
	return func() string {
		if err := build.Wait(); err != nil {
			t.Fatalf("%v: %s", err, &out)
		}
		return binary
	}
}

func TestACollectorMadeSlowerFailsTheGate(t *testing.T) {
	const dir = "../../../../gcengine/internal/collector/semispace/"
	original, err := os.ReadFile(dir + "semispace.go")
	if err != nil {
		t.Fatal(err)
	}
	collect := regexp.MustCompile(`(?m)^func \(.*\) Collect\(.*\{$`)
	if !collect.Match(original) {
		t.Fatal("semispace has no Collect method to slow down")
	}
	base := buildPatched(t, nil)
	slower := buildPatched(t, map[string][]byte{
		dir + "semispace.go": collect.ReplaceAll(original, []byte("${0} dawdle()")),
		dir + "dawdle.go":    []byte("package semispace\nimport \"time\"\nfunc dawdle() { time.Sleep(20 * time.Millisecond) }\n"),
	})

	engineOnly(t)
	sweep, results := filepath.Join(t.TempDir(), "sweep.yaml"), filepath.Join(t.TempDir(), "results.jsonl")
	if err := os.WriteFile(sweep, []byte(`
collectors: [semispace]
workloads: [{name: binary-trees, params: {depth: 12}}]
heaps: [4MiB]
builds: [base, slower]
warmup: 0
`), 0o600); err != nil {
		t.Fatal(err)
	}
	trials := analyse(t, []string{"submit", sweep, "--local", "--build", "base=" + base(), "--build", "slower=" + slower()}, 0)
	if err := os.WriteFile(results, []byte(trials), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Log(analyse(t, []string{"gate", results, "--baseline", "build=base"}, 1, "### GC gate: regression", "build slower"))
	analyse(t, []string{"gate", results, "--baseline", "build=slower"}, 0, "### GC gate: passed", "better")
}
