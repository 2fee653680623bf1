package zgc_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/cycletest"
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
		m.NewHandle(f.NewList(m, 1000))
		m.Collect()
	})
	stats := f.Heap.Stats()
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
	if stats.Collections != 1 || f.Counter("cycles") != 1 || f.Counter("relocated_by_gc") != 1000 || f.Counter("forwarding.probes") < 1000 {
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
			old := m.NewArray(f.Bytes, size)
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
		root := m.NewHandle(f.NewList(m, 10))
		daemon := f.CycleTo(m, "select")
		list := m.Get(root)
		pin := m.PinAmbiguous(uint64(list) + 11)
		m.Release(root)
		daemon.Release()
		m.Collect()
		f.CheckList(m, list, 10)
		if n := f.Counter("pages.pinned"); n != 2 {
			t.Errorf("a pinned page was kept %d times in two cycles", n)
		}
		m.Unpin(pin)
	})
}

func TestScatteredPagesMakeWayForALargeObject(t *testing.T) {
	run(t, "fragmentation-limit=100%", func(f *fixture, m *gcengine.Mutator) {
		const lists, nodes = 20, 4096
		daemon := f.CycleTo(m, "mark-start")
		for range lists {
			m.Push(f.NewList(m, nodes))
			f.NewList(m, 2*nodes)
		}
		daemon.Release()
		m.NewArray(f.Bytes, heaptest.HeapSize*6/10)
		for range lists {
			f.CheckList(m, m.Pop(), nodes)
		}
	})
}

func TestTimerCollectsAnIdleHeap(t *testing.T) {
	run(t, "cycle-interval=1ms", func(f *fixture, m *gcengine.Mutator) {
		f.Await(m, func() bool { return f.Counter("cause.timer") >= 2 })
	})
}

func TestHeapClosesInEachPhase(t *testing.T) {
	for _, step := range steps() {
		h, err := gcengine.New(gcengine.Config{Collector: "zgc", HeapSize: 1 << 20})
		if err != nil {
			t.Fatal(err)
		}
		f := cycletest.New(t, h)
		heaptest.Run(t, h, func(m *gcengine.Mutator) { f.CycleTo(m, step) })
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
	f := cycletest.New(t, h)
	err = h.Run(func(m *gcengine.Mutator) error {
		f.Node = m.Define(gcengine.TypeSpec{Name: "node", Refs: 2, Words: 1})
		m.Push(f.NewList(m, 2))
		daemon := f.CycleTo(m, "mark-start")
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
	f := cycletest.New(t, h)
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		f.Node = m.Define(gcengine.TypeSpec{Name: "node", Refs: 2, Words: 1})
		dead, pinned := f.NewNode(m, 1), f.NewNode(m, 2)
		m.Pin(pinned)
		m.Collect()
		for _, step := range steps() {
			m.Push(f.NewNode(m, 3))
			daemon, thread := f.CycleTo(m, step), heaptest.Thread(m)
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

func TestFullHeap(t *testing.T) { cycletest.FullHeap(t, "zgc", "mark-start") }

func TestALogStaysSmallWhileTheMarkerIsHeldUp(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		const nodes = 40_000
		list := m.NewHandle(f.NewList(m, nodes))
		daemon, logs := f.CycleTo(m, "mark-start"), heaptest.Core(f.Heap).Meta.Account("mark-logs")
		// The walk heals every slot, so the marker can find the list only in the log.
		f.CheckList(m, m.Get(list), nodes)
		if used := logs.Used(); used > heaptest.HeapSize/50 {
			t.Errorf("the logs take %d bytes", used)
		}
		daemon.Release()
		m.Collect()
		f.CheckList(m, m.Get(list), nodes)
	})
}

func TestLogsOfEndedThreadsAreFreed(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		var roots [100]gcengine.Root
		for i := range roots {
			roots[i] = m.NewHandle(f.NewNode(m, 1))
		}
		daemon, logs := f.CycleTo(m, "mark-start"), heaptest.Core(f.Heap).Meta.Account("mark-logs")
		for _, root := range roots {
			f.Spawn(m, func(m *gcengine.Mutator) { m.Get(root) })()
		}
		during := logs.Used()
		daemon.Release()
		if m.Collect(); logs.Used() > during/10 {
			t.Errorf("the logs went from %d to %d bytes", during, logs.Used())
		}
	})
}
