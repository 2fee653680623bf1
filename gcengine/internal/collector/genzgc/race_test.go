package genzgc_test

import (
	"strings"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/cycletest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// Each way of hiding a list leaves it only in an object that no marking scans.
func TestListHiddenFromTheMarkerSurvives(t *testing.T) {
	type hider func() gcengine.Ref
	ways := map[string]func(f *fixture, m *gcengine.Mutator, list gcengine.Ref) hider{
		"store": func(f *fixture, m *gcengine.Mutator, list gcengine.Ref) hider {
			from := holding(f, m, list)
			return func() gcengine.Ref {
				defer m.Store(m.Get(from), next, gcengine.Nil)
				return m.Load(m.Get(from), next)
			}
		},
		"swap": func(f *fixture, m *gcengine.Mutator, list gcengine.Ref) hider {
			from := holding(f, m, list)
			return func() gcengine.Ref {
				list := m.Load(m.Get(from), next)
				m.CompareAndSwap(m.Get(from), next, list, gcengine.Nil)
				return list
			}
		},
		"handle": func(_ *fixture, m *gcengine.Mutator, list gcengine.Ref) hider {
			from := m.NewHandle(list)
			return func() gcengine.Ref {
				defer m.Release(from)
				return m.Get(from)
			}
		},
		"referent": func(_ *fixture, m *gcengine.Mutator, list gcengine.Ref) hider {
			from := m.NewHandle(m.NewReference(gcengine.Weak, list, gcengine.Nil, gcengine.Nil))
			return func() gcengine.Ref {
				defer m.Clear(m.Get(from))
				return m.Referent(m.Get(from))
			}
		},
		"top frame": func(_ *fixture, m *gcengine.Mutator, list gcengine.Ref) hider {
			m.Push(list)
			return m.Pop
		},
		"deep frame": func(f *fixture, m *gcengine.Mutator, list gcengine.Ref) hider {
			m.Push(list)
			f.PushFrames(m)
			return func() gcengine.Ref {
				f.PopFrames(m)
				return m.Pop()
			}
		},
	}
	for name, prepare := range ways {
		t.Run(name, func(t *testing.T) {
			eachStep(t, []string{"young-mark-start", "old-mark-start"}, func(f *fixture, m *gcengine.Mutator, step string) {
				hide := prepare(f, m, f.NewList(m, 50))
				daemon := reach(f, m, step)
				to := holding(f, m, hide())
				finish(f, m, daemon, step)
				check(f, m, to, 50)
			})
		})
	}
}

func TestMarkEndIsTriedAgainForAnObjectInABuffer(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		from := holding(f, m, f.NewList(m, 50))
		daemon := f.CycleTo(m, "young-mark-start")
		to := holding(f, m, m.Load(m.Get(from), next))
		m.Store(m.Get(from), next, gcengine.Nil)
		finish(f, m, daemon, "young")
		if check(f, m, to, 50); f.Breaks.Hits("genzgc.young-mark-end") != 2 {
			f.Errorf("%d tries of mark end", f.Breaks.Hits("genzgc.young-mark-end"))
		}
	})
}

// A stored colour comes round after 15 cycles, on nil too.
func TestStoresIntoAnOldObjectAreRememberedInEveryCycle(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		holder := m.NewHandle(m.New(f.Node))
		m.Collect()
		for _, cycles := range []int{0, 1, 2, 15} {
			put(f, m, holder, 10)
			young(f, m, cycles)
			check(f, m, holder, 10)
			m.Store(m.Get(holder), next, gcengine.Nil)
			young(f, m, cycles)
		}
	})
}

func TestStoreIntoAnOldObjectInEachStep(t *testing.T) {
	eachStep(t, append(youngSteps(), oldSteps()...), func(f *fixture, m *gcengine.Mutator, step string) {
		holder := m.NewHandle(m.New(f.Node))
		m.Collect()
		daemon := reach(f, m, step)
		put(f, m, holder, 10)
		finish(f, m, daemon, step)
		young(f, m, 2)
		check(f, m, holder, 10)
	})
}

func TestStoreIntoAnObjectAsItIsPromoted(t *testing.T) {
	for name, limit := range map[string]string{"copied": "0%", "in place": "100%"} {
		for _, step := range youngSteps() {
			t.Run(name+"/"+step, func(t *testing.T) {
				run(t, "fragmentation-limit="+limit, func(f *fixture, m *gcengine.Mutator) {
					holder := m.NewHandle(m.New(f.Node))
					wide := m.NewHandle(m.NewArray(m.Define(gcengine.TypeSpec{Name: "array", Layout: gcengine.RefArray}), 500))
					young(f, m, 1)
					daemon := f.CycleTo(m, step)
					put(f, m, holder, 10)
					put(f, m, wide, 11)
					finish(f, m, daemon, step)
					if inPlace := f.Counter("promoted_in_place") > 0; inPlace != (name == "in place") {
						f.Errorf("%d pages were promoted in place", f.Counter("promoted_in_place"))
					}
					young(f, m, 2)
					check(f, m, holder, 10)
					check(f, m, wide, 11)
				})
			})
		}
	}
}

