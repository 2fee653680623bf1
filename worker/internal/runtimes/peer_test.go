package runtimes

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/store/trial"
)

var smallCases = []struct {
	workload string
	params   []string
	checksum uint64
	requests int64
}{
	{"binary-trees", []string{"depth=12"}, 674478, 0},
	{"gcbench", []string{"depth=12"}, 954160, 0},
	{"ring", []string{"window=2000", "messages=100000"}, 25484640, 100000},
	{"splay", []string{"size=500", "steps=5000"}, 14748108565146460737, 5000},
}

func TestPortableWorkloads(t *testing.T) {
	t.Parallel()
	for _, kind := range catalog.RuntimeKinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			onEach(t, kind, func(t *testing.T, host *Host) {
				collectors := host.Runtimes[0].Collectors
				// Every workload and every collector, but not every pair.
				for i := range max(len(smallCases), len(collectors)) {
					c := smallCases[i%len(smallCases)]
					spec := specOf(collectors[i%len(collectors)], c.workload, 64*mib, append(c.params, "threads=cpus")...)
					spec.Warmup, spec.Verify = 1, true
					r := host.Run(t.Context(), spec, nil)
					expect(t, r, trial.OK, "")
					if want := strconv.FormatUint(2*c.checksum, 10); r.Checksum != want {
						t.Errorf("%s on %s: checksum %s, want %s", c.workload, r.Collector, r.Checksum, want)
					}
					checkFigures(t, r, 2*c.requests)
				}
			})
		})
	}
}

func checkFigures(t *testing.T, r trial.Record, requests int64) {
	t.Helper()
	if r.Runtime.Version == "" || *r.WallNS <= 0 || *r.Operations <= 0 || *r.AllocatedBytes < 20*mib || *r.MaxRSSBytes < mib {
		t.Errorf("%s on %s: figures are missing from %+v", r.Workload, r.Collector, r)
	}
	if runtime.GOOS == "linux" && *r.CPUNS <= 0 {
		t.Errorf("%s: no CPU time", r.Collector)
	}
	if requests == 0 && r.Latency != nil || requests > 0 && (r.Latency.Count != requests || *r.Latency.MaxNS > *r.WallNS ||
		*r.MeteredLatency.TotalNS < *r.Latency.TotalNS) {
		t.Errorf("%s on %s: latency %+v of %d requests", r.Workload, r.Collector, r.Latency, requests)
	}
	// Mono's log has no times, and only HotSpot's tells of stalls.
	timed, paced := r.Runtime.Name != "mono", warned(r, "pacing-by-cycle")
	if (r.MMU != nil) != (timed && !paced) || (!timed && r.Timeline != nil) || (r.Stalls != nil) != (r.Runtime.Name == "jvm") {
		t.Errorf("%s: MMU %v, timeline %v, stalls %v", r.Collector, r.MMU, r.Timeline, r.Stalls)
	}
}

// A peer collects before every round, and its warm-up allocates as much as the
// round. None of that may be counted.
func TestOnlyTheLastRoundIsCounted(t *testing.T) {
	t.Parallel()
	for _, kind := range catalog.RuntimeKinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			onEach(t, kind, func(t *testing.T, host *Host) {
				spec := specOf(kind.CompactCollector(), "binary-trees", 64*mib, "depth=4")
				spec.Warmup = 3
				r := host.Run(t.Context(), spec, nil)
				expect(t, r, trial.OK, "")
				if *r.Collections != 0 || r.Pauses.Count != 0 {
					t.Errorf("a round that allocates next to nothing has %d collections and %d pauses", *r.Collections, r.Pauses.Count)
				}
				r = host.Run(t.Context(), specOf(spec.Collector, "binary-trees", 32*mib, "depth=13"), nil)
				expect(t, r, trial.OK, "")
				if *r.Collections == 0 || r.Pauses.Count == 0 || *r.Pauses.TotalNS > *r.WallNS {
					t.Errorf("%d collections, pauses %+v in %d ns", *r.Collections, r.Pauses, *r.WallNS)
				}
			})
		})
	}
}

