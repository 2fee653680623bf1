//go:build slow

package examples_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/workload"
	"github.com/gcfarm/gcfarm/internal/catalog"
	"github.com/gcfarm/gcfarm/internal/sweep"
)

func TestTheMechanismsSweepReachesEveryCounter(t *testing.T) {
	source, err := os.ReadFile("mechanisms.yaml")
	if err != nil {
		t.Fatal(err)
	}
	definition, err := sweep.Parse("mechanisms.yaml", source, catalog.Builtin())
	if err != nil {
		t.Fatal(err)
	}
	cells, err := definition.Cells(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, collector := range gcengine.Collectors() {
		if collector.Name == "nogc" {
			continue // it has no mechanism
		}
		t.Run(collector.Name, func(t *testing.T) {
			// Some counters count races, which a loaded machine makes rarer. So the test
			// allows more repeats than the sweep has, and stops once it has seen all.
			totals := map[string]int64{}
			for repeat := 0; repeat == 0 || repeat < 5*definition.Repeats.Max && len(unreached(collector, totals)) > 0; repeat++ {
				for _, cell := range cells {
					if cell.Collector == collector.Name {
						for name, n := range countersOf(t, cell) {
							totals[name] += n
						}
					}
				}
				t.Logf("after repeat %d, at 0: %v", repeat+1, unreached(collector, totals))
			}
			if missing := unreached(collector, totals); len(totals) == 0 || len(missing) > 0 {
				t.Errorf("of %d counters, these stay at 0: %v", len(totals), missing)
			}
		})
	}
}

func unreached(collector gcengine.Collector, totals map[string]int64) []string {
	// Every collector reports this counter, with those of reference processing.
	precleans := slices.Contains([]string{"sgen", "g1", "zgc"}, collector.Name)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(totals)), func(name string) bool {
		return totals[name] > 0 || name == "refs.precleaned" && !precleans
	})
}

// countersOf runs a cell in this process. One that the collector cannot run counts
// for nothing.
func countersOf(t *testing.T, cell sweep.Cell) map[string]int64 {
	t.Helper()
	w, err := workload.Find(cell.Workload)
	if err != nil {
		t.Fatal(err)
	}
	in, err := w.Prepare(cell.Params)
	if err != nil {
		t.Fatal(err)
	}
	heap, err := gcengine.New(gcengine.Config{Collector: cell.Collector, Options: cell.Options, HeapSize: cell.Size.Bytes})
	if err != nil {
		t.Fatal(err)
	}
	defer heap.Close()
	result, err := in.Run(heap, false)
	if errors.Is(err, gcengine.ErrUnsupported) {
		return nil
	}
	if want, known := in.Checksum(); err != nil || known && result.Checksum != want {
		t.Fatalf("%s: the checksum is %d, want %d; error %v", cell, result.Checksum, want, err)
	}
	return heap.Stats().Counters
}