func TestRememberedSlotsMoveWithTheirObjects(t *testing.T) {
	for _, mover := range []string{"collector", "mutator", "in place"} {
		t.Run(mover, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				var holders [100]gcengine.Root
				dying := m.NewHandle(f.NewList(m, 10))
				for i := range holders {
					holders[i] = m.NewHandle(m.New(f.Node))
				}
				m.Collect()
				m.Release(dying)
				daemon, was := reach(f, m, "old-select"), m.Get(holders[0])
				for i, holder := range holders {
					put(f, m, holder, uint64(1+i%5))
				}
				for mover == "in place" && f.Heap.Stats().UsedBytes < heaptest.HeapSize {
					m.NewArray(f.Bytes, 8<<10-8)
				}
				if daemon = f.Advance(m, daemon, "old-relocate-start"); mover == "mutator" {
					m.Get(holders[0])
				}
				finish(f, m, daemon, "old")
				young(f, m, 2)
				for i, holder := range holders {
					check(f, m, holder, uint64(1+i%5))
				}
				if m.Get(holders[0]) == was || (f.Counter("in_place") > 0) != (mover == "in place") {
					f.Errorf("the object went from %#x to %#x, with %d pages in place", was, m.Get(holders[0]), f.Counter("in_place"))
				}
			})
		})
	}
}

// A dead object's slots go bad once what they lead to is freed.
func TestSlotsOfDeadOldObjectsAreForgotten(t *testing.T) {
	run(t, "fragmentation-limit=100%", func(f *fixture, m *gcengine.Mutator) {
		before, dead, after := m.NewHandle(m.New(f.Node)), m.NewHandle(m.New(f.Node)), m.NewHandle(m.New(f.Node))
		m.Collect()
		// These stores come between the two young cycles of a whole collection.
		hold := f.Breaks.Hold("genzgc.young-relocate")
		join := f.Spawn(m, (*gcengine.Mutator).Collect)
		hold.Await(m)
		for _, holder := range []gcengine.Root{before, dead, after} {
			put(f, m, holder, 10)
		}
		m.Release(dead)
		hold.Release()
		join()
		young(f, m, 2)
		check(f, m, before, 10)
		check(f, m, after, 10)
	})
}

func TestYoungCyclesGoOnDuringOldMarking(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		holder := holding(f, m, f.NewList(m, 20))
		daemon := reach(f, m, "old-mark")
		promoted := holding(f, m, m.Load(m.Get(holder), next))
		put(f, m, holder, 10)
		m.CollectYoung()
		daemon = f.Advance(m, daemon, "young-relocate-start")
		check(f, m, holder, 10)
		if f.Breaks.Hits("genzgc.old-mark-end") != 0 {
			f.Error("the young cycle waited for the old marking")
		}
		finish(f, m, daemon, "old")
		young(f, m, 2)
		check(f, m, holder, 10)
		if check(f, m, promoted, 20); f.Counter("young_during_old") != 1 {
			f.Errorf("%d young cycles during the old", f.Counter("young_during_old"))
		}
	})
}

func TestOldObjectThatOnlyAYoungOneHoldsSurvives(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		lists := [...]gcengine.Root{m.NewHandle(f.NewList(m, 20)), m.NewHandle(f.NewList(m, 21))}
		hold := f.Breaks.Hold("genzgc.young-relocate")
		join := f.Spawn(m, (*gcengine.Mutator).Collect)
		hold.Await(m)
		record := holding(f, m, m.Get(lists[0]))
		array := m.NewHandle(m.NewArray(m.Define(gcengine.TypeSpec{Name: "array", Layout: gcengine.RefArray}), 1))
		m.Store(m.Get(array), next, m.Get(lists[1]))
		m.Release(lists[0])
		m.Release(lists[1])
		hold.Release()
		join()
		check(f, m, record, 20)
		check(f, m, array, 21)
	})
}

func TestMutatorWinsRelocationAgainstCollector(t *testing.T) {
	eachStep(t, []string{"young-relocate-start", "old-relocate-start"}, func(f *fixture, m *gcengine.Mutator, step string) {
		root := m.NewHandle(f.NewNode(m, 1))
		worker := f.Advance(m, reach(f, m, step), "copied")
		mine := m.Get(root)
		m.SetWord(mine, value, 2) // which the worker's copy lacks
		finish(f, m, worker, step)
		if now := m.Get(root); now != mine || m.Word(now, value) != 2 {
			f.Errorf("the object went to %#x, and is at %#x with the value %d", mine, now, m.Word(now, value))
		}
	})
}

