package zgc_test

import (
	"slices"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

func TestMutatorWinsRelocationAgainstCollector(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		old := f.NewNode(m, 1)
		root := m.NewHandle(old)
		daemon := f.CycleTo(m, "relocate-start")
		worker := f.Advance(m, daemon, "copied")

		mine := m.Get(root)
		m.SetWord(mine, value, 2) // which the worker's copy lacks
		daemon = f.Advance(m, worker, "relocate")
		if now := m.Get(root); now != mine || now == old || m.Word(now, value) != 2 {
			t.Errorf("the object went from %#x to %#x, and is at %#x with the value %d", old, mine, now, m.Word(now, value))
		}
		if n := f.Counter("relocated_by_gc"); n != 0 {
			t.Errorf("the worker that lost counted %d objects", n)
		}
		daemon.Release()
	})
}

func TestCollectorWinsRelocationAgainstMutator(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		root := m.NewHandle(f.NewList(m, 2))
		daemon := f.CycleTo(m, "relocate-start")
		var got gcengine.Ref
		loser := f.Breaks.Hold("zgc.copied")
		join := f.Spawn(m, func(m *gcengine.Mutator) { got = m.Load(m.Get(root), next) })
		// The head is the mutator's; it is held again with a copy of the tail.
		loser.Await(m)
		loser = f.Advance(m, loser, "copied")
		// The worker copies the tail, which lies first, and waits to free the page.
		worker := f.Advance(m, daemon, "copied")
		worker.Release()
		f.Await(m, func() bool { return f.Counter("relocated_by_gc") == 1 })
		if n := f.Counter("pages.relocated"); n != 0 {
			t.Error("the page was freed while a mutator was copying from it")
		}
		daemon = f.Advance(m, loser, "relocate")
		join()
		if n := f.Counter("relocated_by_mutator"); n != 1 || got != m.Load(m.Get(root), next) {
			t.Errorf("the mutator counted %d objects and got %#x for the tail at %#x", n, got, m.Load(m.Get(root), next))
		}
		f.CheckList(m, m.Get(root), 2)
		daemon.Release()
	})
}

// eachColour runs body while a marked colour is good, and while remapped is.
// holder is a root of a node whose next slot is bad, and refers to a list of two.
func eachColour(t *testing.T, body func(f *fixture, m *gcengine.Mutator, holder gcengine.Root)) {
	t.Helper()
	for _, step := range []string{"mark-start", "relocate-start"} {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				holder := m.NewHandle(f.NewList(m, 3))
				m.Collect() // so that marking has a word to remap
				daemon := f.CycleTo(m, step)
				m.Get(holder)
				body(f, m, holder)
				daemon.Release()
				m.Collect()
				f.CheckList(m, m.Load(m.Get(holder), other), 2)
			})
		})
	}
}

func TestTwoMutatorsHealOneSlot(t *testing.T) {
	eachColour(t, func(f *fixture, m *gcengine.Mutator, holder gcengine.Root) {
		var got [2]gcengine.Ref
		var holds [2]*heaptest.Hold
		var joins [2]func()
		for i := range got {
			holds[i] = f.Breaks.Hold("zgc.heal")
			joins[i] = f.Spawn(m, func(m *gcengine.Mutator) { got[i] = m.Load(m.Get(holder), next) })
			holds[i].Await(m)
		}
		before := f.Counter("healed")
		for i := range got {
			holds[i].Release()
			joins[i]()
		}
		list := m.Load(m.Get(holder), next)
		if healed := f.Counter("healed") - before; got[0] != list || got[1] != list || healed != 1 {
			f.Errorf("the mutators got %#x for %#x, and healed %d times", got, list, healed)
		}
		m.Store(m.Get(holder), other, list)
	})
}

func TestStoreRacesWithHealing(t *testing.T) {
	eachColour(t, func(f *fixture, m *gcengine.Mutator, holder gcengine.Root) {
		healer := f.Breaks.Hold("zgc.heal")
		// What the healer has loaded ends up reachable only through a good slot.
		join := f.Spawn(m, func(m *gcengine.Mutator) { m.Store(m.Get(holder), other, m.Load(m.Get(holder), next)) })
		healer.Await(m)
		stored := f.NewNode(m, 7)
		m.Store(m.Get(holder), next, stored)
		healer.Release()
		join()
		if got := m.Load(m.Get(holder), next); got != stored {
			f.Errorf("healing replaced the stored %#x by %#x", stored, got)
		}
	})
}

func TestGetDuringMarkingKeepsReferent(t *testing.T) {
	for _, step := range []string{"mark-start", "mark"} {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				weak := m.NewHandle(m.NewReference(gcengine.Weak, f.NewList(m, 100), gcengine.Nil, gcengine.Nil))
				daemon := f.CycleTo(m, step)
				f.CheckList(m, m.Referent(m.Get(weak)), 100)
				daemon = f.Advance(m, daemon, "relocate")
				f.CheckList(m, m.Referent(m.Get(weak)), 100)
				daemon.Release()
				if m.Collect(); m.Referent(m.Get(weak)) != gcengine.Nil {
					t.Error("the next cycle kept the referent too")
				}
			})
		})
	}
}

