package zgc_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/conformance"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/modeltest"
)

func TestModel(t *testing.T) {
	for name, config := range map[string]modeltest.Config{
		"parallel":        {Options: "conc-threads=3 gc-threads=4 stress=16KiB", Threads: 4},
		"moves-all":       {Options: "fragmentation-limit=0% stress=8KiB", Threads: 3, Verify: true, StrayWords: true},
		"moves-none":      {Options: "fragmentation-limit=100% stress=64KiB", Threads: 2, Verify: true, StrayWords: true},
		"always-cycling":  {Options: "cycle-interval=1us", Threads: 4},
		"late-small-heap": {Options: "spike-tolerance=0", Threads: 4, HeapSize: 2 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			if config.Collector = "zgc"; testing.Short() {
				config.Steps = 400
			}
			modeltest.Run(t, config)
		})
	}
}

func TestCycleReportsItsPausesAndPhases(t *testing.T) {
	f := run(t, "", func(f *fixture, m *gcengine.Mutator) {
		m.NewHandle(f.newList(m, 1000))
		m.Collect()
	})
	stats := f.heap.Stats()
	var pauses, phases []string
	for _, p := range stats.Pauses {
		pauses = append(pauses, p.Name)
	}
	for _, p := range stats.Concurrent {
		phases = append(phases, p.Name)
	}
	if !slices.Equal(pauses, []string{"mark-start", "mark-end", "relocate-start"}) || !slices.Equal(phases, []string{"mark", "references", "select", "relocate"}) {
		t.Errorf("pauses %v and concurrent phases %v", pauses, phases)
	}
	if stats.Collections != 1 || f.counter("cycles") != 1 || f.counter("relocated_by_gc") != 1000 || f.counter("forwarding.probes") < 1000 {
		t.Errorf("%d collections, with the counters %v", stats.Collections, stats.Counters)
	}
	for _, kind := range []string{"forwarding", "mark-bits", "pages"} {
		if stats.Counters["metadata."+kind+".peak_bytes"] == 0 {
			t.Errorf("no metadata is charged to %s", kind)
		}
	}
}

func TestSmallAndMediumObjectsMoveAndLargeOnesStay(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		for size, moves := range map[int]bool{100: true, 20 << 10: true, 100 << 10: false} {
			old := m.NewArray(f.bytes, size)
			m.Bytes(old)[size-1] = 42
			m.Push(old)
			m.Collect()
			if now := m.Pop(); (now != old) != moves || m.Bytes(now)[size-1] != 42 {
				t.Errorf("an array of %d bytes went from %#x to %#x, and ends with %d", size, old, now, m.Bytes(now)[size-1])
			}
		}
	})
}

func TestPinTakenAfterSelectionKeepsItsPage(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		root := m.NewHandle(f.newList(m, 10))
		daemon := f.cycleTo(m, "select")
		list := m.Get(root)
		pin := m.PinAmbiguous(uint64(list) + 11)
		m.Release(root)
		daemon.Release()
		m.Collect()
		f.checkList(m, list, 10)
		if n := f.counter("pages.pinned"); n != 2 {
			t.Errorf("a pinned page was kept %d times in two cycles", n)
		}
		m.Unpin(pin)
	})
}

func TestStallIsReportedAndEnds(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		daemon := f.cycleTo(m, "mark-start")
		join := f.spawn(m, func(m *gcengine.Mutator) {
			for range 2 * heaptest.HeapSize / 1024 {
				m.NewArray(f.bytes, 1024)
			}
		})
		await(t, m, func() bool { return f.breaks.Hits("zgc.stall") > 0 })
		daemon.Release()
		join()
		if f.stalls("allocation") == 0 {
			t.Error("no stall was reported")
		}
	})
}

