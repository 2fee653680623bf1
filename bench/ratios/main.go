// Command ratios prints the tables of docs/performance.md from the trial records
// of bench/peers.sh, which it reads as JSON Lines on standard input.
package main

import (
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/gcfarm/gcfarm/internal/analysis"
	"github.com/gcfarm/gcfarm/internal/trial"
)

// results holds the trials of each configuration, by workload.
type results map[string]map[string][]trial.Record

var workloads = [...]string{"binary-trees", "gcbench", "ring", "splay"}

func main() {
	all := results{}
	for r, err := range trial.ReadLines(os.Stdin) {
		if err != nil {
			log.Fatal(err)
		}
		if r.Status != trial.OK {
			log.Fatalf("%s on %s: %s: %s", r.Collector, r.Workload, r.Status, r.Error)
		}
		name := configuration(&r)
		if all[name] == nil {
			all[name] = map[string][]trial.Record{}
		}
		all[name][r.Workload] = append(all[name][r.Workload], r)
	}
	all.printTimes()
	all.printRatios()
	all.printFootprint()
}

// configuration names a trial's collector, with what sets it apart from a trial
// with default options on two CPUs in our own build.
func configuration(r *trial.Record) string {
	name := r.Collector
	for _, option := range slices.Sorted(maps.Keys(r.Options)) {
		if r.Options[option] != "default" {
			name += " " + option + "=" + r.Options[option]
		}
	}
	if r.Build == "library" {
		name += ", no profile"
	}
	if r.CPUs == 1 {
		name += ", 1 CPU"
	}
	return name
}

func wall(r *trial.Record) int64       { return *r.WallNS }
func pauseTotal(r *trial.Record) int64 { return *r.Pauses.TotalNS }

// median is NaN if the configuration did not run the workload.
func (all results) median(name, workload string, metric func(*trial.Record) int64) float64 {
	var values []float64
	for _, r := range all[name][workload] {
		values = append(values, float64(metric(&r)))
	}
	if len(values) == 0 {
		return math.NaN()
	}
	return analysis.Median(values).Median
}

// best returns the geometric mean, over the workloads, of the lowest median time
// of any of the named configurations that were run.
func (all results) best(names ...string) float64 {
	product := 1.0
	for _, workload := range workloads {
		lowest := math.NaN()
		for _, name := range names {
			if time := all.median(name, workload, wall); math.IsNaN(lowest) || time < lowest {
				lowest = time
			}
		}
		product *= lowest
	}
	return math.Pow(product, 1/float64(len(workloads)))
}

// pauseP99 returns the 99th percentile of all of a configuration's pauses.
func (all results) pauseP99(name string) float64 {
	var parts []*trial.Distribution
	for _, records := range all[name] {
		for _, r := range records {
			parts = append(parts, r.Pauses)
		}
	}
	merged, err := trial.MergeDistributions(parts...)
	if err != nil || merged == nil || merged.P99NS == nil {
		return math.NaN()
	}
	return float64(*merged.P99NS)
}

func milliseconds(ns float64) string {
	if math.IsNaN(ns) {
		return ""
	}
	return fmt.Sprintf("%.0f", ns/1e6)
}

func (all results) printTimes() {
	fmt.Printf("| Median time, ms | %s | Geometric mean | p99 pause, ms |\n|%s\n", strings.Join(workloads[:], " | "), strings.Repeat(" --- |", len(workloads)+3))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Printf("| `%s` |", name)
		for _, workload := range workloads {
			fmt.Printf(" %s |", milliseconds(all.median(name, workload, wall)))
		}
		fmt.Printf(" %s | %.3g |\n", milliseconds(all.best(name)), all.pauseP99(name)/1e6)
	}
}

func (all results) printRatios() {
	ours := all.best("semispace", "marksweep", "sgen", "g1", "zgc")
	fmt.Print("\n| Ratio | Measured |\n| --- | --- |\n")
	for _, row := range []struct {
		name  string
		ratio float64
	}{
		{"Our best collector for each workload against HotSpot's best", ours / all.best("jvm/serial", "jvm/parallel", "jvm/g1", "jvm/zgc", "jvm/shenandoah")},
		{"`sgen` against HotSpot's Parallel", all.best("sgen") / all.best("jvm/parallel")},
		{"`g1` against HotSpot's G1", all.best("g1") / all.best("jvm/g1")},
		{"`zgc` against HotSpot's ZGC", all.best("zgc") / all.best("jvm/zgc")},
		{"`sgen` against Mono's SGen", all.best("sgen") / all.best("mono/sgen")},
		{"Our best against Go's collector at its best setting", ours / all.best("go/gc", "go/gc GOGC=off")},
		{"99th-percentile pause of `zgc` against ZGC's, with time to safepoint", all.pauseP99("zgc") / all.pauseP99("jvm/zgc")},
		{"`sgen` built with no profile against our build", all.best("sgen, no profile") / all.best("sgen")},
		{"`semispace` against HotSpot's Serial, `binary-trees` on 1 CPU", all.median("semispace, 1 CPU", "binary-trees", wall) / all.median("jvm/serial, 1 CPU", "binary-trees", wall)},
		{"Total pause of `marksweep` on `splay`, 1 CPU against 2", all.median("marksweep, 1 CPU", "splay", pauseTotal) / all.median("marksweep", "splay", pauseTotal)},
	} {
		if !math.IsNaN(row.ratio) {
			fmt.Printf("| %s | %.2f× |\n", row.name, row.ratio)
		}
	}
}

// printFootprint prints the worst of any trial of each of the engine's collectors.
func (all results) printFootprint() {
	const mib = 1 << 20
	fmt.Print("\n| Worst trial | Peak RSS over the heap limit, MiB | Metadata, % of the heap | Allocated on Go's heap, KiB |\n| --- | --- | --- | --- |\n")
	for _, name := range []string{"semispace", "marksweep", "sgen", "g1", "zgc"} {
		over, metadata, allocated := math.Inf(-1), 0.0, int64(0)
		for _, r := range slices.Concat(slices.Collect(maps.Values(all[name]))...) {
			over = max(over, float64(*r.MaxRSSBytes-r.HeapBytes)/mib)
			metadata = max(metadata, 100*float64(r.Counters["metadata.peak_bytes"])/float64(r.HeapBytes))
			allocated = max(allocated, r.Counters["go.alloc_bytes"])
		}
		if all[name] != nil {
			fmt.Printf("| `%s` | %.0f | %.1f | %d |\n", name, over, metadata, allocated>>10)
		}
	}
}
