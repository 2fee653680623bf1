package gcengine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// sieve fills a heap with numbered buffers, and then drops all but some.
type sieve struct {
	heap, size, wanted int
	// Of every so many buffers, the first keep stay.
	every, keep int
}

// fill returns the buffers that stay, by their numbers. Each is held through a cell,
// so that there are slots to update.
func (s sieve) fill(t *testing.T, h *gcengine.Heap) map[uint64]gcengine.Root {
	t.Helper()
	kept := map[uint64]gcengine.Root{}
	err := h.Run(func(m *gcengine.Mutator) error {
		cell, bytes := defineCell(m), defineBytes(m)
		for n := uint64(0); ; n++ {
			buffer := m.NewArray(bytes, s.size)
			m.SetWord(buffer, 0, n)
			m.SetWord(buffer, s.size/8-1, n)
			if m.Push(m.NewPair(cell, buffer, gcengine.Nil)); int(n)%s.every < s.keep {
				kept[n] = m.NewHandle(m.Peek())
			}
		}
	})
	if !errors.Is(err, gcengine.ErrOutOfMemory) {
		t.Fatal(err)
	}
	return kept
}

func (s sieve) check(t *testing.T, m *gcengine.Mutator, kept map[uint64]gcengine.Root) {
	t.Helper()
	for n, cell := range kept {
		if buffer := m.Load(m.Get(cell), 0); m.Word(buffer, 0) != n || m.Word(buffer, s.size/8-1) != n {
			t.Fatalf("buffer %d has changed", n)
		}
	}
}

func TestTheLastCollectionMakesRoomOrNamesFragmentation(t *testing.T) {
	const mib = 1 << 20
	sieves := []sieve{
		{heap: 64 * mib, size: 600 << 10, every: 8, keep: 1, wanted: 8 * mib},
		{heap: 8 * mib, size: 100 << 10, every: 4, keep: 1, wanted: 2 * mib},
		{heap: 8 * mib, size: 20 << 10, every: 4, keep: 1, wanted: 2 * mib},
		{heap: 8 * mib, size: 2000, every: 2, keep: 1, wanted: mib},
		{heap: 8 * mib, size: 2000, every: 128, keep: 32, wanted: 2 * mib},
	}
	if mem.Race {
		sieves = sieves[1:2]
	}
	configs := []string{"sgen major=copying", "sgen major=marksweep-conc remset=ssb"}
	for _, c := range gcengine.Collectors()[1:] {
		configs = append(configs, c.Name)
	}
	for _, config := range configs {
		for _, s := range sieves {
			t.Run(fmt.Sprintf("%s/%d of %d buffers of %d bytes", config, s.keep, s.every, s.size), func(t *testing.T) {
				collector, options, _ := strings.Cut(config, " ")
				h := heaptest.Open(t, gcengine.Config{Collector: collector, Options: heaptest.Options(options), HeapSize: int64(s.heap), Verify: heaptest.Verify && s.size == 100<<10})
				kept := s.fill(t, h)
				err := h.Run(func(m *gcengine.Mutator) error { m.NewArray(defineBytes(m), s.wanted); return nil })
				if collector == "marksweep" {
					if !errors.Is(err, gcengine.ErrOutOfMemory) || !strings.Contains(err.Error(), "fragmentation") {
						t.Errorf("got %v, want an error that names fragmentation", err)
					}
				} else if err != nil {
					t.Error(err)
				}
				heaptest.Run(t, h, func(m *gcengine.Mutator) { s.check(t, m, kept) })
			})
		}
	}
}

func TestMakingRoomKeepsPinsAndWeakTables(t *testing.T) {
	everyRealCollector(t, func(t *testing.T, collector string) {
		h, s := heaptest.New(t, collector), sieve{size: 100 << 10, every: 4, keep: 1}
		if !heaptest.Core(h).Plan.Pins {
			return
		}
		kept := s.fill(t, h)
		var pinned gcengine.Ref
		var file, weak gcengine.Root
		finalized := uint64(0)
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			pinned = m.Load(m.Get(kept[8]), 0)
			m.Pin(pinned)
			file = m.NewHandle(m.NewArray(m.Define(gcengine.TypeSpec{
				Name: "File", Layout: gcengine.RawArray, Finalizer: func(m *gcengine.Mutator, obj gcengine.Ref) { finalized = m.Word(obj, 0) },
			}), s.size))
			m.SetWord(m.Get(file), 0, 42)
			weak = m.NewHandle(m.NewReference(gcengine.Weak, m.Get(file), gcengine.Nil, gcengine.Nil))
			// An old slot that points to a pinned young object must stay remembered.
			young := newCell(m, defineCell(m), 7)
			m.Pin(young)
			m.Store(m.Get(kept[12]), 1, young)
		})
		if err := h.Run(func(m *gcengine.Mutator) error { m.NewArray(defineBytes(m), heaptest.HeapSize-1<<20); return nil }); !errors.Is(err, gcengine.ErrOutOfMemory) {
			t.Fatal(err)
		}
		heaptest.Run(t, h, func(m *gcengine.Mutator) {
			m.CollectYoung()
			s.check(t, m, kept)
			if m.Load(m.Get(kept[8]), 0) != pinned || m.Referent(m.Get(weak)) != m.Get(file) || m.Word(m.Load(m.Get(kept[12]), 1), number) != 7 {
				t.Error("a pinned buffer has moved, or a slot has not followed its object")
			}
			m.Release(file)
			if m.Collect(); m.RunFinalizers() != 1 || finalized != 42 {
				t.Errorf("the finalizer read %d", finalized)
			}
		})
	})
}

func TestAFullHeapIsNotCalledFragmented(t *testing.T) {
	for _, config := range []string{"nogc", "semispace", "marksweep", "markcompact", "immix", "sticky-immix", "sgen", "sgen major=copying", "g1"} {
		collector, options, _ := strings.Cut(config, " ")
		err := heaptest.Open(t, gcengine.Config{Collector: collector, Options: heaptest.Options(options)}).Run(func(m *gcengine.Mutator) error {
			for bytes := defineBytes(m); ; {
				m.Push(m.NewArray(bytes, 1000))
			}
		})
		if !errors.Is(err, gcengine.ErrOutOfMemory) || strings.Contains(err.Error(), "fragmentation") {
			t.Errorf("%s: %v", config, err)
		}
	}
}
