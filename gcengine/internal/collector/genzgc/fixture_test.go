package genzgc_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/cycletest"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// The slots of a node.
const next, other, value = cycletest.Next, cycletest.Other, cycletest.Value

type fixture = cycletest.Fixture

// youngSteps are the breakpoints of a young cycle, in order.
func youngSteps() []string {
	return strings.Fields("young-mark-start young-mark young-mark-end young-select young-relocate-start young-relocate")
}

// oldSteps are those of an old cycle, but for the young cycle within it.
func oldSteps() []string {
	return strings.Fields("old-mark-start old-mark old-mark-end clearing finalizing references old-select old-relocate-start old-relocate")
}

// run runs body twice. The verifier checks much, but it bypasses the inlined paths
// and empties the threads' buffers before each pause. So the second heap has none,
// and only poisons what it frees. With the clock stopped, no old cycle falls due.
func run(t *testing.T, options string, body func(f *fixture, m *gcengine.Mutator)) {
	t.Helper()
	for _, verify := range []bool{true, false} {
		t.Run(fmt.Sprint("verify=", verify), func(t *testing.T) {
			h := heaptest.Open(t, gcengine.Config{Collector: "genzgc", Options: heaptest.Options(options), Verify: verify})
			heaptest.Core(h).Clock = func() time.Duration { return 0 }
			cycletest.Run(t, h, func(f *fixture, m *gcengine.Mutator) {
				heaptest.Core(h).Verifying = true
				body(f, m)
			})
		})
	}
}

// eachStep is run, for each of some steps. Joint cycles have the steps of old ones.
func eachStep(t *testing.T, steps []string, body func(f *fixture, m *gcengine.Mutator, step string)) {
	t.Helper()
	for _, step := range steps {
		atStep := func(f *fixture, m *gcengine.Mutator) { body(f, m, step) }
		t.Run(step, func(t *testing.T) { run(t, "", atStep) })
		if !strings.HasPrefix(step, "young") {
			t.Run("joint-"+step, func(t *testing.T) { run(t, "joint-cycles=always", atStep) })
		}
	}
}

// young runs so many routine cycles to their end.
func young(f *fixture, m *gcengine.Mutator, cycles int) {
	for range cycles {
		before := f.Counter("young_cycles")
		m.CollectYoung()
		f.Await(m, func() bool { return f.Counter("young_cycles") > before })
	}
}

// reach starts the kind of cycle that has a step, and returns once the daemon is
// held there.
func reach(f *fixture, m *gcengine.Mutator, step string) *heaptest.Hold {
	if strings.HasPrefix(step, "young") {
		return f.CycleTo(m, step)
	}
	hold := f.Breaks.Hold("genzgc." + step)
	f.Cleanup(heaptest.Go(f.T, f.Heap, (*gcengine.Mutator).Collect))
	f.Cleanup(hold.Release)
	hold.Await(m)
	return hold
}

// finish lets the cycle that is held after a step run to its end.
func finish(f *fixture, m *gcengine.Mutator, daemon *heaptest.Hold, step string) {
	counter := "old_cycles"
	if strings.HasPrefix(step, "young") {
		counter = "young_cycles"
	}
	before := f.Counter(counter)
	daemon.Release()
	f.Await(m, func() bool { return f.Counter(counter) > before })
}

// holding returns the root of a new node whose next slot holds obj.
func holding(f *fixture, m *gcengine.Mutator, obj gcengine.Ref) gcengine.Root {
	return m.NewHandle(m.NewPair(f.Node, obj, gcengine.Nil))
}

// put stores a new list of n in the next slot of a root's node.
func put(f *fixture, m *gcengine.Mutator, holder gcengine.Root, n uint64) {
	list := f.NewList(m, n)
	m.Store(m.Get(holder), next, list)
}

func check(f *fixture, m *gcengine.Mutator, holder gcengine.Root, n uint64) {
	f.Helper()
	f.CheckList(m, m.Load(m.Get(holder), next), n)
}
