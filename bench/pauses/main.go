// Command pauses measures the pauses of a concurrent collector: their distribution
// over the portable workloads, and how their median follows the live set and the
// depth of stacks. A trial has too few pauses for a 99th percentile, so it
// pools many rounds.
//
//	taskset -c 0,1 go run ./bench/pauses -collector genzgc
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

// run is a workload in a heap of so many MiB; 0 is its default.
type run struct {
	workload string
	params   map[string]string
	heap     int64
}

// row pools the pauses of so many rounds of each of its runs.
type row struct {
	name   string
	rounds int
	runs   []run
}

func rows(rounds int) []row {
	splay := func(size string) []run { return []run{{"splay", map[string]string{"size": size}, 512}} }
	stack := func(depth string) []run { return []run{{"deep-stack", map[string]string{"depth": depth}, 0}} }
	return []row{
		{"portable workloads", rounds, []run{{workload: "binary-trees"}, {workload: "gcbench"}, {workload: "ring"}, {workload: "splay"}}},
		{"splay, 4,000 entries", rounds/4 + 1, splay("4000")},
		{"splay, 40,000 entries", rounds/4 + 1, splay("40000")},
		{"deep-stack, 10,000 frames", rounds/4 + 1, stack("10000")},
		{"deep-stack, 100,000 frames", rounds/4 + 1, stack("100000")},
	}
}

func main() {
	rounds := flag.Int("rounds", 8, "rounds of each portable workload; the other rows run about a quarter as many")
	collector := flag.String("collector", "zgc", "the collector to measure")
	flag.Parse()
	if err := report(*collector, max(*rounds, 1)); err != nil {
		fmt.Fprintln(os.Stderr, "pauses:", err)
		os.Exit(1)
	}
}

func report(collector string, rounds int) error {
	const format = "%-27s %7v %9v %9v %9v  %v\n"
	fmt.Printf(format, "", "pauses", "median", "p99", "max", "p99 without time to safepoint")
	for _, r := range rows(rounds) {
		var whole, stopped []time.Duration
		for _, run := range r.runs {
			pauses, err := run.measure(collector, r.rounds)
			if err != nil {
				return fmt.Errorf("%s: %w", run.workload, err)
			}
			for _, p := range pauses {
				whole, stopped = append(whole, p.Duration), append(stopped, p.Duration-p.ToSafepoint)
			}
		}
		if len(whole) == 0 {
			return fmt.Errorf("%s: there was no pause", r.name)
		}
		fmt.Printf(format, r.name, len(whole), percentile(whole, 50), percentile(whole, 99), percentile(whole, 100), percentile(stopped, 99))
	}
	return nil
}

// measure returns the pauses of all rounds, the cold first one included.
func (r run) measure(collector string, rounds int) (pauses []gcengine.Pause, err error) {
	w, err := workload.Find(r.workload)
	if err != nil {
		return nil, err
	}
	in, err := w.Prepare(r.params)
	if err != nil {
		return nil, err
	}
	h, err := gcengine.New(gcengine.Config{Collector: collector, History: -1, HeapSize: cmp.Or(r.heap<<20, w.DefaultHeap)})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	for range rounds {
		if _, err := in.Run(h, false); err != nil {
			return nil, err
		}
		pauses = append(pauses, h.Stats().Pauses...)
		if err := h.Reset(); err != nil {
			return nil, err
		}
	}
	return pauses, nil
}

// percentile returns the nearest-rank percentile. It sorts samples.
func percentile(samples []time.Duration, p int) time.Duration {
	slices.Sort(samples)
	return samples[(len(samples)*p+99)/100-1].Round(100 * time.Nanosecond)
}
