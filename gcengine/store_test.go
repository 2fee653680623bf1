package gcengine_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// stores is what a mutator is to store in which old objects.
type stores struct {
	m        *gcengine.Mutator
	from, to [256]gcengine.Ref
}

// newStores gives each old object its neighbour, which leaves nothing to remember, or
// else a young object.
func newStores(m *gcengine.Mutator, young bool) *stores {
	s, cell := &stores{m: m}, defineCell(m)
	f := m.Enter(len(s.from))
	for i := range s.from {
		f.Set(i, m.New(cell))
	}
	m.Collect()
	fresh := m.New(cell)
	for i := range s.from {
		if s.from[i], s.to[i] = f.Get(i), f.Get(i^1); young {
			s.to[i] = fresh
		}
	}
	return s
}

const storesPerBurst = 1 << 16

//go:noinline
func (s *stores) burst() time.Duration {
	m, start := s.m, time.Now()
	for i := range storesPerBurst {
		m.Store(s.from[uint8(i)], 0, s.to[uint8(i)])
	}
	return time.Since(start)
}

// BenchmarkStore reports the median cost of a store into an old object against a
// plain one, which is that of marksweep. An iteration is a burst of each.
func BenchmarkStore(b *testing.B) {
	open := func(b *testing.B, collector string, young bool, body func(*stores)) {
		h := heaptest.Open(b, gcengine.Config{Collector: collector, HeapSize: 64 << 20})
		heaptest.Run(b, h, func(m *gcengine.Mutator) { body(newStores(m, young)) })
	}
	for _, target := range []string{"old", "young"} {
		for _, c := range gcengine.Collectors() {
			b.Run(target+"/"+c.Name, func(b *testing.B) {
				var ratios, times []float64
				open(b, "marksweep", false, func(plain *stores) {
					open(b, c.Name, target == "young", func(s *stores) {
						for b.Loop() {
							took := float64(s.burst())
							ratios, times = append(ratios, took/float64(plain.burst())), append(times, took/storesPerBurst)
						}
					})
				})
				slices.Sort(ratios)
				slices.Sort(times)
				b.ReportMetric(ratios[len(ratios)/2], "×plain")
				b.ReportMetric(times[len(times)/2], "ns/store")
			})
		}
	}
}
