package gcengine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

func collectOften(t *testing.T, config gcengine.Config, collections int) *gcengine.Heap {
	t.Helper()
	h := heaptest.Open(t, config)
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		for bytes := defineBytes(m); collections > 0; collections-- {
			m.NewArray(bytes, 1000)
			m.Collect()
		}
	})
	return h
}

func TestStatisticsAreBoundedByDefault(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes many collections")
	}
	const collections = 20_000
	s := collectOften(t, gcengine.Config{Collector: "semispace", Options: heaptest.Options("gc-threads=1")}, collections).Stats()
	if len(s.Pauses) >= collections || len(s.Occupancy) >= collections {
		t.Errorf("%d pauses and %d samples are kept of %d collections", len(s.Pauses), len(s.Occupancy), collections)
	}
}

func TestHistoryKeepsTheLatestAndTheTotals(t *testing.T) {
	const collections, history = 50, 8
	config := gcengine.Config{Collector: "semispace", ProfileRetainers: true, Options: heaptest.Options("retainer-interval=1KiB"), History: -1}
	if s := collectOften(t, config, collections).Stats(); len(s.Pauses) != collections || s.Since != 0 {
		t.Errorf("with no limit, %d pauses are kept since %s", len(s.Pauses), s.Since)
	}

	config.History = history
	h := collectOften(t, config, collections)
	s := h.Stats()
	if lengths := []int{len(s.Pauses), len(s.Inspections), len(s.Occupancy), len(h.Censuses())}; slices.Min(lengths) != history || slices.Max(lengths) != history {
		t.Fatalf("the lists have %v entries, want %d", lengths, history)
	}
	var kept time.Duration
	for _, p := range s.Pauses {
		kept += p.Duration
	}
	if s.PauseCount != collections || s.PauseTime <= kept {
		t.Errorf("the totals are %d pauses in %s, and the last %d took %s", s.PauseCount, s.PauseTime, history, kept)
	}
	// Occupancy has two samples to a pause, so it is the list that has lost the most.
	if !slices.IsSortedFunc(s.Pauses, func(a, b gcengine.Pause) int { return int(a.Start - b.Start) }) ||
		s.Since < s.Pauses[history/2-1].Start || s.Since > s.Pauses[history/2].Start {
		t.Errorf("the lists are complete since %s, with the pauses %v", s.Since, s.Pauses)
	}
}
