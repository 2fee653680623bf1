package genzgc_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/cycletest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/modeltest"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

func TestModel(t *testing.T) {
	tally := heaptest.Tally(t, "genzgc.young_cycles genzgc.old_cycles genzgc.remembered genzgc.promoted_in_place genzgc.joint_cycles genzgc.healed")
	for name, config := range map[string]modeltest.Config{
		"parallel":        {Options: "conc-threads=3 gc-threads=4 stress=16KiB", Threads: 4},
		"moves-all":       {Options: "fragmentation-limit=0% stress=8KiB", Threads: 3, Verify: true, StrayWords: true},
		"moves-none":      {Options: "fragmentation-limit=100% stress=64KiB", Threads: 2, Verify: true, StrayWords: true},
		"inlined":         {Options: "stress=16KiB", Threads: 2, Verify: true, Prepare: heaptest.Inline},
		"joint":           {Options: "joint-cycles=always stress=16KiB", Threads: 3, Verify: true, StrayWords: true},
		"always-cycling":  {Options: "cycle-interval=1us", Threads: 4},
		"late-small-heap": {Options: "spike-tolerance=0", Threads: 4, HeapSize: 2 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			if config.Collector, config.Inspect = "genzgc", tally; testing.Short() {
				config.Steps = 400
			}
			modeltest.Run(t, config)
		})
	}
}

// Left alone, the old markings of so small a heap may all end before a young cycle is
// due. So this holds them up, and tries seeds until some have had to let one in.
func TestModelWithYoungCyclesDuringOldMarking(t *testing.T) {
	var interrupted int64
	config := modeltest.Config{
		Collector: "genzgc", Options: "joint-cycles=off stress=4KiB", Threads: 4, Steps: 500, Garbage: 256 << 10, Verify: true,
		Prepare: func(_ *testing.T, h *gcengine.Heap) {
			heaptest.Core(h).OnBreakpoint = func(name string, _ *vm.Thread) {
				if name == "genzgc.old-mark" {
					time.Sleep(10 * time.Millisecond)
				}
			}
		},
		Inspect: func(t *testing.T, h *gcengine.Heap) { interrupted += heaptest.Counter(t, h, "genzgc.young_during_old") },
	}
	for config.FirstSeed = 1; interrupted < 3 && !t.Failed(); config.FirstSeed++ {
		if config.FirstSeed > 100 {
			t.Fatalf("only %d young cycles ran during an old marking", interrupted)
		}
		modeltest.Run(t, config)
	}
}

func TestFullHeap(t *testing.T) { cycletest.FullHeap(t, "genzgc", "young-mark-start") }

func TestCyclesReportTheirPausesAndPhases(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		m.NewHandle(f.NewList(m, 1000))
		m.Collect()
		stats := f.Heap.Stats()
		var pauses, phases []string
		for _, p := range stats.Pauses {
			pauses = append(pauses, p.Name)
		}
		for _, p := range stats.Concurrent {
			phases = append(phases, p.Name)
		}
		const rest, youngPhases = " young-mark-end young-relocate-start ", "young-mark young-select young-relocate "
		if strings.Join(pauses, " ") != "young-mark-start"+rest+"old-mark-start"+rest+"old-mark-end old-relocate-start" ||
			strings.Join(phases, " ") != youngPhases+youngPhases+"old-mark references old-select old-relocate" {
			f.Errorf("pauses %v and concurrent phases %v", pauses, phases)
		}
		if stats.Collections != 3 || f.Counter("young_cycles") != 2 || f.Counter("old_cycles") != 1 {
			f.Errorf("%d collections, with the counters %v", stats.Collections, stats.Counters)
		}
	})
}

func TestOnlyOldCyclesClearReferencesAndFinalize(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		finalizable := m.Define(gcengine.TypeSpec{Name: "finalizable", Finalizer: func(*gcengine.Mutator, gcengine.Ref) {}})
		m.New(finalizable)
		weak := m.NewHandle(m.NewReference(gcengine.Weak, f.NewList(m, 3), gcengine.Nil, gcengine.Nil))
		young(f, m, 5)
		if f.CheckList(m, m.Referent(m.Get(weak)), 3); m.RunFinalizers() != 0 {
			f.Error("a young cycle finalized an object")
		}
		m.New(finalizable)
		if m.Collect(); m.Referent(m.Get(weak)) != gcengine.Nil || m.RunFinalizers() != 2 {
			f.Error("the old cycle missed the referent or a finalizable object")
		}
	})
}

