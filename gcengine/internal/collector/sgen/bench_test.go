package sgen_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// BenchmarkMinorPause reports the median minor pause beside a small and a large
// old generation that nothing touches. An iteration is one minor collection.
func BenchmarkMinorPause(b *testing.B) {
	for _, oldMiB := range []int{50, 500} {
		b.Run(fmt.Sprintf("old=%dMiB", oldMiB), func(b *testing.B) {
			h := heaptest.Open(b, gcengine.Config{Collector: "sgen", HeapSize: int64(2*oldMiB) << 20, Options: heaptest.Options("nursery=4MiB")})
			heaptest.Run(b, h, func(m *gcengine.Mutator) {
				node := m.Define(gcengine.TypeSpec{Name: "Node", Refs: 2, Words: 5})
				grow := func(nodes int) {
					for range nodes {
						m.Push(m.NewPair(node, m.Pop(), gcengine.Nil))
					}
				}
				m.Push(gcengine.Nil)
				grow(oldMiB << 20 / 64)
				m.Collect()
				warm := len(h.Stats().Pauses)
				for b.Loop() {
					m.Push(gcengine.Nil)
					grow(2000)
					m.CollectYoung()
					m.Pop()
				}
				var pauses []time.Duration
				for _, p := range h.Stats().Pauses[warm:] {
					pauses = append(pauses, p.Duration)
				}
				slices.Sort(pauses)
				b.ReportMetric(float64(pauses[len(pauses)/2]), "median-pause-ns")
			})
		})
	}
}