func TestGetAfterMarkEndRevivesNothing(t *testing.T) {
	for _, step := range []string{"mark-end", "clearing", "finalizing", "references"} {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				strong := m.NewHandle(f.NewList(m, 3))
				live := m.NewHandle(m.NewReference(gcengine.Weak, m.Get(strong), gcengine.Nil, gcengine.Nil))
				dead := m.NewHandle(m.NewReference(gcengine.Weak, f.NewList(m, 3), gcengine.Nil, gcengine.Nil))
				daemon := f.CycleTo(m, step)
				f.CheckList(m, m.Referent(m.Get(live)), 3)
				get := func(m *gcengine.Mutator) {
					if m.Referent(m.Get(dead)) != gcengine.Nil {
						t.Error("a dead referent was returned")
					}
				}
				want := 0
				if step == "mark-end" {
					want = 1
					f.WhileWaiting(m, get, daemon.Release)
				}
				get(m)
				daemon.Release()
				if got := f.Stalls("reference"); got != want {
					t.Errorf("%d stalls for references, want %d", got, want)
				}
			})
		})
	}
}

// A referent may be unmarked at mark end and live all the same: here it hangs on
// an ephemeron whose key was revived just before.
func TestGetAfterMarkEndWaitsForEphemerons(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		m.Push(f.NewList(m, 3))
		weak := m.NewHandle(m.NewReference(gcengine.Weak, m.Peek(), gcengine.Nil, gcengine.Nil))
		key := m.NewHandle(m.NewReference(gcengine.Weak, f.NewNode(m, 1), gcengine.Nil, gcengine.Nil))
		m.NewHandle(m.NewEphemeron(m.Referent(m.Get(key)), m.Pop()))
		daemon := f.CycleTo(m, "mark")
		m.Push(m.Referent(m.Get(key)))
		daemon = f.Advance(m, daemon, "mark-end")
		f.WhileWaiting(m, func(m *gcengine.Mutator) { f.CheckList(m, m.Referent(m.Get(weak)), 3) }, daemon.Release)
	})
}

func TestEphemeronWaitsForFinalization(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		finalizable := m.Define(gcengine.TypeSpec{Name: "finalizable", Finalizer: func(*gcengine.Mutator, gcengine.Ref) {}})
		m.Push(f.NewList(m, 3))
		ephemeron := m.NewHandle(m.NewEphemeron(m.New(finalizable), m.Pop()))
		daemon := f.CycleTo(m, "clearing")
		f.WhileWaiting(m, func(m *gcengine.Mutator) {
			_, list := m.Ephemeron(m.Get(ephemeron))
			f.CheckList(m, list, 3)
		}, daemon.Release)
	})
}

func TestThreadsStartExitAndBlockInEachPhase(t *testing.T) {
	for _, step := range steps() {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				f.ThreadsComeAndGo(m, func() *heaptest.Hold { return f.CycleTo(m, step) })
			})
		})
	}
}

func TestStackIsHealedOnlyAsItIsUncovered(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		f.PushFrames(m)
		for _, step := range []string{"mark-start", "relocate-start"} {
			daemon := f.CycleTo(m, step)
			var good []bool
			thread := heaptest.Thread(m)
			for chunk := thread.TopChunk(); chunk != nil; chunk = chunk.Below {
				good = append(good, chunk.Epoch.Load() == thread.Good)
			}
			if !slices.Equal(good, []bool{true, false, false}) {
				t.Errorf("after %s the chunks that are good, from the top: %v", step, good)
			}
			f.Advance(m, daemon, "relocate").Release()
		}
		f.PopFrames(m)
	})
}

func TestRelocationWithNoFreePage(t *testing.T) {
	for _, first := range []string{"collector", "mutator"} {
		t.Run(first, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				const nodes = 3000
				list := m.NewHandle(gcengine.Nil)
				for v := range uint64(nodes) {
					m.NewArray(f.Bytes, 100)
					m.Set(list, m.NewPair(f.Node, m.Get(list), gcengine.Nil))
					m.SetWord(m.Get(list), value, v+1)
				}
				daemon := f.CycleTo(m, "select")
				for f.Heap.Stats().UsedBytes < heaptest.HeapSize {
					m.NewArray(f.Bytes, 8<<10-8)
				}
				daemon = f.Advance(m, daemon, "relocate-start")
				if first == "mutator" {
					f.CheckList(m, m.Get(list), nodes)
					if f.Counter("in_place") == 0 || f.Stalls("relocation") == 0 {
						t.Error("the mutator reported no compaction in place")
					}
				}
				daemon = f.Advance(m, daemon, "relocate")
				f.CheckList(m, m.Get(list), nodes)
				if f.Counter("in_place") == 0 || f.Heap.Stats().UsedBytes == heaptest.HeapSize {
					t.Errorf("%d pages were compacted in place, and %d bytes are used", f.Counter("in_place"), f.Heap.Stats().UsedBytes)
				}
				daemon.Release()
			})
		})
	}
}
