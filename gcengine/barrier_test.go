package gcengine_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// onInlinedPaths runs a subtest on a verified heap of each collector, whose mutators
// use the plain window and the filter.
func onInlinedPaths(t *testing.T, test func(t *testing.T, h *gcengine.Heap)) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		h := heaptest.New(t, collector)
		heaptest.Inline(t, h)
		test(t, h)
	})
}

func TestEveryWayToStoreKeepsAYoungObject(t *testing.T) {
	ways := map[string]func(m *gcengine.Mutator, old, young gcengine.Ref){
		"Store": func(m *gcengine.Mutator, old, young gcengine.Ref) { m.Store(old, 0, m.Load(young, 0)) },
		"CompareAndSwap": func(m *gcengine.Mutator, old, young gcengine.Ref) {
			m.CompareAndSwap(old, 0, gcengine.Nil, m.Load(young, 0))
		},
		"Copy": func(m *gcengine.Mutator, old, young gcengine.Ref) { m.Copy(old, 0, young, 0, 1) },
		"Fill": func(m *gcengine.Mutator, old, young gcengine.Ref) { m.Fill(old, 0, 1, m.Load(young, 0)) },
	}
	onInlinedPaths(t, func(t *testing.T, h *gcengine.Heap) {
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			cell, array := defineCell(m), defineArray(m)
			for name, store := range ways {
				// The large array may lie where young objects did before the last collection.
				for _, slots := range []int{4000, 1} {
					old := m.NewHandle(m.NewArray(array, slots))
					m.Collect()
					young := m.NewHandle(m.NewPair(cell, newCell(m, cell, 7), gcengine.Nil))
					// This thread has never allocated, and so has the window that it started with.
					m.Block(gcengine.Nil, heaptest.Go(t, h, func(m *gcengine.Mutator) { store(m, m.Get(old), m.Get(young)) }))
					m.Release(young)
					m.CollectYoung()
					if m.Word(m.Load(m.Get(old), 0), number) != 7 {
						t.Errorf("the object that %s stored in an array of %d is lost", name, slots)
					}
				}
			}
		})
	})
}

// What a thread has allocated may be old after a collection, or its memory may hold
// other old objects.
func TestACollectionClosesThePlainWindow(t *testing.T) {
	for _, collector := range pausingGenerations() {
		heaptest.Run(t, heaptest.Open(t, gcengine.Config{Collector: collector}), func(m *gcengine.Mutator) {
			thread := heaptest.Thread(m)
			if obj := m.New(defineCell(m)); uint64(obj)-thread.PlainStart >= thread.PlainSize {
				t.Errorf("%s: a new object lies outside the window", collector)
			}
			if m.CollectYoung(); thread.PlainSize != 0 {
				t.Errorf("%s: the window still has %d bytes", collector, thread.PlainSize)
			}
		})
	}
}
