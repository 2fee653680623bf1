package gcengine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/workload"
)

// Side tables lie outside the heap limit, so large ones would flatter a collector
// in every comparison. They are largest when the heap is full of small objects.
func TestSideTablesStayBelowAFifthOfTheHeap(t *testing.T) {
	if mem.Race {
		t.Skip("the heaps are too large for the race detector")
	}
	const heapSize = 8 << 20
	loads := map[string]func(*gcengine.Heap) error{"splay": runTightSplay, "sieve": fillWithHoles}
	everyRealCollector(t, func(t *testing.T, collector string) {
		for name, load := range loads {
			h := heaptest.Open(t, gcengine.Config{Collector: collector, HeapSize: heapSize, Options: heaptest.Options("gc-threads=2")})
			if err := load(h); err != nil && !errors.Is(err, gcengine.ErrOutOfMemory) {
				t.Fatal(err)
			}
			stats, tables := h.Stats(), map[string]int64{}
			for counter, n := range stats.Counters {
				if strings.HasPrefix(counter, "metadata.") {
					tables[counter] = n
				}
			}
			if peak := tables["metadata.peak_bytes"]; peak == 0 || peak >= heapSize/5 || stats.Collections == 0 {
				t.Errorf("%s: %d%% of the heap after %d collections: %v", name, 100*peak/heapSize, stats.Collections, tables)
			}
			if err := h.Reset(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func runTightSplay(h *gcengine.Heap) error {
	w, err := workload.Find("splay")
	if err != nil {
		return err
	}
	in, err := w.Prepare(heaptest.Options("size=1000 steps=4000"))
	if err == nil {
		_, err = in.Run(h, false)
	}
	return err
}

// fillWithHoles keeps three in four of the smallest objects, until memory runs out.
func fillWithHoles(h *gcengine.Heap) error {
	return h.Run(func(m *gcengine.Mutator) error {
		link := m.Define(gcengine.TypeSpec{Name: "Link", Refs: 1})
		m.Push(gcengine.Nil)
		for i := 0; ; i++ {
			if obj := m.New(link); i%4 != 0 {
				m.Store(obj, 0, m.Pop())
				m.Push(obj)
			}
		}
	})
}
