package zgc_test

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

func TestMutatorWinsRelocationAgainstCollector(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		old := f.newNode(m, 1)
		root := m.NewHandle(old)
		daemon := f.cycleTo(m, "relocate-start")
		worker := f.advance(m, daemon, "copied")

		mine := m.Get(root)
		m.SetWord(mine, value, 2) // which the worker's copy lacks
		daemon = f.advance(m, worker, "relocate")
		if now := m.Get(root); now != mine || now == old || m.Word(now, value) != 2 {
			t.Errorf("the object went from %#x to %#x, and is at %#x with the value %d", old, mine, now, m.Word(now, value))
		}
		if n := f.counter("relocated_by_gc"); n != 0 {
			t.Errorf("the worker that lost counted %d objects", n)
		}
		daemon.Release()
	})
}

func TestCollectorWinsRelocationAgainstMutator(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		root := m.NewHandle(f.newList(m, 2))
		daemon := f.cycleTo(m, "relocate-start")
		var got gcengine.Ref
		loser := f.breaks.Hold("zgc.copied")
		join := f.spawn(m, func(m *gcengine.Mutator) { got = m.Load(m.Get(root), next) })
		// The head is the mutator's; it is held again with a copy of the tail.
		loser.Await(m)
		loser = f.advance(m, loser, "copied")
		// The worker copies the tail, which lies first, and waits to free the page.
		worker := f.advance(m, daemon, "copied")
		worker.Release()
		await(t, m, func() bool { return f.counter("relocated_by_gc") == 1 })
		if n := f.counter("pages.relocated"); n != 0 {
			t.Error("the page was freed while a mutator was copying from it")
		}
		daemon = f.advance(m, loser, "relocate")
		join()
		if n := f.counter("relocated_by_mutator"); n != 1 || got != m.Load(m.Get(root), next) {
			t.Errorf("the mutator counted %d objects and got %#x for the tail at %#x", n, got, m.Load(m.Get(root), next))
		}
		f.checkList(m, m.Get(root), 2)
		daemon.Release()
	})
}

// await blocks until done returns true.
func await(t *testing.T, m *gcengine.Mutator, done func() bool) {
	t.Helper()
	m.Block(gcengine.Nil, func() {
		for deadline := time.Now().Add(time.Minute); !done() && time.Now().Before(deadline); {
			runtime.Gosched()
		}
	})
	if !done() {
		t.Fatal("the condition never came true")
	}
}

// eachColour runs body while a marked colour is good, and while remapped is.
// holder is a root of a node whose next slot is bad, and refers to a list of two.
func eachColour(t *testing.T, body func(f *fixture, m *gcengine.Mutator, holder gcengine.Root)) {
	t.Helper()
	for _, step := range []string{"mark-start", "relocate-start"} {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				holder := m.NewHandle(f.newList(m, 3))
				m.Collect() // so that marking has a word to remap
				daemon := f.cycleTo(m, step)
				m.Get(holder)
				body(f, m, holder)
				daemon.Release()
				m.Collect()
				f.checkList(m, m.Load(m.Get(holder), other), 2)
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
			holds[i] = f.breaks.Hold("zgc.heal")
			joins[i] = f.spawn(m, func(m *gcengine.Mutator) { got[i] = m.Load(m.Get(holder), next) })
			holds[i].Await(m)
		}
		before := f.counter("healed")
		for i := range got {
			holds[i].Release()
			joins[i]()
		}
		list := m.Load(m.Get(holder), next)
		if healed := f.counter("healed") - before; got[0] != list || got[1] != list || healed != 1 {
			f.Errorf("the mutators got %#x for %#x, and healed %d times", got, list, healed)
		}
		m.Store(m.Get(holder), other, list)
	})
}

