// Command ratios prints the tables of docs/performance.md from the trial records
// of bench/peers.sh, which it reads as JSON Lines on standard input.
package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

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
	all := group(records)
	all.printTimes()
	all.printRatios()
	all.printFootprint()
}

func isEngine(s setup) bool { return !strings.Contains(s.collector, "/") }

func (all results) setups() []setup {
	seen := map[setup]bool{}
	for _, c := range all {
		for s := range c.cells {
			seen[s] = true
		}
	}
	return slices.SortedFunc(maps.Keys(seen), func(a, b setup) int { return cmp.Compare(a.String(), b.String()) })
}

func (all results) printTimes() {
	setups := all.setups()
	fmt.Print("| Median time, ms |")
	for _, s := range setups {
		fmt.Printf(" %s |", s)
	}
	fmt.Printf("\n|%s\n", strings.Repeat(" --- |", len(setups)+1))
	for _, c := range all {
		fmt.Printf("| `%s` |", c.name)
		for _, s := range setups {
			switch cell := c.cells[s]; {
			case cell == nil:
				fmt.Print(" |")
			case !cell.Completed():
				fmt.Printf(" %s |", cell.Outcome())
			default:
				fmt.Printf(" %.0f |", c.time(s)/1e6)
			}
		}
		fmt.Println()
	}
}

func (all results) printRatios() {
	fmt.Printf("\n| Time | All | Cases | %s |\n|%s\n", strings.Join(workloads[:], " | "), strings.Repeat(" --- |", len(workloads)+3))
	row := func(title string, ratio func(testCase) float64) {
		mean, n := all.mean("", ratio)
		if n == 0 {
			return
		}
		fmt.Printf("| %s | %.2f× | %d |", title, mean, n)
		for _, workload := range workloads {
			if mean, n := all.mean(workload, ratio); n > 0 {
				fmt.Printf(" %.2f×", mean)
			}
			fmt.Print(" |")
		}
		fmt.Println()
	}
	pair := func(title string, this, that setup) {
		row(title, func(c testCase) float64 { return c.time(this) / c.time(that) })
	}
	huge := func(collector string) setup { return setup{collector: collector} }
	small := func(collector string) setup { return setup{collector: collector, smallPages: true} }

	best := func(c testCase) float64 {
		return c.bestAgainst(huge("jvm/serial"), huge("jvm/parallel"), huge("jvm/g1"), small("jvm/zgc"))
	}
	row("Our best against HotSpot's best", best)
	for _, heap := range []string{"2x", "4x"} {
		row("The same, in heaps of "+heap, func(c testCase) float64 {
			if !strings.HasSuffix(c.name, " "+heap) {
				return math.NaN()
			}
			return best(c)
		})
	}
	pair("`sgen` against Parallel", huge("sgen"), huge("jvm/parallel"))
	pair("`g1` against G1", huge("g1"), huge("jvm/g1"))
	pair("`genzgc` against ZGC, on small pages", small("genzgc"), small("jvm/zgc"))
	pair("`zgc` against ZGC, on small pages", small("zgc"), small("jvm/zgc"))
	pair("`sgen` against Mono's SGen, on small pages", small("sgen"), small("mono/sgen"))
	row("Our best against Go's collector, on small pages", func(c testCase) float64 { return c.bestAgainst(small("go/gc")) })
	pair("`sgen` built with no profile against our build", setup{collector: "sgen", noProfile: true}, huge("sgen"))
	pair("`sgen` on small pages against huge ones", small("sgen"), huge("sgen"))
}

// printFootprint prints each setup's pauses, and the worst of any trial on the engine.
func (all results) printFootprint() {
	const mib = 1 << 20
	fmt.Print("\n| Collector | 99th-percentile pause, ms | Peak RSS over the heap limit, MiB | Metadata, % of the heap |\n| --- | --- | --- | --- |\n")
	for _, s := range all.setups() {
		over, metadata := math.Inf(-1), 0.0
		for _, r := range all.trials(s) {
			if r.MaxRSSBytes != nil {
				over = max(over, float64(*r.MaxRSSBytes-r.HeapBytes)/mib)
			}
			metadata = max(metadata, 100*float64(r.Counters["metadata.peak_bytes"])/float64(r.HeapBytes))
		}
		fmt.Printf("| %s | %.3g | %.0f |", s, all.pauseP99(s)/1e6, over)
		if isEngine(s) {
			fmt.Printf(" %.1f", metadata)
		}
		fmt.Println(" |")
	}
}