func TestSlotTakesTheSlowPathOnceACycle(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		holder := m.NewHandle(m.New(f.Node))
		m.Collect()
		for cycle := range int64(3) {
			for range 100 {
				m.Store(m.Get(holder), next, m.Get(holder))
				m.Store(m.Get(holder), other, gcengine.Nil)
			}
			if young(f, m, 1); f.Counter("remembered") != 2*(cycle+1) {
				f.Errorf("%d slots remembered in %d cycles", f.Counter("remembered"), cycle+1)
			}
		}
	})
}

func TestLoadsHealOnceAndYoungCyclesLeaveOldObjectsAlone(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		m.Push(f.NewList(m, 100))
		m.Collect()
		for cycle := range 4 {
			f.CheckList(m, m.Peek(), 100)
			f.CheckList(m, m.Peek(), 100)
			m.Push(f.NewNode(m, 1)) // so that the cycle moves something
			young(f, m, 1)
			if m.Pop(); f.Counter("healed") != 99 {
				f.Errorf("%d slots of 99 were healed after %d young cycles", f.Counter("healed"), cycle)
			}
		}
	})
}

func TestDensePagesArePromotedInPlace(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		const nodes = 4 * 64 << 10 / 32 // four pages
		list := f.NewList(m, nodes)
		m.Push(list)
		young(f, m, 2)
		if f.CheckList(m, m.Peek(), nodes); m.Peek() != list || f.Counter("promoted_in_place") != 4 || f.Counter("relocated_by_gc") != 0 {
			f.Errorf("the list went from %#x to %#x, with the counters %v", list, m.Peek(), f.Heap.Stats().Counters)
		}
	})
}

func TestOldGarbageStartsAnOldCycleWithoutAStall(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		for range 10 {
			m.Push(m.NewArray(f.Bytes, heaptest.HeapSize/8))
			young(f, m, 3)
			m.Pop()
		}
		if f.Counter("old_cycles") == 0 || f.Counter("cause.stall") != 0 {
			f.Errorf("%d old cycles, and %d cycles for a stall", f.Counter("old_cycles"), f.Counter("cause.stall"))
		}
	})
}

func TestVerifierFindsASkippedBarrier(t *testing.T) {
	h, err := gcengine.New(gcengine.Config{Collector: "genzgc", HeapSize: 1 << 20, Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	err = h.Run(func(m *gcengine.Mutator) error {
		node := m.Define(gcengine.TypeSpec{Name: "node", Refs: 2})
		m.Push(m.New(node))
		m.Collect()
		fresh, thread := m.New(node), heaptest.Thread(m)
		thread.Memory.Store(mem.Addr(m.Peek()).Slot(next), thread.Word(mem.Addr(fresh)))
		m.Collect()
		return nil
	})
	if !errors.Is(err, gcengine.ErrCorrupt) || !strings.Contains(err.Error(), "not remembered") {
		t.Errorf("the mutator ended with %v", err)
	}
	if err := h.Close(); err != nil {
		t.Error(err)
	}
}

func TestNothingMovesToFreeLittle(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		const nodes = 8*64<<10/32 + 1 // eight pages, and one node on a ninth
		m.Push(f.NewList(m, nodes))
		young(f, m, 1)
		f.CheckList(m, m.Peek(), nodes)
		if young(f, m, 1); f.Counter("pages.relocated") != 0 || f.Counter("healed") != 0 {
			f.Errorf("%d pages were relocated, and %d slots healed", f.Counter("pages.relocated"), f.Counter("healed"))
		}
	})
}

// Each node dies old, with a younger one in its slot.
func TestJointCyclesFreeWhatDeadOldObjectsKeep(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		newest, holder := m.NewHandle(m.New(f.Node)), m.NewHandle(m.New(f.Node))
		m.Collect()
		for round := range uint64(12) {
			for range 16 {
				node := m.NewPair(f.Node, gcengine.Nil, m.NewArray(f.Bytes, heaptest.HeapSize/8/16))
				m.Store(m.Get(newest), next, node)
				m.Set(newest, node)
			}
			put(f, m, holder, 1+round)
			young(f, m, 1)
			check(f, m, holder, 1+round)
		}
		if f.Counter("joint_cycles") == 0 || f.Counter("cause.stall") != 0 {
			f.Errorf("%d joint cycles, and %d cycles for a stall", f.Counter("joint_cycles"), f.Counter("cause.stall"))
		}
	})
}