func TestMonoAtItsLimit(t *testing.T) {
	t.Parallel()
	onEach(t, catalog.Mono, func(t *testing.T, host *Host) {
		for _, major := range []string{"marksweep", "marksweep-conc", "marksweep-conc-par"} {
			spec := specOf("mono/sgen", "splay", 20*mib+123)
			spec.Options = map[string]string{"major": major}
			r := host.Run(t.Context(), spec, nil)
			expect(t, r, trial.OutOfMemory, "")
			if !slices.ContainsFunc(r.Runtime.Flags, func(flag string) bool { return strings.Contains(flag, "max-heap-size=20m") }) {
				t.Errorf("the limit is not a whole number of pages in %v", r.Runtime.Flags)
			}
		}
		expect(t, host.Run(t.Context(), specOf("mono/sgen", "ring", 32*mib, "size=1048576"), nil), trial.OutOfMemory, "")
		expect(t, host.Run(t.Context(), specOf("mono/sgen", "gcbench", 8*mib, "depth=4"), nil), trial.OutOfMemory, "four times")

		spec := specOf("mono/sgen", "gcbench", 64*mib, "depth=4")
		spec.Options = map[string]string{"nursery-size": "3MiB"}
		expect(t, host.Run(t.Context(), spec, nil), trial.Unsupported, "power of two")
	})
}

func TestGoAboveItsSoftLimit(t *testing.T) {
	t.Parallel()
	onEach(t, catalog.Go, func(t *testing.T, host *Host) {
		expect(t, host.Run(t.Context(), specOf("go/gc", "splay", 16*mib), nil), trial.OutOfMemory, "over its limit of 16MiB")
		r := host.Run(t.Context(), specOf("go/gc", "gcbench", 64*mib, "depth=4"), nil)
		if expect(t, r, trial.OK, ""); !warned(r, "soft-heap-limit") {
			t.Errorf("the record does not say that the limit is soft: %v", r.Warnings)
		}
	})
}

// Every option must be one that its runtime knows. Old and new JDKs each lack a few.
func TestOptionsReachTheRuntime(t *testing.T) {
	t.Parallel()
	values := map[string]string{
		"NewSize": "16MiB", "MaxNewSize": "16MiB", "SoftMaxHeapSize": "48MiB", "G1HeapRegionSize": "2MiB", "nursery-size": "8MiB",
		"soft-heap-limit": "32MiB", "GOGC": "off", "UseCompressedOops": "false", "MetaspaceSize": "32MiB",
	}
	for _, kind := range catalog.RuntimeKinds() {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			onEach(t, kind, func(t *testing.T, host *Host) {
				jdk := host.Runtimes[0].major()
				lacks := map[string]bool{
					"UseCompactObjectHeaders": jdk < 24, "ZGenerational": jdk < 21 || jdk > 23,
					"ShenandoahPacing": jdk > 25, "SoftMaxHeapSize": jdk < 13, "ZProactive": jdk == 11,
					// NewSize and MaxNewSize win over these.
					"NewRatio": true, "G1NewSizePercent": true, "G1MaxNewSizePercent": true,
				}
				if kind == catalog.JVM {
					spec := specOf("jvm/g1", "binary-trees", 128*mib, "depth=4")
					for _, spec.Options = range []map[string]string{{"NewRatio": "3"}, {"G1NewSizePercent": "2", "G1MaxNewSizePercent": "50"}} {
						expect(t, host.Run(t.Context(), spec, nil), trial.OK, "")
					}
				}
				for _, name := range host.Runtimes[0].Collectors {
					collector, _ := catalog.Builtin().Collector(name)
					spec := specOf(name, "binary-trees", 128*mib, "depth=4")
					spec.Options = map[string]string{}
					for _, o := range collector.Options {
						value := map[string]string{"bool": "true", "choice": o.Choices[min(1, len(o.Choices)-1)]}[o.Kind]
						lacks["UseStringDeduplication"] = jdk < 18 && name != "jvm/g1" && name != "jvm/shenandoah"
						if !lacks[o.Name] {
							spec.Options[strings.ToLower(o.Name)] = cmp.Or(values[o.Name], value, "2")
						}
					}
					r := host.Run(t.Context(), spec, nil)
					expect(t, r, trial.OK, "")
					for option := range spec.Options {
						if flags := strings.ToLower(strings.Join(r.Runtime.Flags, " ")); !strings.Contains(flags, option) {
							t.Errorf("%s is not in %s", option, flags)
						}
					}
				}
			})
		})
	}
}
