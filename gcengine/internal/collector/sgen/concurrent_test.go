package sgen_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// cycle is a concurrent major collection under a test's control.
type cycle struct {
	cells
	t           *testing.T
	heap        *gcengine.Heap
	breakpoints *heaptest.Breakpoints
}

func withCycle(t *testing.T, test func(c cycle)) {
	for _, options := range []string{"remset=cards", "remset=ssb ref-discovery=referent"} {
		// Under stress every minor collection starts a cycle; at this interval
		// none is forced.
		h := heaptest.New(t, "sgen", "major=marksweep-conc stress=1GiB", options)
		heaptest.Inline(t, h)
		breakpoints := heaptest.NewBreakpoints(t, h)
		heaptest.Run(t, h, func(m *gcengine.Mutator) { test(cycle{newCells(m), t, h, breakpoints}) })
	}
}

// startAndHold starts a cycle and waits until it reaches a breakpoint.
func (c cycle) startAndHold(name string) *heaptest.Hold {
	hold := c.breakpoints.Hold(name)
	c.m.CollectYoung()
	hold.Await(c.m)
	return hold
}

// finish lets a held cycle run to its end.
func (c cycle) finish(hold *heaptest.Hold) {
	majors := heaptest.Counter(c.t, c.heap, "sgen.major")
	hold.Release()
	for heaptest.Counter(c.t, c.heap, "sgen.major") == majors {
		c.m.Poll()
	}
}

// weaklyHeld returns a weak reference to an old object that is otherwise dead.
func (c cycle) weaklyHeld(values ...uint64) []gcengine.Root {
	var strong, weak []gcengine.Root
	for _, value := range values {
		root := c.m.NewHandle(c.new(value))
		strong, weak = append(strong, root), append(weak, watch(c.m, c.m.Get(root)))
	}
	c.m.Collect()
	for _, root := range strong {
		c.m.Release(root)
	}
	return weak
}

// unmarked reads a referent past the weak barrier, and so gives an object that the
// marker has not seen, as a load from an object that it has yet to scan would.
func (c cycle) unmarked(weak gcengine.Root) gcengine.Ref {
	return gcengine.Ref(heaptest.Thread(c.m).Load(mem.Addr(c.m.Get(weak)).Slot(object.ReferentSlot)))
}

func TestAReferentReadDuringMarkingLivesThroughTheCycle(t *testing.T) {
	for _, breakpoint := range []string{"sgen.mark-start", "sgen.finish"} {
		withCycle(t, func(c cycle) {
			m, weak := c.m, c.weaklyHeld(1, 2, 3)
			hold := c.startAndHold(breakpoint)
			m.Referent(m.Get(weak[0]))
			m.Block(gcengine.Nil, heaptest.Go(t, c.heap, func(m *gcengine.Mutator) { m.Referent(m.Get(weak[1])) }))
			c.finish(hold)
			for i, w := range weak {
				if alive(m, w) != (i < 2) {
					t.Errorf("read at %s, referent %d: alive = %v", breakpoint, i, alive(m, w))
				}
			}
		})
	}
}

func TestADaemonThatLosesTheRaceForAPauseAddsNone(t *testing.T) {
	withCycle(t, func(c cycle) {
		hold, end := c.startAndHold("sgen.finish"), c.breakpoints.Hold("sgen.cycle-end")
		before, stop := len(c.heap.Stats().Pauses), c.breakpoints.Hold("sgen.stop")
		hold.Release()
		stop.Await(c.m)
		stop.Overtake(c.m, c.m.CollectYoung)
		end.Await(c.m)
		if pauses := c.heap.Stats().Pauses[before:]; len(pauses) != 1 {
			t.Errorf("the cycle ended with the pauses %v", pauses)
		}
		wantCounter(t, c.heap, "sgen.major", 1)
	})
}

func TestPrecleaningDropsReferentsMarkedSinceDiscovery(t *testing.T) {
	withCycle(t, func(c cycle) {
		m, holder := c.m, c.old(c.new(0))
		weak := c.weaklyHeld(1, 2)
		hold := c.startAndHold("sgen.preclean")
		rescued := c.unmarked(weak[0])
		m.Store(m.Get(holder), 0, rescued)
		c.finish(hold)

		wantCounter(t, c.heap, "refs.precleaned", 1)
		wantCounter(t, c.heap, "refs.weak.cleared", 1)
		if !alive(m, weak[0]) || alive(m, weak[1]) {
			t.Error("the rescued referent must live, and the other must not")
		}
	})
}

// Once the daemon is done, only the finishing pause can see these edges.
func TestFinishingPauseFindsLateEdges(t *testing.T) {
	withCycle(t, func(c cycle) {
		m, holder := c.m, c.old(c.new(0))
		weak := c.weaklyHeld(0, 1, 2, 3, 4, 5)
		hold := c.startAndHold("sgen.finish")
		referent := func(i int) gcengine.Ref { return c.unmarked(weak[i]) }

		obj := referent(0)
		m.Store(m.Get(holder), 0, obj)
		m.NewHandle(referent(1))
		m.Pin(referent(2))
		for i, promoted := range map[int]bool{3: true, 4: false} {
			young := m.NewHandle(c.new(0))
			obj = referent(i)
			m.Store(m.Get(young), 0, obj)
			if promoted {
				m.CollectYoung()
			} else {
				m.Pin(m.Get(young))
			}
		}
		c.finish(hold)
		for i, w := range weak {
			if alive(m, w) != (i < 5) {
				t.Errorf("referent %d: alive = %v", i, alive(m, w))
			}
		}
	})
}

func TestAbandonedDiscoveryLeavesNoTrace(t *testing.T) {
	for _, breakpoint := range []string{"sgen.mark-start", "sgen.preclean", "sgen.finish"} {
		withCycle(t, func(c cycle) {
			m, weak := c.m, c.weaklyHeld(1, 2)
			hold := c.startAndHold(breakpoint)
			strong := m.NewHandle(m.Referent(m.Get(weak[0])))
			m.Collect()
			hold.Release()
			wantCounter(t, c.heap, "sgen.abandoned_cycles", 1)
			wantCounter(t, c.heap, "refs.weak.cleared", 1)
			if !alive(m, weak[0]) || alive(m, weak[1]) {
				t.Errorf("%s: the rescued referent must live, and the other must not", breakpoint)
			}

			// The reference that was on the abandoned list can be discovered again.
			m.Release(strong)
			c.finish(c.startAndHold("sgen.finish"))
			if alive(m, weak[0]) {
				t.Errorf("%s: the next cycle did not clear the reference", breakpoint)
			}
		})
	}
}

func TestConcurrentMajorDissolvesCement(t *testing.T) {
	withCycle(t, func(c cycle) {
		const slots = 1500
		m := c.m
		array, obj := c.old(m.NewArray(c.array, slots)), c.new(7)
		pin := m.Pin(obj)
		m.Fill(m.Get(array), 0, slots, obj)
		hold := c.startAndHold("sgen.finish")
		m.Unpin(pin)
		m.CollectYoung()
		wantCounter(t, c.heap, "sgen.cemented_objects", 1)
		c.finish(hold)
		if last := m.Load(m.Get(array), slots-1); last == obj || c.value(last) != 7 {
			t.Error("the cemented object was not promoted")
		}
	})
}