func TestStoreRacesWithHealing(t *testing.T) {
	eachStep(t, []string{"young-relocate-start", "old-relocate-start"}, func(f *fixture, m *gcengine.Mutator, step string) {
		holder := holding(f, m, f.NewList(m, 2))
		daemon := reach(f, m, step)
		m.Get(holder)
		healer := f.Breaks.Hold("genzgc.heal")
		join := f.Spawn(m, func(m *gcengine.Mutator) { f.CheckList(m, m.Load(m.Get(holder), next), 2) })
		healer.Await(m)
		put(f, m, holder, 7)
		healer.Release()
		join()
		finish(f, m, daemon, step)
		young(f, m, 1)
		check(f, m, holder, 7)
	})
}

func TestGetAfterMarkEndRevivesNothing(t *testing.T) {
	eachStep(t, []string{"old-mark-end", "clearing", "finalizing", "references"}, func(f *fixture, m *gcengine.Mutator, step string) {
		strong := m.NewHandle(f.NewList(m, 3))
		live := m.NewHandle(m.NewReference(gcengine.Weak, m.Get(strong), gcengine.Nil, gcengine.Nil))
		dead := m.NewHandle(m.NewReference(gcengine.Weak, f.NewList(m, 3), gcengine.Nil, gcengine.Nil))
		daemon := reach(f, m, step)
		f.CheckList(m, m.Referent(m.Get(live)), 3)
		get := func(m *gcengine.Mutator) {
			if m.Referent(m.Get(dead)) != gcengine.Nil {
				f.Error("a dead referent was returned")
			}
		}
		if step == "old-mark-end" {
			f.WhileWaiting(m, get, daemon.Release)
		}
		get(m)
		daemon.Release()
	})
}

// A referent may be unmarked at the first mark end and live all the same: here it
// hangs on an ephemeron whose key was revived just before.
func TestGetAfterMarkEndWaitsForEphemerons(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		m.Push(f.NewList(m, 3))
		weak := m.NewHandle(m.NewReference(gcengine.Weak, m.Peek(), gcengine.Nil, gcengine.Nil))
		key := m.NewHandle(m.NewReference(gcengine.Weak, f.NewNode(m, 1), gcengine.Nil, gcengine.Nil))
		m.NewHandle(m.NewEphemeron(m.Referent(m.Get(key)), m.Pop()))
		daemon := reach(f, m, "old-mark")
		m.Push(m.Referent(m.Get(key)))
		daemon = f.Advance(m, daemon, "old-mark-end")
		f.WhileWaiting(m, func(m *gcengine.Mutator) { f.CheckList(m, m.Referent(m.Get(weak)), 3) }, daemon.Release)
		if n := f.Breaks.Hits("genzgc.old-mark-end"); n != 2 {
			f.Errorf("%d tries of mark end", n)
		}
	})
}

func TestYoungMarkingSeesReferentsReadAfterOldMarkEnd(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		revived := m.NewHandle(m.NewReference(gcengine.Weak, f.NewNode(m, 1), gcengine.Nil, gcengine.Nil))
		daemon := reach(f, m, "old-mark")
		m.Push(m.Referent(m.Get(revived))) // so that the first mark end fails
		daemon = f.Advance(m, daemon, "old-mark-end")
		from := m.NewHandle(m.NewReference(gcengine.Weak, f.NewList(m, 50), gcengine.Nil, gcengine.Nil))
		m.CollectYoung()
		daemon = f.Advance(m, daemon, "young-mark-start")
		to := holding(f, m, m.Referent(m.Get(from)))
		m.Clear(m.Get(from))
		finish(f, m, daemon, "old")
		check(f, m, to, 50)
	})
}

func TestEphemeronWaitsForFinalization(t *testing.T) {
	eachStep(t, []string{"clearing", "finalizing"}, func(f *fixture, m *gcengine.Mutator, step string) {
		finalizable := m.Define(gcengine.TypeSpec{Name: "finalizable", Finalizer: func(*gcengine.Mutator, gcengine.Ref) {}})
		m.Push(f.NewList(m, 3))
		ephemeron := m.NewHandle(m.NewEphemeron(m.New(finalizable), m.Pop()))
		daemon := reach(f, m, step)
		f.WhileWaiting(m, func(m *gcengine.Mutator) {
			_, list := m.Ephemeron(m.Get(ephemeron))
			f.CheckList(m, list, 3)
		}, daemon.Release)
	})
}

