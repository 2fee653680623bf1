// Command barrier measures what the load barrier costs the collectors that have
// no use for it, given executables built with and without it:
//
//	go build -o with ./cmd/gcfarm
//	go build -o without -tags noloadbarrier ./cmd/gcfarm
//	go run ./bench/barrier ./with ./without
//
// The cost is far below the noise of a shared machine, whose speed changes from
// one second to the next. So it runs short trials in pairs, back to back, and takes
// the median of the pairs' ratios.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os/exec"
	"strings"

	"github.com/gcfarm/gcfarm/internal/report/analysis"
	"github.com/gcfarm/gcfarm/internal/report/export"
	"github.com/gcfarm/gcfarm/store/trial"
)

var workloads = [...]struct{ name, params string }{
	{"binary-trees", "depth: 14"},
	{"gcbench", "depth: 14"},
	{"ring", "window: 6000, messages: 80000"},
	{"splay", "size: 1200, steps: 10000"},
}

// sweep has two cells, so each of its repeats is a pair, in random order.
const sweep = `{collectors: %s, workloads: [{name: %s, params: {%s}}], heaps: 32MiB, builds: [with, without], repeats: %d}`

func main() {
	pairs := flag.Int("pairs", 60, "pairs of trials for each collector and workload")
	if flag.Parse(); flag.NArg() != 2 || *pairs < 1 {
		log.Fatal("usage: barrier [-pairs N] WITH WITHOUT")
	}
	for _, collector := range []string{"semispace", "marksweep", "sgen", "g1"} {
		product := 1.0
		for _, w := range workloads {
			cost := compare(flag.Arg(0), flag.Arg(1), fmt.Sprintf(sweep, collector, w.name, w.params, *pairs))
			product *= cost.Median
			fmt.Printf("%-10s %-14s %.3f [%.3f, %.3f]\n", collector, w.name, cost.Median, cost.Low, cost.High)
		}
		fmt.Printf("%-10s geometric mean %.3f\n", collector, math.Pow(product, 1/float64(len(workloads))))
	}
}

// compare runs a sweep, and estimates the ratio of the two builds' times.
func compare(with, without, source string) analysis.Estimate {
	var messages bytes.Buffer
	submit := exec.CommandContext(context.Background(), with, "submit", "-", "--local", "--build", "with="+with, "--build", "without="+without)
	submit.Stdin, submit.Stderr = strings.NewReader(source), &messages
	output, err := submit.Output()
	if err != nil {
		log.Fatalf("%s: %v\n%s", submit, err, &messages)
	}
	times := map[string]map[int]float64{"with": {}, "without": {}}
	for r, err := range export.ReadLines(bytes.NewReader(output)) {
		if err != nil {
			log.Fatal(err)
		}
		if r.Status != trial.OK {
			log.Fatalf("%s on %s: %s: %s", r.Collector, r.Workload, r.Status, r.Error)
		}
		times[r.Build][r.Repeat] = float64(*r.WallNS)
	}
	var ratios []float64
	for repeat, time := range times["with"] {
		ratios = append(ratios, time/times["without"][repeat])
	}
	return analysis.Median(ratios)
}
