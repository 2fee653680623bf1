// Package modeltest applies seeded random operations to a heap and to a plain Go
// graph, and compares the two.
//
// Threads take turns, under one lock, to operate on the shared graph. Between
// turns they allocate private garbage and race on one slot, so a collection can
// begin at any safepoint of any operation. The model is never told of such a
// collection. It keeps two bounds instead:
//
//   - Nothing reachable is cleared or finalized, ever. Reachability grows only
//     where a weak edge is read, a queue is polled or a finalizer runs. Just
//     before each of those the oracle notes what has become unreachable, and
//     only that may be found cleared later.
//   - After a full collection that the model asked for, everything unreachable
//     is cleared, queued or finalized, in the order of strengths.
//
// A subtest is named after its seed. With one thread and a collector that stops
// the world, -model.seed replays it exactly; otherwise the interleaving varies.
package modeltest

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
	"github.com/gcfarm/gcfarm/internal/testing/slow"
)

var (
	onlySeed = flag.Uint64("model.seed", 0, "run the model test with this seed alone")
	seeds    = flag.Uint64("model.seeds", 0, "run the model test with so many seeds")
)

// Config says what to test. Only Collector is required.
type Config struct {
	Collector string
	// Options are written "a=1 b=2". Unless they say otherwise, odd seeds keep
	// all soft referents and even seeds clear them.
	Options  string
	HeapSize int64
	Verify   bool
	// Threads is the number of mutators, 1 by default.
	Threads int
	// Steps is the number of operations on the graph, 2,000 by default.
	Steps int
	// Garbage is the bytes allocated between them, in all: by default twice
	// the heap, or enough for 100 collections under stress.
	// Both defaults shrink under the race detector.
	Garbage int64
	// Seeds are tried in turn, from FirstSeed on. Both are 1 by default.
	Seeds, FirstSeed uint64
	// StrayWords adds ambiguous words that point anywhere in the heap, at dead
	// objects and free memory too.
	StrayWords bool
	// Prepare is called before any mutator runs, and Inspect after the last.
	Prepare, Inspect func(t *testing.T, h *gcengine.Heap)
}

// Run runs the model test, a subtest for each seed.
func Run(t *testing.T, c Config) {
	t.Helper()
	first, n := cmp.Or(c.FirstSeed, 1), cmp.Or(*seeds, c.Seeds, 1)
	if *onlySeed != 0 {
		first, n = *onlySeed, 1
	}
	for seed := first; seed < first+n; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(st *testing.T) {
			if err := Try(st, c, seed); err != nil {
				st.Fatalf("%v\nreplay with: -run '%s' -model.seed=%d", err, t.Name(), seed)
			}
		})
	}
}

// Matrix runs the model test with 1 to 4 threads, with and without Verify and
// stress, and otherwise as c says. Without the tag "slow" it verifies only one variant.
func Matrix(t *testing.T, c Config) {
	t.Helper()
	for i, v := range []struct {
		threads int
		verify  bool
		options string
	}{
		{1, true, ""}, {1, true, "stress=16KiB"}, {2, false, "stress=8KiB gc-threads=3"},
		{3, true, "stress=64KiB refs-per-thread=0"}, {4, true, "gc-threads=1"}, {4, false, ""},
	} {
		if mem.Race && (v.threads == 1 || v.options == "gc-threads=1") {
			continue // the other variants have more to race
		}
		if !slow.Asked && !mem.Race && v.threads != 3 && v.verify {
			continue
		}
		variant := c
		variant.Threads, variant.Verify, variant.Options = v.threads, v.verify, v.options+" "+c.Options
		variant.FirstSeed = c.FirstSeed + uint64(1001*i+1)
		name := fmt.Sprintf("threads=%d,verify=%t,stress=%s", v.threads, v.verify, cmp.Or(heaptest.Options(variant.Options)["stress"], "off"))
		t.Run(name, func(t *testing.T) { Run(t, variant) })
	}
}

// Try runs one seed and returns the first difference between heap and model.
func Try(t *testing.T, c Config, seed uint64) error {
	t.Helper()
	options := heaptest.Options([]string{"soft-policy=always-clear", "soft-policy=lru-max-heap"}[seed%2], c.Options)
	h := heaptest.Open(t, gcengine.Config{Collector: c.Collector, HeapSize: c.HeapSize, Options: options, Verify: c.Verify && heaptest.Verify})
	core := heaptest.Core(h)
	// With the clock at a standstill, a policy by age keeps every referent.
	core.Clock = func() time.Duration { return 0 }
	if seed%3 == 0 {
		core.OnBreakpoint = func(string, *vm.Thread) { runtime.Gosched() }
	}
	if c.Prepare != nil {
		c.Prepare(t, h)
	}

	w := &world{
		config: c, heap: h, core: core, collects: heaptest.Collects(h),
		random: rand.New(rand.NewPCG(seed, 0)), steps: cmp.Or(c.Steps, max(heaptest.Scale(2000), 500)),
		graph: graph{keepsSoft: options["soft-policy"] != "always-clear", byID: map[uint64]*node{}},
	}
	size := int64(core.Objects.Size())
	garbage := cmp.Or(c.Garbage, int64(heaptest.Scale(int(cmp.Or(100*core.Options.Size("stress"), 2*size)))))
	if !w.collects {
		garbage = min(garbage, size/4)
	}
	w.garbagePerStep = int(garbage) / w.steps

	w.live(0, (*thread).setUp)
	var threads sync.WaitGroup
	for i := range max(c.Threads, 1) {
		threads.Go(func() {
			for life := uint64(i) << 32; w.live(seed+life, (*thread).work); life++ {
				continue
			}
		})
	}
	threads.Wait()
	w.live(0, (*thread).finish)
	if w.err == nil && c.Inspect != nil {
		c.Inspect(t, h)
	}
	return w.err
}

// difference is the panic that ends a thread when heap and model disagree.
type difference struct{ error }

func failf(format string, args ...any) { panic(difference{fmt.Errorf(format, args...)}) }

// live runs body as a new mutator, and reports whether steps are left.
func (w *world) live(seed uint64, body func(*thread)) bool {
	t := &thread{world: w, private: rand.New(rand.NewPCG(seed, 1))}
	err := w.heap.Run(func(m *gcengine.Mutator) (err error) {
		defer func() {
			switch r := recover().(type) {
			case nil:
			case difference:
				err = r.error
			default:
				panic(r)
			}
		}()
		t.m = m
		if t.takeTurn(); w.err == nil {
			body(t)
		}
		return nil
	})
	// A thread keeps its turn until it is gone, since its frames are roots
	// until then.
	if !t.hasTurn {
		w.turn.Lock()
	}
	defer w.turn.Unlock()
	w.forget(t)
	if err != nil && w.err == nil {
		w.err = errors.Join(err, fmt.Errorf("in step %d (%s), %d collections in", w.step, w.doing, w.core.Collections()))
	}
	return w.err == nil && w.step < w.steps
}
