// Package conformance runs a small case of every workload on a collector, and
// compares each checksum with the known one.
package conformance

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
)

// Config says what to test. Only Collector is required.
type Config struct {
	Collector string
	// Options are written "a=1 b=2".
	Options string
	// Workloads, if set, names the only workloads to run.
	Workloads []string
	// Threads is the number of mutators, 1 by default.
	Threads int
	Verify  bool
	// Stress, if set, is about how many collections to force in each run.
	Stress int64
	// Inspect is called after each run.
	Inspect func(t *testing.T, workload string, h *gcengine.Heap)
}

// smallCase is a workload's parameters, and what one thread needs for them.
type smallCase struct {
	params string
	// live is the peak live size and allocated the total, in KiB, roughly.
	live, allocated int64
	// supported reports whether a collector has what the workload needs.
	supported func(*vm.Heap) bool
}

func smallCases() map[string]smallCase {
	pins := func(h *vm.Heap) bool { return h.Plan.Pins }
	bridge := func(h *vm.Heap) bool { _, ok := h.Collector.(vm.Foreign); return ok }
	return map[string]smallCase{
		"binary-trees": {"depth=10", 100, 3200, nil},
		"gcbench":      {"depth=8", 4000, 5000, nil},
		"ring":         {"window=200 messages=8000", 210, 8100, nil},
		"splay":        {"size=100 steps=2000 depth=3", 150, 2900, nil},
		"churn":        {"items=20000 live=256KiB large-size=20KiB survival=20% mutation=0.5", 400, 4000, nil},
		"server":       {"rate=200000 requests=2000 objects=5000 garbage=2KiB", 170, 4800, nil},
		"cache":        {"entries=3000 size=4KiB requests=3000", 300, 8000, nil},
		"deep-stack":   {"depth=1500 calls=6000 sleepers=1", 300, 3600, nil},
		"pinned-io":    {"transfers=3000 in-flight=16 size=512B garbage=1KiB", 40, 4700, pins},
		"graph":        {"nodes=3000 steps=20000 payload=120B rewire=100%", 550, 3100, nil},
		"fragment":     {"phases=14 phase-size=256KiB", 500, 3800, nil},
		"intern":       {"names=2000 held=300 size=128B requests=6000 garbage=256B collect-every=2500", 350, 3000, nil},
		"leak":         {"requests=8000 sessions=64 size=256 leak-every=10", 270, 3500, nil},
		"bridge":       {"graphs=400 window=10 size=20 payload=256", 300, 3100, bridge},
	}
}

// Matrix runs every workload with 1 to 4 threads, with and without Verify and
// stress, and otherwise as c says. Without the tag "slow" it runs each once, and
// under the race detector only those whose threads share something.
func Matrix(t *testing.T, c Config) {
	t.Helper()
	variants := []Config{{Threads: 1, Verify: true, Stress: 24}, {Threads: 2, Verify: true}, {Threads: 3, Verify: true, Stress: 12}, {Threads: 4, Stress: 40}}
	if !slow.Asked {
		variants = variants[2:3]
	}
	if mem.Race {
		variants = []Config{{Threads: 2, Stress: 4}}
		if c.Workloads == nil {
			c.Workloads = []string{"server", "cache", "pinned-io", "bridge"}
		}
	}
	for _, v := range variants {
		c.Threads, c.Verify, c.Stress = v.Threads, v.Verify, v.Stress
		t.Run(fmt.Sprintf("threads=%d,verify=%t,stress=%d", c.Threads, c.Verify, c.Stress), func(t *testing.T) { Run(t, c) })
	}
}

// Run runs each workload once, as a subtest.
func Run(t *testing.T, c Config) {
	t.Helper()
	for _, w := range workload.All() {
		if c.Workloads == nil || slices.Contains(c.Workloads, w.Name) {
			t.Run(w.Name, func(t *testing.T) { runCase(t, c, w) })
		}
	}
}

func runCase(t *testing.T, c Config, w workload.Workload) {
	small, ok := smallCases()[w.Name]
	if !ok {
		t.Fatal("the workload has no small case")
	}
	threads := int64(cmp.Or(c.Threads, 1))
	in, err := w.Prepare(heaptest.Options(small.params, fmt.Sprint("threads=", threads)))
	if err != nil {
		t.Fatal(err)
	}
	h := open(t, c, threads*small.live<<10, threads*small.allocated<<10)
	result, err := in.Run(h, true)
	if small.supported != nil && !small.supported(heaptest.Core(h)) {
		if !errors.Is(err, gcengine.ErrUnsupported) {
			t.Fatalf("got %v, want ErrUnsupported", err)
		}
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if want := expected(t, w, in, small, threads); result.Checksum != want {
		t.Errorf("the checksum is %d, want %d", result.Checksum, want)
	}
	if c.Inspect != nil {
		c.Inspect(t, w.Name, h)
	}
}

func open(t *testing.T, c Config, live, allocated int64) *gcengine.Heap {
	const mib = 1 << 20
	size, stress := max(heaptest.HeapSize, 2*live+4*mib), "stress=off"
	if c.Collector == "nogc" {
		size = 3*allocated/2 + mib
	}
	if c.Stress > 0 {
		stress = fmt.Sprint("stress=", allocated/c.Stress)
	}
	return heaptest.Open(t, gcengine.Config{
		Collector: c.Collector, HeapSize: (size + mib - 1) / mib * mib, Verify: c.Verify, Options: heaptest.Options(stress, c.Options),
	})
}

// expected returns the known checksum or, where there is no formula, the one that
// a single thread gives in a heap where nothing ever moves or dies.
func expected(t *testing.T, w workload.Workload, in *workload.Instance, small smallCase, threads int64) uint64 {
	if sum, known := in.Checksum(); known {
		return sum
	}
	single, err := w.Prepare(heaptest.Options(small.params))
	if err != nil {
		t.Fatal(err)
	}
	result, err := single.Run(open(t, Config{Collector: "nogc"}, 0, small.allocated<<10), true)
	if err != nil {
		t.Fatal(err)
	}
	return result.Checksum * uint64(threads)
}
