package gcengine_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// BenchmarkStore stores into old objects. With "old" each is given its neighbour,
// which leaves nothing to remember, and with "young" a new object. A collector
// without a write barrier shows what a plain store costs.
func BenchmarkStore(b *testing.B) {
	const objects = 256
	for _, target := range []string{"old", "young"} {
		for _, c := range gcengine.Collectors() {
			b.Run(target+"/"+c.Name, func(b *testing.B) {
				h := heaptest.Open(b, gcengine.Config{Collector: c.Name, HeapSize: 64 << 20})
				heaptest.Run(b, h, func(m *gcengine.Mutator) {
					node := m.Define(gcengine.TypeSpec{Name: "Node", Refs: 2})
					f := m.Enter(objects)
					for i := range objects {
						f.Set(i, m.New(node))
					}
					m.Collect()
					young := m.New(node)
					var from, to [objects]gcengine.Ref
					for i := range objects {
						if from[i], to[i] = f.Get(i), f.Get(i^1); target == "young" {
							to[i] = young
						}
					}
					b.ResetTimer()
					storeEach(m, &from, &to, b.N)
				})
			})
		}
	}
}

//go:noinline
func storeEach(m *gcengine.Mutator, from, to *[256]gcengine.Ref, n int) {
	for i := range n {
		m.Store(from[uint8(i)], 0, to[uint8(i)])
	}
}