func TestStoreRacesWithHealing(t *testing.T) {
	eachColour(t, func(f *fixture, m *gcengine.Mutator, holder gcengine.Root) {
		healer := f.breaks.Hold("zgc.heal")
		// What the healer has loaded ends up reachable only through a good slot.
		join := f.spawn(m, func(m *gcengine.Mutator) { m.Store(m.Get(holder), other, m.Load(m.Get(holder), next)) })
		healer.Await(m)
		stored := f.newNode(m, 7)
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
				weak := m.NewHandle(m.NewReference(gcengine.Weak, f.newList(m, 100), gcengine.Nil, gcengine.Nil))
				daemon := f.cycleTo(m, step)
				f.checkList(m, m.Referent(m.Get(weak)), 100)
				daemon = f.advance(m, daemon, "relocate")
				f.checkList(m, m.Referent(m.Get(weak)), 100)
				daemon.Release()
				if m.Collect(); m.Referent(m.Get(weak)) != gcengine.Nil {
					t.Error("the next cycle kept the referent too")
				}
			})
		})
	}
}

// whileWaiting runs body on another mutator, and calls release once that has
// stopped to wait for a verdict.
func (f *fixture) whileWaiting(m *gcengine.Mutator, body func(*gcengine.Mutator), release func()) {
	waiting := f.breaks.Hold("zgc.await-verdict")
	join := f.spawn(m, body)
	waiting.Await(m)
	waiting.Release()
	release()
	join()
}

func TestGetAfterMarkEndRevivesNothing(t *testing.T) {
	for _, step := range []string{"mark-end", "clearing", "finalizing", "references"} {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				strong := m.NewHandle(f.newList(m, 3))
				live := m.NewHandle(m.NewReference(gcengine.Weak, m.Get(strong), gcengine.Nil, gcengine.Nil))
				dead := m.NewHandle(m.NewReference(gcengine.Weak, f.newList(m, 3), gcengine.Nil, gcengine.Nil))
				daemon := f.cycleTo(m, step)
				f.checkList(m, m.Referent(m.Get(live)), 3)
				get := func(m *gcengine.Mutator) {
					if m.Referent(m.Get(dead)) != gcengine.Nil {
						t.Error("a dead referent was returned")
					}
				}
				want := 0
				if step == "mark-end" {
					want = 1
					f.whileWaiting(m, get, daemon.Release)
				}
				get(m)
				daemon.Release()
				if got := f.stalls("reference"); got != want {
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
		m.Push(f.newList(m, 3))
		weak := m.NewHandle(m.NewReference(gcengine.Weak, m.Peek(), gcengine.Nil, gcengine.Nil))
		key := m.NewHandle(m.NewReference(gcengine.Weak, f.newNode(m, 1), gcengine.Nil, gcengine.Nil))
		m.NewHandle(m.NewEphemeron(m.Referent(m.Get(key)), m.Pop()))
		daemon := f.cycleTo(m, "mark")
		m.Push(m.Referent(m.Get(key)))
		daemon = f.advance(m, daemon, "mark-end")
		f.whileWaiting(m, func(m *gcengine.Mutator) { f.checkList(m, m.Referent(m.Get(weak)), 3) }, daemon.Release)
	})
}

func TestEphemeronWaitsForFinalization(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		finalizable := m.Define(gcengine.TypeSpec{Name: "finalizable", Finalizer: func(*gcengine.Mutator, gcengine.Ref) {}})
		m.Push(f.newList(m, 3))
		ephemeron := m.NewHandle(m.NewEphemeron(m.New(finalizable), m.Pop()))
		daemon := f.cycleTo(m, "clearing")
		f.whileWaiting(m, func(m *gcengine.Mutator) {
			_, list := m.Ephemeron(m.Get(ephemeron))
			f.checkList(m, list, 3)
		}, daemon.Release)
	})
}

// deep is enough frames for several stack chunks.
const deep = 1500

func (f *fixture) pushFrames(m *gcengine.Mutator) {
	for i := range uint64(deep) {
		m.Push(f.newList(m, 1+i%3))
	}
}

func (f *fixture) popFrames(m *gcengine.Mutator) {
	for i := range uint64(deep) {
		f.checkList(m, m.Pop(), 1+(deep-1-i)%3)
	}
}

