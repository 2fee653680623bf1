// Command soak runs the workloads server, graph and cache on zgc or genzgc, on
// several threads, until it has been through a number of cycles, and fails on the
// first wrong checksum.
//
//	go run ./bench/soak -collector genzgc -cycles 10000
//
// Each round draws a heap size and options from the seed, so that the soak meets
// stalls, compaction in place and parallel marking as well as easy cycles.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

type settings struct {
	collector string
	cycles    int64
	threads   int
	seed      uint64
	verify    bool
}

// load is a workload, scaled so that a cycle takes about a millisecond.
type load struct {
	name   string
	params map[string]string
}

func loads() []load {
	return []load{
		{"server", map[string]string{"objects": "20000", "requests": "2000", "rate": "1000000", "garbage": "4KiB"}},
		{"graph", map[string]string{"nodes": "1000", "steps": "30000", "payload": "200B"}},
		{"cache", map[string]string{"entries": "2000", "requests": "10000", "size": "1KiB"}},
	}
}

// tally sums the rounds of one workload. It has the collector's own counters,
// without their prefix.
type tally struct {
	rounds, stalls int
	cycles         int64
	counters       map[string]int64
}

func main() {
	var s settings
	flag.StringVar(&s.collector, "collector", "zgc", "zgc or genzgc")
	flag.Int64Var(&s.cycles, "cycles", 10000, "collection cycles to go through, a third in each workload")
	flag.IntVar(&s.threads, "threads", 4, "mutator threads")
	flag.Uint64Var(&s.seed, "seed", 1, "seed of the heap sizes and options")
	flag.BoolVar(&s.verify, "verify", false, "verify the heap around every pause")
	flag.Parse()
	if flag.NArg() > 0 || s.cycles < 1 || s.threads < 1 || s.collector != "zgc" && s.collector != "genzgc" {
		fmt.Fprintln(os.Stderr, "soak: it takes no arguments, -collector is zgc or genzgc, and -cycles and -threads must be at least 1")
		os.Exit(2)
	}
	if _, err := soak(os.Stdout, s); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(out io.Writer, s settings) ([]tally, error) {
	random := rand.New(rand.NewPCG(s.seed, 0))
	var tallies []tally
	for _, l := range loads() {
		l.params["threads"] = strconv.Itoa(s.threads)
		w, err := workload.Find(l.name)
		if err != nil {
			return nil, err
		}
		in, err := w.Prepare(l.params)
		if err != nil {
			return nil, err
		}
		t, start := tally{counters: map[string]int64{}}, time.Now()
		for t.cycles*int64(len(loads())) < s.cycles {
			config := s.draw(random)
			if err := t.round(in, config); err != nil {
				return nil, fmt.Errorf("round %d of %s, in %s with %v: %w", t.rounds+1, l.name, gcengine.FormatSize(config.HeapSize), config.Options, err)
			}
		}
		tallies = append(tallies, t)
		_, err = fmt.Fprintf(out, "%-6s %d right checksums, %d cycles, %d stalls, %v\n       %s\n",
			l.name, t.rounds, t.cycles, t.stalls, time.Since(start).Round(time.Millisecond), t.mechanisms())
		if err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

func (s settings) draw(random *rand.Rand) gcengine.Config {
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	const leastPerThread = 640 << 10
	config := gcengine.Config{
		History:   -1,
		Collector: s.collector, Verify: s.verify,
		HeapSize: int64(max(s.threads, 4)) * (leastPerThread + random.Int64N(2*leastPerThread)),
		Options: map[string]string{
			"conc-threads":        pick("1", "1", "3"),
			"fragmentation-limit": pick("0%", "25%", "25%", "60%"),
			"cycle-interval":      pick("off", "1us"),
			"spike-tolerance":     pick("0", "2"),
			"stress":              pick("off", "64KiB"),
			"soft-policy":         pick("lru-max-heap", "always-clear"),
		},
	}
	if s.collector == "genzgc" {
		config.Options["joint-cycles"] = pick("auto", "auto", "off", "off", "always")
	}
	return config
}

func (t *tally) round(in *workload.Instance, config gcengine.Config) (err error) {
	h, err := gcengine.New(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.Close()) }()
	result, err := in.Run(h, true)
	if err != nil {
		return err
	}
	if want, _ := in.Checksum(); result.Checksum != want {
		return fmt.Errorf("the checksum is %d, not %d", result.Checksum, want)
	}
	stats := h.Stats()
	t.rounds++
	t.cycles += stats.Collections
	t.stalls += len(stats.Stalls)
	for name, n := range stats.Counters {
		if own, ok := strings.CutPrefix(name, config.Collector+"."); ok {
			t.counters[own] += n
		}
	}
	return nil
}

// mechanisms lists the counters that show what the rounds have been through.
func (t *tally) mechanisms() string {
	var list []string
	for _, name := range slices.Sorted(maps.Keys(t.counters)) {
		if !strings.Contains(name, ".") {
			list = append(list, fmt.Sprint(name, "=", t.counters[name]))
		}
	}
	return strings.Join(list, " ")
}
