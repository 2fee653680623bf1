package workload_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
)

func prepare(t testing.TB, name, params string) *workload.Instance {
	t.Helper()
	w, err := workload.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	in, err := w.Prepare(heaptest.Options(params))
	if err != nil {
		t.Fatal(err)
	}
	return in
}

// run does one thorough round, and checks it against the known checksum.
func run(t *testing.T, h *gcengine.Heap, in *workload.Instance) workload.Result {
	t.Helper()
	result, err := in.Run(h, true)
	if want, known := in.Checksum(); err != nil || !known || result.Checksum != want {
		t.Fatalf("got %d and %v, want %d", result.Checksum, err, want)
	}
	return result
}

// TestPortableChecksums holds the values that HotSpot, Mono and Go agree on.
func TestPortableChecksums(t *testing.T) {
	slow.Test(t)
	for _, c := range []struct {
		name, params      string
		small, atDefaults uint64
	}{
		{"binary-trees", "depth=12", 674478, 68332206},
		{"gcbench", "depth=12", 954160, 15714932},
		{"ring", "window=2000 messages=100000", 25484640, 254987712},
		{"splay", "size=500 steps=5000", 14748108565146460737, 13840195273770712346},
	} {
		if got, _ := prepare(t, c.name, "").Checksum(); got != c.atDefaults {
			t.Errorf("%s expects %d at its defaults, want %d", c.name, got, c.atDefaults)
		}
		if mem.Race {
			continue // these heaps are too large for the race detector
		}
		for _, collector := range gcengine.Collectors() {
			t.Run(c.name+"/"+collector.Name, func(t *testing.T) {
				size := int64(24 << 20)
				if collector.Name == "nogc" {
					size = 128 << 20
				}
				h := heaptest.Open(t, gcengine.Config{Collector: collector.Name, HeapSize: size, Verify: true})
				if got := run(t, h, prepare(t, c.name, c.params)).Checksum; got != c.small {
					t.Errorf("got %d, want %d", got, c.small)
				}
			})
		}
	}
}

func TestDefaultsAreCorrectAndSpareGosHeap(t *testing.T) {
	if mem.Race || !slow.Asked {
		t.Skip("the default heaps are too large for the quick tests and the race detector")
	}
	for _, w := range workload.All() {
		t.Run(w.Name, func(t *testing.T) {
			collector := "semispace"
			if !w.Portable {
				collector = "marksweep"
			}
			if w.Name == "bridge" {
				collector = "sgen"
			}
			h, in := heaptest.Open(t, gcengine.Config{Collector: collector, HeapSize: w.DefaultHeap}), prepare(t, w.Name, "")
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			result := run(t, h, in)
			runtime.ReadMemStats(&after)
			if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 1<<20 {
				t.Errorf("a round allocated %d bytes on Go's heap", bytes)
			}
			if collections := h.Stats().Collections; collections == 0 || result.Operations == 0 {
				t.Errorf("%d operations led to %d collections", result.Operations, collections)
			}
		})
	}
}

func TestParameters(t *testing.T) {
	for _, w := range workload.All() {
		for _, o := range w.Params {
			if got, err := o.Normalize(o.Default); got != o.Default || o.Help == "" {
				t.Errorf("%s: %s has no help, or a default that normalizes to %q, %v", w.Name, o.Name, got, err)
			}
		}
		for params, want := range map[string]string{"threads=0": "below the minimum", "colour=red": `unknown name "colour"`} {
			if _, err := w.Prepare(heaptest.Options(params)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s with %s: got %v, want %q", w.Name, params, err, want)
			}
		}
	}
	if _, err := workload.Find("spaly"); err == nil || !strings.Contains(err.Error(), "splay") {
		t.Errorf("got %v, want the valid names", err)
	}
}

func TestExtremeParameters(t *testing.T) {
	if mem.Race {
		t.Skip("these have nothing to race")
	}
	for _, c := range [][2]string{
		{"churn", "items=1 live=1KiB"},
		{"churn", "items=500 live=64KiB min-size=1001 max-size=9 survival=100% large-share=99% large-size=9001 mutation=1000"},
		{"server", "requests=3 objects=10 garbage=0 threads=cpus"},
		{"cache", "entries=1 size=9 requests=1"},
		{"deep-stack", "depth=1 calls=1 sleepers=0"},
		{"deep-stack", "depth=20000 calls=1 sleepers=1"},
		{"pinned-io", "transfers=9000 in-flight=1 size=9 garbage=0"},
		{"graph", "nodes=1 steps=10 payload=9 rewire=100%"},
		{"fragment", "phases=13 phase-size=1KiB keep=1"},
		{"ring", "window=7 messages=1 size=1"},
	} {
		t.Run(c[0]+" "+c[1], func(t *testing.T) { run(t, heaptest.New(t, "marksweep"), prepare(t, c[0], c[1])) })
	}
}

func TestEveryWorkloadUnwindsWhenMemoryRunsOut(t *testing.T) {
	for _, w := range workload.All() {
		h := heaptest.Open(t, gcengine.Config{Collector: "nogc", HeapSize: 1 << 20})
		if _, err := prepare(t, w.Name, "threads=2").Run(h, false); !errors.Is(err, gcengine.ErrOutOfMemory) && !errors.Is(err, gcengine.ErrUnsupported) {
			t.Errorf("%s: got %v", w.Name, err)
		}
	}
}

func TestServerKeepsItsSchedule(t *testing.T) {
	h := heaptest.New(t, "semispace", "stress=64KiB")
	result := run(t, h, prepare(t, "server", "threads=2 rate=10000 requests=200 objects=1000"))
	for thread, requests := range result.Requests {
		if len(requests) != 200 {
			t.Fatalf("thread %d timed %d requests", thread, len(requests))
		}
		for i, r := range requests {
			// However long the pauses were, arrivals stay evenly spaced.
			want := result.Requests[0][0].Start + time.Duration(100*i+50*thread)*time.Microsecond
			if (r.Start-want).Abs() > time.Nanosecond || r.Latency <= 0 {
				t.Fatalf("request %d of thread %d is %+v, want it to start at %v", i, thread, r, want)
			}
		}
	}
}

func TestCacheOutgrowsItsHeapUnderEveryPolicy(t *testing.T) {
	if mem.Race {
		t.Skip("one mutator fills many heaps, which is slow under the race detector")
	}
	for _, collector := range gcengine.Collectors()[1:] {
		for _, policy := range []string{"lru-max-heap", "lru-current-heap", "always-clear"} {
			t.Run(collector.Name+"/"+policy, func(t *testing.T) {
				h := heaptest.Open(t, gcengine.Config{Collector: collector.Name, Options: heaptest.Options("soft-policy=" + policy)})
				run(t, h, prepare(t, "cache", "entries=20000 requests=12000"))
				for _, name := range []string{"soft.cleared", "ephemeron.cleared", "final.enqueued", "phantom.enqueued"} {
					if heaptest.Counter(t, h, "refs."+name) == 0 {
						t.Errorf("refs.%s is 0", name)
					}
				}
			})
		}
	}
}
