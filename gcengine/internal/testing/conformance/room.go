package conformance

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// LargeObjectsMakeWay fills a heap with large arrays, keeps one in eight, and
// then asks for most of the rest in one piece.
func LargeObjectsMakeWay(t *testing.T, collector string) {
	t.Helper()
	const slots, arrays = 75 << 10 / 8, 96
	heaptest.Run(t, heaptest.New(t, collector), func(m *gcengine.Mutator) {
		array := m.Define(gcengine.TypeSpec{Name: "array", Layout: gcengine.RefArray})
		box := m.Define(gcengine.TypeSpec{Name: "box", Words: 1})
		all := m.Enter(arrays)
		for i := range arrays {
			all.Set(i, m.NewArray(array, slots))
		}
		m.Collect()
		for i := range arrays {
			if i%8 != 0 {
				all.Set(i, gcengine.Nil)
				continue
			}
			last := m.New(box)
			m.SetWord(last, 0, uint64(i))
			m.Store(all.Get(i), slots-1, last)
		}
		m.NewArray(m.Define(gcengine.TypeSpec{Name: "bytes", Layout: gcengine.RawArray}), heaptest.HeapSize*3/4)
		for i := 0; i < arrays; i += 8 {
			if got := m.Word(m.Load(all.Get(i), slots-1), 0); got != uint64(i) {
				t.Errorf("array %d ends with %d", i, got)
			}
		}
		m.Leave(all)
	})
}
