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

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/store/trial"
)

var workloads = [...]string{"binary-trees", "gcbench", "ring", "splay"}

func main() {
	var records []trial.Record
	for r, err := range export.ReadLines(os.Stdin) {
		if err != nil {
			log.Fatal(err)
		}
		records = append(records, r)
	}
	// Each heap multiple gets tables of its own.
	byHeap := map[string]results{}
	for _, cell := range analysis.Group(records) {
		heap := "default"
		if strings.HasSuffix(cell.Heap, "x") {
			heap = cell.Heap
		}
		if byHeap[heap] == nil {
			byHeap[heap] = results{}
		}
		byHeap[heap].add(cell)
	}
	for _, heap := range slices.Sorted(maps.Keys(byHeap)) {
		fmt.Printf("\nHeap: %s\n\n", heap)
		byHeap[heap].printTimes()
		byHeap[heap].printRatios()
		byHeap[heap].printFootprint()
	}
}

func (all results) printTimes() {
	fmt.Printf("| Median time, ms | %s | p99 pause, ms |\n|%s\n", strings.Join(workloads[:], " | "), strings.Repeat(" --- |", len(workloads)+2))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Printf("| `%s` |", name)
		for _, workload := range workloads {
			switch cell := all[name][workload]; {
			case cell == nil:
				fmt.Print(" |")
			case !cell.Completed():
				fmt.Printf(" %s |", cell.Outcome())
			default:
				fmt.Printf(" %.0f |", all.median(name, workload, "wall")/1e6)
			}
		}
		fmt.Printf(" %.3g |\n", all.pauseP99(name)/1e6)
	}
}

func (all results) printRatios() {
	fmt.Print("\n| Ratio | Measured |\n| --- | --- |\n")
	row := func(title string, ratio float64, note string) {
		if !math.IsNaN(ratio) {
			fmt.Printf("| %s | %.2f×%s |\n", title, ratio, note)
		}
	}
	times := func(title string, these, those []string) {
		ratio, n := all.timeRatio(these, those)
		if n < len(workloads) {
			row(title, ratio, fmt.Sprintf(", over %d workloads", n))
		} else {
			row(title, ratio, "")
		}
	}
	one := func(name string) []string { return []string{name} }
	times("Our best collector for each workload against HotSpot's best", engine(), []string{"jvm/serial", "jvm/parallel", "jvm/g1", "jvm/zgc", "jvm/shenandoah"})
	times("`sgen` against HotSpot's Parallel", one("sgen"), one("jvm/parallel"))
	times("`g1` against HotSpot's G1", one("g1"), one("jvm/g1"))
	times("`zgc` against HotSpot's ZGC", one("zgc"), one("jvm/zgc"))
	times("`sgen` against Mono's SGen", one("sgen"), one("mono/sgen"))
	times("Our best against Go's collector, by default", engine(), one("go/gc"))
	times("Our best against Go's collector, with `GOGC=off` where that is faster", engine(), []string{"go/gc", "go/gc GOGC=off"})
	times("`sgen` built with no profile against our build", one("sgen, no profile"), one("sgen"))
	row("99th-percentile pause of `zgc` against ZGC's, with time to safepoint", all.pauseP99("zgc")/all.pauseP99("jvm/zgc"), "")
	row("`semispace` against HotSpot's Serial, `binary-trees` on 1 CPU",
		all.median("semispace, 1 CPU", "binary-trees", "wall")/all.median("jvm/serial, 1 CPU", "binary-trees", "wall"), "")
	row("Total pause of `marksweep` on `splay`, 1 CPU against 2",
		all.median("marksweep, 1 CPU", "splay", "pause_total")/all.median("marksweep", "splay", "pause_total"), "")
}

// printFootprint prints the worst of any trial of each of the engine's collectors.
func (all results) printFootprint() {
	const mib = 1 << 20
	fmt.Print("\n| Worst trial | Peak RSS over the heap limit, MiB | Metadata, % of the heap | Allocated on Go's heap, KiB |\n| --- | --- | --- | --- |\n")
	for _, name := range engine() {
		trials := all.trials(name)
		over, metadata, allocated := math.Inf(-1), 0.0, int64(0)
		for _, r := range trials {
			over = max(over, float64(*r.MaxRSSBytes-r.HeapBytes)/mib)
			metadata = max(metadata, 100*float64(r.Counters["metadata.peak_bytes"])/float64(r.HeapBytes))
			allocated = max(allocated, r.Counters["go.alloc_bytes"])
		}
		if len(trials) > 0 {
			fmt.Printf("| `%s` | %.0f | %.1f | %d |\n", name, over, metadata, allocated>>10)
		}
	}
}
