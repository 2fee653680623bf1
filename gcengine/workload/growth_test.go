package workload_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

// BenchmarkGrowth runs each portable workload at its defaults and with live set,
// work and heap scaled up, in turn. "growth" is the median ratio of the time for
// each byte allocated, so 1 means that cost grows in proportion. It needs 8 GiB.
func BenchmarkGrowth(b *testing.B) {
	for _, w := range []struct {
		name, params string
		scale        int64
	}{
		{"binary-trees", "depth=21", 8},
		{"gcbench", "depth=19", 8},
		{"ring", "window=2000000 messages=10000000", 10},
		{"splay", "size=80000 steps=1000000", 10},
	} {
		for _, collector := range []string{"sgen", "g1", "zgc"} {
			b.Run(w.name+"/"+collector, func(b *testing.B) {
				small, large := newRounds(b, collector, w.name, "", 1), newRounds(b, collector, w.name, w.params, w.scale)
				var ratios []float64
				for b.Loop() {
					before := small()
					ratios = append(ratios, 2*large()/(before+small()))
				}
				slices.Sort(ratios)
				b.ReportMetric((ratios[(len(ratios)-1)/2]+ratios[len(ratios)/2])/2, "growth")
			})
		}
	}
}

// newRounds warms a heap of scale times the default up. The result runs another
// round, and returns its time for each byte allocated.
func newRounds(b *testing.B, collector, name, params string, scale int64) func() float64 {
	b.Helper()
	w, err := workload.Find(name)
	if err != nil {
		b.Fatal(err)
	}
	in, h := prepare(b, name, params), heaptest.Open(b, gcengine.Config{Collector: collector, HeapSize: scale * w.DefaultHeap})
	round := func() float64 {
		if err := h.Reset(); err != nil {
			b.Fatal(err)
		}
		start := time.Now()
		if _, err := in.Run(h, false); err != nil {
			b.Fatal(err)
		}
		return float64(time.Since(start)) / float64(h.Stats().AllocatedBytes)
	}
	round()
	return round
}
