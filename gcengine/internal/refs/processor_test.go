package refs_test

import (
	"sync"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const workers = 4

// rig is a marker, driven step by step, over a heap whose own collector does
// nothing. Refs therefore stay valid.
type rig struct {
	*trace.Marker
	t      *testing.T
	m      *gcengine.Mutator
	heap   *gcengine.Heap
	core   *vm.Heap
	plain  gcengine.Type
	leader *gang.Worker
}

func withRig(t *testing.T, test func(r *rig)) {
	h := heaptest.New(t, "nogc", "gc-threads=4")
	core := heaptest.Core(h)
	area := trace.NewArea(core.Meta.Account("area"), core.Objects.End, 12)
	area.Set(core.Objects, trace.Mark)
	marker := trace.NewMarker(core.TraceEnv(), area, mem.NewBitmap(core.Meta.Account("marks"), core.Objects.End))
	marker.Refs.Begin(false)
	heaptest.Run(t, h, func(m *gcengine.Mutator) {
		test(&rig{marker, t, m, h, core, m.Define(gcengine.TypeSpec{Name: "Plain", Refs: 1}), marker.Gang.Workers[0]})
	})
}

func (r *rig) weak() (ref, referent gcengine.Ref) {
	referent = r.m.New(r.plain)
	return r.m.NewReference(gcengine.Weak, referent, gcengine.Nil, gcengine.Nil), referent
}

func (r *rig) mark(objects ...gcengine.Ref) {
	for _, obj := range objects {
		r.Keep(r.leader, mem.Addr(obj))
	}
	r.Run()
}

func (r *rig) offer(w *gang.Worker, ref gcengine.Ref) int {
	return r.Refs.Discover(w, mem.Addr(ref), object.Load(r.core.Memory, mem.Addr(ref)))
}

// leaveOut takes an object's granule out of the collected area.
func (r *rig) leaveOut(obj gcengine.Ref) {
	r.Area.Set(mem.Range{Start: mem.Addr(obj), End: mem.Addr(obj) + 1}, 0)
}

func (r *rig) skipGranule() {
	r.m.NewArray(r.m.Define(gcengine.TypeSpec{Name: "Gap", Layout: gcengine.RawArray}), 4096)
}

func (r *rig) expect(counter string, want int64) {
	r.t.Helper()
	if got := heaptest.Counter(r.t, r.heap, counter); got != want {
		r.t.Errorf("%s is %d, want %d", counter, got, want)
	}
}

func TestOneThreadWinsEachReference(t *testing.T) {
	withRig(t, func(r *rig) {
		all := make([]gcengine.Ref, 5000)
		for i := range all {
			all[i], _ = r.weak()
		}
		var threads sync.WaitGroup
		for _, w := range r.Gang.Workers[:workers] {
			threads.Go(func() {
				for _, ref := range all {
					if r.offer(w, ref) != 1 {
						t.Error("a thread that lost the race would trace the referent")
					}
				}
			})
		}
		threads.Wait()
		r.Refs.Process()
		r.expect("refs.weak.discovered", 5000)
		r.expect("refs.weak.cleared", 5000)
	})
}

func TestDiscoveryDependsOnTheCollectedArea(t *testing.T) {
	withRig(t, func(r *rig) {
		outside := r.m.New(r.plain)
		r.skipGranule()
		toOutside, inside := r.m.NewReference(gcengine.Weak, outside, gcengine.Nil, gcengine.Nil), r.m.New(r.plain)
		r.skipGranule()
		offered := r.m.NewReference(gcengine.Weak, inside, gcengine.Nil, gcengine.Nil)
		r.leaveOut(outside)
		r.leaveOut(offered)

		r.mark(toOutside, offered)
		if r.Refs.Process(); r.m.Referent(toOutside) != outside || r.m.Referent(offered) != inside {
			t.Error("a reference was cleared although it or its referent lies outside the area")
		}
		// When discovering by referent, a collector offers the references that
		// its remembered set leads to.
		r.Refs.Begin(false)
		r.offer(r.leader, offered)
		if r.Refs.Process(); r.m.Referent(offered) != gcengine.Nil {
			t.Error("an offered reference outside the area was not cleared")
		}
	})
}

func TestPrecleaningDropsWhatIsMarkedOrCleared(t *testing.T) {
	withRig(t, func(r *rig) {
		toLive, live := r.weak()
		cleared, _ := r.weak()
		toDead, _ := r.weak()
		r.mark(toLive, cleared, toDead)
		r.mark(live)
		r.m.Clear(cleared)

		if r.Refs.Preclean(r.leader, func() bool { return true }) {
			t.Error("precleaning did not yield")
		}
		r.expect("refs.precleaned", 0)
		if !r.Refs.Preclean(r.leader, func() bool { return false }) {
			t.Error("precleaning did not finish")
		}
		r.expect("refs.precleaned", 2)
		r.Refs.Process()
		r.expect("refs.weak.discovered", 3)
		r.expect("refs.weak.cleared", 1)
		if r.m.Referent(toLive) != live || r.m.Referent(toDead) != gcengine.Nil {
			t.Error("the wrong reference was cleared")
		}
	})
}

func TestAnAbandonedTraceLeavesNoTrace(t *testing.T) {
	withRig(t, func(r *rig) {
		forgotten, kept := r.weak()
		again, key := r.weak()
		entry := r.m.NewEphemeron(key, kept)
		r.mark(forgotten, again, entry)
		r.Refs.Ephemerons()
		r.Refs.Abandon()
		if object.Load(r.core.Memory, mem.Addr(key))&object.Awaited != 0 {
			t.Error("the key is still awaited")
		}

		r.Marks.Clear(r.core.Objects)
		r.Refs.Begin(false)
		r.mark(again)
		r.Refs.Process()
		if got, _ := r.m.Ephemeron(entry); got != key || r.m.Referent(forgotten) != kept {
			t.Error("the next trace cleared what only the abandoned one had discovered")
		}
		if r.m.Referent(again) != gcengine.Nil {
			t.Error("the abandoned claim hid a reference from the next trace")
		}
	})
}

func TestFinalizableObjectsDieTogether(t *testing.T) {
	withRig(t, func(r *rig) {
		file := r.m.Define(gcengine.TypeSpec{Name: "File", Refs: 1, Finalizer: func(*gcengine.Mutator, gcengine.Ref) {}})
		outer, inner := r.m.New(file), r.m.New(file)
		r.m.Store(outer, 0, inner)
		r.mark(r.m.New(file))
		r.Refs.Process()
		if got := r.m.RunFinalizers(); got != 2 || !r.Live(mem.Addr(outer)) || !r.Live(mem.Addr(inner)) {
			t.Errorf("%d finalizers ran, or their objects were not kept", got)
		}
	})
}
