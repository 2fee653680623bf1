//go:build slow

package examples_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/internal/testing/farmtest"
	"github.com/gcfarm/gcfarm/store/trial"
)

func TestMain(m *testing.M) { os.Exit(farmtest.Main(m)) }

// outsideModule copies the interpreter out of the checkout, as the how-to does. The
// result builds it, after any edits, and returns the value of --build.
func outsideModule(t *testing.T) (dir string, build func() string) {
	t.Helper()
	dir, checkout := t.TempDir(), farmtest.Must(filepath.Abs(".."))(t)
	farmtest.Check(t, os.CopyFS(dir, os.DirFS("interpreter")))
	// With the checkout's sums, the modules that are needed come from the cache.
	farmtest.Check(t, os.WriteFile(filepath.Join(dir, "go.sum"), farmtest.Must(os.ReadFile("../go.sum"))(t), 0o644))
	goCommand := func(args ...string) {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir = dir
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", args[0], err, output)
		}
	}
	goCommand("mod", "init", "example.com/mine")
	goCommand("mod", "edit", "-replace", "github.com/gcfarm/gcfarm="+checkout)
	return dir, func() string {
		goCommand("build", "-mod=mod", "-o", "mine", ".")
		return "mine=" + filepath.Join(dir, "mine")
	}
}

func TestTheInterpreterIsSweptFromAModuleOfItsOwn(t *testing.T) {
	dir, build := outsideModule(t)
	mine := build()
	if plan := farmtest.Command(t, 0, "submit", "--dry-run", "--build", mine, filepath.Join(dir, "sweep.yaml")); !strings.Contains(plan, ") heap=3x cpus=1 build=mine") {
		t.Errorf("the plan is\n%s", plan)
	}
	if list := farmtest.Command(t, 0, "list", "--build", mine, "lisp"); !strings.Contains(list, "sessions=2000") || !strings.Contains(list, "threads=1") {
		t.Errorf("the list is\n%s", list)
	}

	var collectors []string
	for _, c := range gcengine.Collectors() {
		collectors = append(collectors, c.Name)
	}
	file := filepath.Join(dir, "all.yaml")
	farmtest.Check(t, os.WriteFile(file, []byte(`
collectors: [`+strings.Join(collectors, ", ")+`]
workloads: [{name: lisp, params: {requests: 600, sessions: 400, threads: 2}}]
heaps: [4x, 64MiB]
exclude: [{collector: nogc, heap: 4x}]
repeats: 1`), 0o644))
	trials := 0
	for line := range strings.Lines(farmtest.Command(t, 0, "submit", "--local", "--build", mine, file)) {
		var r trial.Record
		farmtest.Check(t, json.Unmarshal([]byte(line), &r))
		// Each of two threads closes 200 sessions, of 50 multiples of their number.
		if trials++; r.Status != trial.OK || r.Build != "mine" || r.Checksum != "51255000" || r.Latency == nil || r.Latency.Count != 1200 {
			t.Errorf("%s in %s is %s with the checksum %s and the latency %v: %s", r.Collector, r.Heap, r.Status, r.Checksum, r.Latency, r.Error)
		}
		if r.Heap == "4x" && (r.MinHeapBytes < 1<<20 || r.HeapBytes != 4*r.MinHeapBytes) {
			t.Errorf("%s has %d bytes for 4 times %d", r.Collector, r.HeapBytes, r.MinHeapBytes)
		}
	}
	if trials != 2*len(collectors)-1 {
		t.Errorf("%d collectors had %d trials", len(collectors), trials)
	}

	run := []string{"run", "--collector", "sgen", "--workload", "lisp", "--param", "requests=50", "--param", "sessions=5", "--build", mine}
	edit := func(name, old, replacement string) {
		path := filepath.Join(dir, name)
		farmtest.Check(t, os.WriteFile(path, []byte(strings.Replace(string(farmtest.Must(os.ReadFile(path))(t)), old, replacement, 1)), 0o644))
		build()
	}
	farmtest.Command(t, 0, run...)
	edit("service.lisp", "(* n request)", "(+ n request)")
	if message := farmtest.Command(t, 1, run...); !strings.Contains(message, "is known to be") {
		t.Errorf("a wrong program gave: %s", message)
	}
	edit("main.go", `Default: "50"`, `Default: "many"`)
	if message := farmtest.Command(t, 2, run...); !strings.Contains(message, `workload lisp: the Default of size: "many" is not a whole number`) {
		t.Errorf("a wrong definition gave: %s", message)
	}
}