func TestThreadsStartExitAndBlockInEachStep(t *testing.T) {
	steps := append(youngSteps(), oldSteps()...)
	if testing.Short() {
		steps = []string{"young-mark-start", "young-relocate-start", "old-mark-start", "old-relocate-start"}
	}
	eachStep(t, steps, func(f *fixture, m *gcengine.Mutator, step string) {
		f.ThreadsComeAndGo(m, func() *heaptest.Hold { return reach(f, m, step) })
	})
}

func TestPinTakenAfterSelectionKeepsItsPage(t *testing.T) {
	eachStep(t, []string{"young-select", "old-select"}, func(f *fixture, m *gcengine.Mutator, step string) {
		root := m.NewHandle(f.NewList(m, 10))
		daemon := reach(f, m, step)
		list := m.Get(root)
		m.PinAmbiguous(uint64(list) + 11)
		m.Release(root)
		finish(f, m, daemon, step)
		if f.Counter("pages.pinned") != 1 {
			f.Errorf("%d pages were kept for a pin", f.Counter("pages.pinned"))
		}
		young(f, m, 2)
		m.Collect()
		f.CheckList(m, list, 10)
	})
}

func TestHeapClosesInEachStep(t *testing.T) {
	for _, step := range append(youngSteps(), oldSteps()...) {
		h, err := gcengine.New(gcengine.Config{Collector: "genzgc", HeapSize: 1 << 20})
		if err != nil {
			t.Fatal(err)
		}
		// With over half of the heap promoted, an old cycle is due.
		cycletest.Run(t, h, func(f *fixture, m *gcengine.Mutator) {
			hold := f.Breaks.Hold("genzgc." + step)
			m.NewHandle(m.NewArray(f.Bytes, 600<<10))
			f.Await(m, func() bool {
				return h.Run(func(m *gcengine.Mutator) error { m.CollectYoung(); return nil }) != nil || hold.Reached()
			})
		})
		if err := h.Close(); err != nil {
			t.Errorf("after %s: %v", step, err)
		}
	}
}

// A new hash makes the mutator look at the slots of all others, the dead included.
func TestHashingInEachStepKeepsHashesAndRevivesNothing(t *testing.T) {
	eachStep(t, append(youngSteps(), oldSteps()...), func(f *fixture, m *gcengine.Mutator, step string) {
		old, doomed := m.NewHandle(f.NewNode(m, 1)), m.NewHandle(f.NewNode(m, 2))
		weak := m.NewHandle(m.NewReference(gcengine.Weak, m.Get(doomed), gcengine.Nil, gcengine.Nil))
		m.IdentityHash(m.Get(doomed))
		m.IdentityHash(m.Get(old))
		m.Collect() // so that the slots hold addresses from before a move
		m.Release(doomed)
		fresh := m.NewHandle(f.NewNode(m, 3))
		hashes := func() [2]uint32 { return [...]uint32{m.IdentityHash(m.Get(old)), m.IdentityHash(m.Get(fresh))} }
		before, daemon := hashes(), reach(f, m, step)
		m.IdentityHash(f.NewNode(m, 4))
		during := hashes()
		finish(f, m, daemon, step)
		if !strings.HasPrefix(step, "young") && m.Referent(m.Get(weak)) != gcengine.Nil {
			f.Error("the dead object has survived the old cycle")
		}
		if young(f, m, 2); during != before || hashes() != before {
			f.Errorf("the hashes went from %d to %d and %d", before, during, hashes())
		}
	})
}

// Each read of a weak slot logs its object, for as long as that is unmarked.
func TestALogStaysSmallWhileTheMarkerIsHeldUp(t *testing.T) {
	eachStep(t, []string{"young-mark-start", "old-mark-start"}, func(f *fixture, m *gcengine.Mutator, step string) {
		weak := func(n uint64) (ref, list gcengine.Root) {
			list = m.NewHandle(f.NewList(m, n))
			return m.NewHandle(m.NewReference(gcengine.Weak, m.Get(list), gcengine.Nil, gcengine.Nil)), list
		}
		often, first := weak(1)
		once, second := weak(50)
		holder := holding(f, m, gcengine.Nil)
		if step != "young-mark-start" {
			m.Collect()
		}
		m.Release(first)
		m.Release(second)
		daemon, logs := reach(f, m, step), heaptest.Core(f.Heap).Meta.Account("mark-logs")
		for range 40_000 {
			m.Referent(m.Get(often))
		}
		// Only the spill can tell the marker of this list.
		list := m.Referent(m.Get(once))
		m.Store(m.Get(holder), next, list)
		m.Clear(m.Get(once))
		if used := logs.Used(); used > heaptest.HeapSize/50 {
			f.Errorf("the logs take %d bytes", used)
		}
		finish(f, m, daemon, step)
		check(f, m, holder, 50)
	})
}