func TestNearlyAllOfTheHeapCanBeLive(t *testing.T) {
	for _, size := range []int64{256 << 10, 1 << 20, 3<<20 + 1<<10} {
		if size > 1<<20 && testing.Short() {
			continue
		}
		h := heaptest.Open(t, gcengine.Config{Collector: "zgc", HeapSize: size})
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

func TestScatteredPagesMakeWayForALargeObject(t *testing.T) {
	run(t, "fragmentation-limit=100%", func(f *fixture, m *gcengine.Mutator) {
		const lists, nodes = 20, 4096
		daemon := f.cycleTo(m, "mark-start")
		for range lists {
			m.Push(f.newList(m, nodes))
			f.newList(m, 2*nodes)
		}
		daemon.Release()
		m.NewArray(f.bytes, heaptest.HeapSize*6/10)
		for range lists {
			f.checkList(m, m.Pop(), nodes)
		}
	})
}

func TestStallCompactsBeforeItClearsSoftReferences(t *testing.T) {
	h := heaptest.New(t, "zgc", "fragmentation-limit=100%")
	// With nothing free, the soft policy clears whatever has aged at all.
	heaptest.Core(h).Clock = func() time.Duration { return 0 }
	runOn(t, h, func(f *fixture, m *gcengine.Mutator) {
		soft := m.NewHandle(m.NewReference(gcengine.Soft, f.newList(m, 3), gcengine.Nil, gcengine.Nil))
		for range 2 * heaptest.HeapSize / 4000 {
			m.NewArray(f.bytes, 4000)
			m.Push(f.newNode(m, 1)) // so that no page is ever empty
		}
		f.checkList(m, m.Referent(m.Get(soft)), 3)
		if f.counter("cause.stall") == 0 {
			t.Error("the heap never ran full")
		}
	})
}

func TestHopelessRequestFailsWhileOthersGoOn(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		m.Push(m.NewArray(f.bytes, heaptest.HeapSize/2))
		failed := make(chan error, 1)
		go func() {
			failed <- f.heap.Run(func(m *gcengine.Mutator) error { m.NewArray(f.bytes, heaptest.HeapSize*2/3); return nil })
		}()
		for len(failed) == 0 {
			m.NewArray(f.bytes, 1000)
		}
		if err := <-failed; !errors.Is(err, gcengine.ErrOutOfMemory) {
			t.Errorf("the request ended with %v", err)
		}
	})
}

func TestTimerCollectsAnIdleHeap(t *testing.T) {
	run(t, "cycle-interval=1ms", func(f *fixture, m *gcengine.Mutator) {
		await(t, m, func() bool { return f.counter("cause.timer") >= 2 })
	})
}

func TestHeapClosesInEachPhase(t *testing.T) {
	for _, step := range steps() {
		h, err := gcengine.New(gcengine.Config{Collector: "zgc", HeapSize: 1 << 20})
		if err != nil {
			t.Fatal(err)
		}
		f := &fixture{T: t, heap: h, breaks: heaptest.NewBreakpoints(t, h)}
		heaptest.Run(t, h, func(m *gcengine.Mutator) { f.cycleTo(m, step) })
		if err := h.Close(); err != nil {
			t.Errorf("after %s: %v", step, err)
		}
	}
}

// A reference that reaches a good slot without passing the load barrier is the
// fault that the whole design guards against.
func TestVerifierFindsASkippedBarrier(t *testing.T) {
	h, err := gcengine.New(gcengine.Config{Collector: "zgc", HeapSize: 1 << 20, Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{T: t, heap: h, breaks: heaptest.NewBreakpoints(t, h)}
	err = h.Run(func(m *gcengine.Mutator) error {
		f.node = m.Define(gcengine.TypeSpec{Name: "node", Refs: 2, Words: 1})
		m.Push(f.newList(m, 2))
		daemon := f.cycleTo(m, "mark-start")
		thread, slot := heaptest.Thread(m), mem.Addr(m.Peek()).Slot(next)
		thread.Memory.Store(slot, thread.Memory.Load(slot)&^mem.ColourMask|thread.Good)
		daemon.Release()
		m.Collect()
		return nil
	})
	if !errors.Is(err, gcengine.ErrCorrupt) || !strings.Contains(err.Error(), "slot 0 of the node") {
		t.Errorf("the mutator ended with %v", err)
	}
	if err := h.Close(); err != nil {
		t.Error(err)
	}
}

// An inspection walks the heap with buffers in use, and follows whatever an
// ambiguous word points into.
func TestWalkInEachPhaseOmitsTheDead(t *testing.T) {
	h := heaptest.Open(t, gcengine.Config{Collector: "zgc"})
	f := &fixture{T: t, heap: h, breaks: heaptest.NewBreakpoints(t, h)}
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		f.node = m.Define(gcengine.TypeSpec{Name: "node", Refs: 2, Words: 1})
		dead, pinned := f.newNode(m, 1), f.newNode(m, 2)
		m.Pin(pinned)
		m.Collect()
		for _, step := range steps() {
			m.Push(f.newNode(m, 3))
			daemon, thread := f.cycleTo(m, step), heaptest.Thread(m)
			var walked []gcengine.Ref
			pause := thread.Stop()
			thread.Heap.Collector.Walk(func(obj mem.Addr) { walked = append(walked, gcengine.Ref(obj)) })
			pause.ResumeInspection("walk")
			if slices.Contains(walked, dead) || !slices.Contains(walked, pinned) || !slices.Contains(walked, m.Pop()) {
				t.Errorf("after %s the walk gave %#x; %#x is dead", step, walked, dead)
			}
			daemon.Release()
			m.Collect()
		}
	})
}

func TestLargeObjectsMakeWay(t *testing.T) { conformance.LargeObjectsMakeWay(t, "zgc") }
