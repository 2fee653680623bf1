package gang

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// tree is a trace of the complete tree in which node n has the children
// n*fanOut+1 and on.
type tree struct {
	*Gang
	pool     *Pool
	counters event.Counters
	visits   []atomic.Int32
	visited  atomic.Int64
	onVisit  func(*Worker)
}

func newTree(t *testing.T, threads, nodes, fanOut int) *tree {
	meta := mem.NewMetadata()
	tr := &tree{pool: NewPool(threads), visits: make([]atomic.Int32, nodes)}
	t.Cleanup(func() { tr.pool.Close(); meta.Release() })
	tr.Gang = New(Env{Threads: threads, Events: event.NewStream(), Counters: &tr.counters, Meta: meta}, func(w *Worker) {
		for w.More() {
			w.N--
			n := int(w.Stack[w.N])
			tr.visits[n].Add(1)
			tr.visited.Add(1)
			for child := n*fanOut + 1; child < min((n+1)*fanOut+1, nodes); child++ {
				w.Push(uint64(child))
			}
			if tr.onVisit != nil {
				tr.onVisit(w)
			}
		}
	})
	return tr
}

// root has two parts, so that the pool is called at once.
func root() Job {
	return Job{Parts: 2, Eager: true, Do: func(w *Worker, part int) {
		if part == 0 {
			w.Push(0)
		}
	}}
}

func (tr *tree) expectVisits(t *testing.T, want int) {
	t.Helper()
	for n := range tr.visits {
		if got := tr.visits[n].Load(); int(got) != want {
			t.Fatalf("node %d was visited %d times, want %d", n, got, want)
		}
	}
	if !tr.Empty() {
		t.Fatal("entries are left")
	}
}

func TestRunEndsExactlyWhenAllIsDone(t *testing.T) {
	for _, threads := range []int{1, 2, 5} {
		for _, fanOut := range []int{1, 2, 3 * StackSize} {
			tr := newTree(t, threads, 4000, fanOut)
			for run := 1; run <= 40; run++ {
				if !tr.Run(tr.pool, root()) {
					t.Fatal("the run was interrupted")
				}
				tr.expectVisits(t, run)
			}
		}
	}
}

func TestEachPartOfEachJobRunsOnce(t *testing.T) {
	tr := newTree(t, 4, 300, 2)
	job := func(first, parts int) Job {
		return Job{Parts: parts, Eager: true, Do: func(_ *Worker, part int) { tr.visits[first+part].Add(1) }}
	}
	tr.Run(tr.pool, job(0, 100), job(0, 0), job(100, 1), job(101, 199))
	tr.expectVisits(t, 1)
}

func TestIdleWorkersSteal(t *testing.T) {
	tr := newTree(t, 3, 4*StackSize, 4*StackSize)
	var first atomic.Pointer[Worker]
	var shared atomic.Bool
	tr.onVisit = func(w *Worker) {
		// The root's worker stops, with full sections, until another has one.
		if !first.CompareAndSwap(nil, w) && first.Load() != w {
			shared.Store(true)
		}
		for deadline := time.Now().Add(time.Minute); !shared.Load() && time.Now().Before(deadline); {
			runtime.Gosched()
		}
		if w.Solo {
			t.Error("a worker counts as alone beside the pool")
		}
	}
	tr.Run(tr.pool, root())
	tr.expectVisits(t, 1)
	if !shared.Load() || tr.counters.Get("gc.steals").Load() == 0 {
		t.Errorf("no work was stolen: %v", tr.counters.Snapshot())
	}
}

func TestAnInterruptedTraceGoesOnInAnotherPool(t *testing.T) {
	tr, alone := newTree(t, 4, 100_000, 3), NewPool(1)
	defer alone.Close()
	var limit atomic.Int64
	tr.Interrupt = func() bool { return tr.visited.Load() >= limit.Load() }
	tr.Donate([]uint64{0})
	runs := 0
	for ; !tr.Empty(); runs++ {
		limit.Add(7000)
		tr.Run([]*Pool{tr.pool, alone}[runs%2], Job{Parts: 2, Eager: true, Do: func(*Worker, int) {}})
	}
	if tr.expectVisits(t, 1); runs < 14 {
		t.Errorf("the trace took only %d runs", runs)
	}
}

func TestDiscardDropsEverything(t *testing.T) {
	tr := newTree(t, 2, 1, 1)
	tr.Donate(make([]uint64, 2*StackSize))
	for range 2 * StackSize {
		tr.Workers[1].Push(0)
	}
	tr.Discard()
	tr.Run(tr.pool)
	tr.expectVisits(t, 0)
}