func TestThreadsStartExitAndBlockInEachPhase(t *testing.T) {
	for _, step := range steps() {
		t.Run(step, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				// Each thread moves a list to where only its log shows the marker.
				from := m.NewHandle(m.NewPair(f.node, f.newList(m, 50), gcengine.Nil))
				to := m.NewHandle(gcengine.Nil)
				move := func(m *gcengine.Mutator, from, to gcengine.Root) {
					list := m.Load(m.Get(from), next)
					m.Store(m.Get(from), next, gcengine.Nil)
					m.Set(to, m.NewPair(f.node, list, gcengine.Nil))
				}
				ready, inPhase, after := make(chan struct{}), make(chan struct{}), make(chan struct{})
				exits := f.spawn(m, func(m *gcengine.Mutator) {
					f.pushFrames(m)
					m.Block(gcengine.Nil, func() { ready <- struct{}{}; <-inPhase })
					move(m, from, to)
				})
				m.Block(gcengine.Nil, func() { <-ready })
				unwinds := f.spawn(m, func(m *gcengine.Mutator) {
					f.pushFrames(m)
					m.Block(gcengine.Nil, func() { ready <- struct{}{}; <-inPhase })
					f.popFrames(m)
				})
				m.Block(gcengine.Nil, func() { <-ready })

				daemon := f.cycleTo(m, step)
				close(inPhase)
				exits()
				unwinds()
				startsAndBlocks := f.spawn(m, func(m *gcengine.Mutator) {
					move(m, to, from)
					f.pushFrames(m)
					f.checkList(m, m.Block(f.newList(m, 5), func() { ready <- struct{}{}; <-after }), 5)
					f.popFrames(m)
				})
				m.Block(gcengine.Nil, func() { <-ready })
				daemon.Release()
				m.Collect()
				m.Collect()
				close(after)
				startsAndBlocks()
				f.checkList(m, m.Load(m.Get(from), next), 50)
			})
		})
	}
}

func TestStackIsHealedOnlyAsItIsUncovered(t *testing.T) {
	run(t, "", func(f *fixture, m *gcengine.Mutator) {
		f.pushFrames(m)
		for _, step := range []string{"mark-start", "relocate-start"} {
			daemon := f.cycleTo(m, step)
			var good []bool
			thread := heaptest.Thread(m)
			for chunk := thread.TopChunk(); chunk != nil; chunk = chunk.Below {
				good = append(good, chunk.Epoch.Load() == thread.Good)
			}
			if !slices.Equal(good, []bool{true, false, false}) {
				t.Errorf("after %s the chunks that are good, from the top: %v", step, good)
			}
			f.advance(m, daemon, "relocate").Release()
		}
		f.popFrames(m)
	})
}

func TestRelocationWithNoFreePage(t *testing.T) {
	for _, first := range []string{"collector", "mutator"} {
		t.Run(first, func(t *testing.T) {
			run(t, "", func(f *fixture, m *gcengine.Mutator) {
				const nodes = 3000
				list := m.NewHandle(gcengine.Nil)
				for v := range uint64(nodes) {
					m.NewArray(f.bytes, 100)
					m.Set(list, m.NewPair(f.node, m.Get(list), gcengine.Nil))
					m.SetWord(m.Get(list), value, v+1)
				}
				daemon := f.cycleTo(m, "select")
				for f.heap.Stats().UsedBytes < heaptest.HeapSize {
					m.NewArray(f.bytes, 8<<10-8)
				}
				daemon = f.advance(m, daemon, "relocate-start")
				if first == "mutator" {
					f.checkList(m, m.Get(list), nodes)
					if f.counter("in_place") == 0 || f.stalls("relocation") == 0 {
						t.Error("the mutator reported no compaction in place")
					}
				}
				daemon = f.advance(m, daemon, "relocate")
				f.checkList(m, m.Get(list), nodes)
				if f.counter("in_place") == 0 || f.heap.Stats().UsedBytes == heaptest.HeapSize {
					t.Errorf("%d pages were compacted in place, and %d bytes are used", f.counter("in_place"), f.heap.Stats().UsedBytes)
				}
				daemon.Release()
			})
		})
	}
}
