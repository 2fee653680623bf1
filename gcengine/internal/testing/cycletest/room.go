package cycletest

import (
	"errors"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// FullHeap tests what a collector does when memory runs out. firstStep is the
// first breakpoint of its routine cycle.
func FullHeap(t *testing.T, collector, firstStep string) {
	t.Helper()
	t.Run("a stall is reported and ends", func(t *testing.T) { stallIsReportedAndEnds(t, collector, firstStep) })
	t.Run("nearly all can be live", func(t *testing.T) { nearlyAllOfTheHeapCanBeLive(t, collector) })
	t.Run("soft references go last", func(t *testing.T) { stallCompactsBeforeItClearsSoftReferences(t, collector) })
	t.Run("a hopeless request fails", func(t *testing.T) { hopelessRequestFailsWhileOthersGoOn(t, collector) })
	t.Run("large objects make way", func(t *testing.T) { largeObjectsMakeWay(t, collector) })
}

func stallIsReportedAndEnds(t *testing.T, collector, firstStep string) {
	t.Helper()
	Run(t, heaptest.New(t, collector), func(f *Fixture, m *gcengine.Mutator) {
		daemon := f.CycleTo(m, firstStep)
		join := f.Spawn(m, func(m *gcengine.Mutator) {
			for range 2 * heaptest.HeapSize / 1024 {
				m.NewArray(f.Bytes, 1024)
			}
		})
		f.Await(m, func() bool { return f.Breaks.Hits(f.prefix+"stall") > 0 })
		daemon.Release()
		join()
		if f.Stalls("allocation") == 0 {
			t.Error("no stall was reported")
		}
	})
}

func nearlyAllOfTheHeapCanBeLive(t *testing.T, collector string) {
	t.Helper()
	for _, size := range []int64{256 << 10, 1 << 20, 3<<20 + 1<<10} {
		if size > 1<<20 && testing.Short() {
			continue
		}
		h := heaptest.Open(t, gcengine.Config{Collector: collector, HeapSize: size})
		var live int64
		err := h.Run(func(m *gcengine.Mutator) error {
			pair := m.Define(gcengine.TypeSpec{Name: "pair", Refs: 2})
			for m.Push(gcengine.Nil); ; live += 24 {
				m.New(pair)
				m.Push(m.NewPair(pair, m.Pop(), gcengine.Nil))
			}
		})
		if !errors.Is(err, gcengine.ErrOutOfMemory) || live < size*9/10 {
			t.Errorf("with %d of %d bytes live: %v", live, size, err)
		}
	}
}

func stallCompactsBeforeItClearsSoftReferences(t *testing.T, collector string) {
	t.Helper()
	h := heaptest.New(t, collector, "fragmentation-limit=100%")
	// With nothing free, the soft policy clears whatever has aged at all.
	heaptest.Core(h).Clock = func() time.Duration { return 0 }
	Run(t, h, func(f *Fixture, m *gcengine.Mutator) {
		soft := m.NewHandle(m.NewReference(gcengine.Soft, f.NewList(m, 3), gcengine.Nil, gcengine.Nil))
		for range 2 * heaptest.HeapSize / 4000 {
			m.NewArray(f.Bytes, 4000)
			m.Push(f.NewNode(m, 1)) // so that no page is ever empty
		}
		f.CheckList(m, m.Referent(m.Get(soft)), 3)
		if f.Counter("cause.stall") == 0 {
			t.Error("the heap never ran full")
		}
	})
}

func hopelessRequestFailsWhileOthersGoOn(t *testing.T, collector string) {
	t.Helper()
	Run(t, heaptest.New(t, collector), func(f *Fixture, m *gcengine.Mutator) {
		m.Push(m.NewArray(f.Bytes, heaptest.HeapSize/2))
		failed := make(chan error, 1)
		go func() {
			failed <- f.Heap.Run(func(m *gcengine.Mutator) error { m.NewArray(f.Bytes, heaptest.HeapSize*2/3); return nil })
		}()
		for len(failed) == 0 {
			m.NewArray(f.Bytes, 1000)
		}
		if err := <-failed; !errors.Is(err, gcengine.ErrOutOfMemory) {
			t.Errorf("the request ended with %v", err)
		}
	})
}

// largeObjectsMakeWay fills a heap with large arrays, keeps one in eight, and
// then asks for most of the rest in one piece.
func largeObjectsMakeWay(t *testing.T, collector string) {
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
