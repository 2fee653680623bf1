package sgen_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// Softly held values fill the heap, and are traced in another order than they lie
// in. A major collection that ran short of sections would leave some in each, and
// no room to move anything once they are cleared.
func TestCopyingMajorKeepsRoomToCopy(t *testing.T) {
	const entries = 3000
	for _, c := range []struct{ large, threads int }{{0, 3}, {12, 1}, {12, 2}, {25, 4}} {
		t.Run(fmt.Sprintf("large=%d,gc-threads=%d", c.large, c.threads), func(t *testing.T) {
			h := heaptest.Open(t, gcengine.Config{Collector: "sgen", Options: heaptest.Options(fmt.Sprint("major=copying gc-threads=", c.threads))})
			heaptest.Run(t, h, func(m *gcengine.Mutator) {
				array := m.Define(gcengine.TypeSpec{Name: "Array", Layout: gcengine.RefArray})
				bytes := m.Define(gcengine.TypeSpec{Name: "Bytes", Layout: gcengine.RawArray})
				m.Push(m.NewArray(array, entries))
				random := rand.New(rand.NewPCG(1, 2))
				for i := range heaptest.Scale(10) * entries {
					if i%50 == 0 && i/50 < c.large {
						// Each of these spoils a section for copies.
						m.NewHandle(m.NewArray(bytes, 10_000))
					}
					ref := m.NewReference(gcengine.Soft, m.NewArray(bytes, 4096), gcengine.Nil, gcengine.Nil)
					// The array is shuffled all the time.
					table, j := m.Peek(), random.IntN(entries)
					m.Store(table, i%entries, m.Load(table, j))
					m.Store(table, j, ref)
					for range 8 {
						a, b := random.IntN(entries), random.IntN(entries)
						first := m.Load(table, a)
						m.Store(table, a, m.Load(table, b))
						m.Store(table, b, first)
					}
				}
			})
		})
	}
}
