// Command pauses measures the pauses of zgc: their distribution over the portable
// workloads, and how their median follows the live set and the depth of stacks.
// A trial has too few pauses for a 99th percentile, so it pools many rounds.
//
//	taskset -c 0,1 go run ./bench/pauses
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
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

// row pools the pauses of its runs, until it has at least so many.
type row struct {
	name   string
	pauses int
	runs   []run
}

func rows(pauses int) []row {
	splay := func(size string, heap int64) []run { return []run{{"splay", map[string]string{"size": size}, heap}} }
	stack := func(depth string) []run { return []run{{"deep-stack", map[string]string{"depth": depth}, 0}} }
	return []row{
		{"portable workloads", pauses, []run{{workload: "binary-trees"}, {workload: "gcbench"}, {workload: "ring"}, {workload: "splay"}}},
		{"splay, 22 MiB live", pauses / 20, splay("4000", 512)},
		{"splay, 220 MiB live", pauses / 20, splay("40000", 512)},
		{"deep-stack, 10,000 frames", pauses / 20, stack("10000")},
		{"deep-stack, 100,000 frames", pauses / 20, stack("100000")},
	}
}

func main() {
	pauses := flag.Int("pauses", 1000, "pauses to pool from the portable workloads; the other rows pool a twentieth")
	flag.Parse()
	if err := report(*pauses); err != nil {
		fmt.Fprintln(os.Stderr, "pauses:", err)
		os.Exit(1)
	}
}

func report(least int) error {
	text := "\tpauses\tmedian\tp99\tmax\tp99 without time to safepoint\n"
	for _, r := range rows(least) {
		var whole, stopped []time.Duration
		for len(whole) < max(r.pauses, 1) {
			for _, run := range r.runs {
				pauses, err := run.measure()
				if err != nil {
					return fmt.Errorf("%s: %w", run.workload, err)
				}
				for _, p := range pauses {
					whole, stopped = append(whole, p.Duration), append(stopped, p.Duration-p.ToSafepoint)
				}
			}
		}
		text += fmt.Sprintf("%s\t%d\t%v\t%v\t%v\t%v\n", r.name, len(whole),
			percentile(whole, 50), percentile(whole, 99), percentile(whole, 100), percentile(stopped, 99))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, err := fmt.Fprint(table, text)
	return errors.Join(err, table.Flush())
}

// measure returns the pauses of two rounds that follow a warm-up round.
func (r run) measure() (pauses []gcengine.Pause, err error) {
	w, err := workload.Find(r.workload)
	if err != nil {
		return nil, err
	}
	in, err := w.Prepare(r.params)
	if err != nil {
		return nil, err
	}
	config := gcengine.Config{Collector: "zgc", HeapSize: w.DefaultHeap}
	if r.heap > 0 {
		config.HeapSize = r.heap << 20
	}
	h, err := gcengine.New(config)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	for round := range 3 {
		if _, err := in.Run(h, false); err != nil {
			return nil, err
		}
		if round > 0 {
			pauses = append(pauses, h.Stats().Pauses...)
		}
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
