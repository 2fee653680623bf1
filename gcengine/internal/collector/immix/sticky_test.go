package immix_test

import (
	"testing"

	"github.com/gcfarm/gcfarm/gcengine"
	"github.com/gcfarm/gcfarm/gcengine/internal/testing/heaptest"
)

// inSticky runs on a heap that is verified, but whose mutators use the inlined filter.
func inSticky(t *testing.T, body func(w world, breakpoints *heaptest.Breakpoints)) {
	h := heaptest.Open(t, gcengine.Config{Collector: "sticky-immix", HeapSize: heapSize, Verify: true})
	heaptest.Inline(t, h)
	breakpoints := heaptest.NewBreakpoints(t, h)
	inWorld(t, h, func(w world) { body(w, breakpoints) })
}

func (w world) old(obj gcengine.Ref) gcengine.Root {
	root := w.NewHandle(obj)
	w.CollectYoung()
	return root
}

// give stores a new cell in a slot.
func (w world) give(holder gcengine.Root, slot, n int) {
	obj := w.newCell(n)
	w.Store(w.Get(holder), slot, obj)
}

func (w world) wantCell(holder gcengine.Root, slot, n int) {
	w.t.Helper()
	if got := w.Word(w.Load(w.Get(holder), slot), number); got != uint64(n) {
		w.t.Errorf("slot %d holds the cell %d, want %d", slot, got, n)
	}
}

func TestAnOldObjectIsLoggedAtItsFirstStore(t *testing.T) {
	inSticky(t, func(w world, breakpoints *heaptest.Breakpoints) {
		holder := w.old(w.newCell(0))
		for round, collect := range []func(){w.CollectYoung, w.CollectYoung, w.Collect, w.CollectYoung} {
			for n := range 10 {
				w.give(holder, n%2, round+n)
			}
			collect()
			w.wantCell(holder, 0, round+8)
			w.wantCell(holder, 1, round+9)
			if hits := breakpoints.Hits("immix.log"); hits != round+1 {
				t.Errorf("the barrier has logged %d times in %d rounds", hits, round+1)
			}
		}
		w.wantCounter("logged_objects", 3)
		w.wantCounter("young", 4)
		w.wantCounter("full", 1)
	})
}

func TestALargeArrayIsLoggedByStretches(t *testing.T) {
	inSticky(t, func(w world, _ *heaptest.Breakpoints) {
		const slots = 10000
		array, old := w.old(w.NewArray(w.array, slots)), w.old(w.newCell(0))
		w.Store(w.Get(array), 3000, w.Get(old))
		// Slot 63 is the first of the second stretch.
		written := []int{0, 1, 62, 63, 5000, slots - 1}
		for _, slot := range written {
			w.give(array, slot, slot)
		}
		w.CollectYoung()
		for _, slot := range written {
			w.wantCell(array, slot, slot)
		}
		w.wantCounter("logged_objects", 4)
	})
}

// The second store finds the bit cleared and logs nothing, and then its thread asks
// for a pause before the first has logged.
func TestAPauseWaitsForAHalfLoggedObject(t *testing.T) {
	inSticky(t, func(w world, breakpoints *heaptest.Breakpoints) {
		holder, hold := w.old(w.newCell(0)), breakpoints.Hold("immix.log")
		wait := heaptest.Go(t, w.heap, func(m *gcengine.Mutator) { m.Store(m.Get(holder), 0, gcengine.Nil) })
		hold.Await(w.Mutator)
		w.give(holder, 1, 7)
		hold.Overtake(w.Mutator, w.CollectYoung)
		w.Block(gcengine.Nil, wait)
		w.wantCell(holder, 1, 7)
		w.wantCounter("logged_objects", 1)
	})
}

func TestYoungObjectsLeaveTheBlocksOfOldOnes(t *testing.T) {
	inSticky(t, func(w world, _ *heaptest.Breakpoints) {
		old := w.scatter(blockSize/cellSize, 2*cellsPerLine)
		w.Collect()
		young := w.scatter(100, 10)
		oldBefore, youngBefore := w.addresses(old), w.addresses(young)
		if youngBefore[9]/blockSize != oldBefore[0]/blockSize {
			t.Fatal("the young cells are not among the old")
		}
		w.Pin(youngBefore[4])
		w.CollectYoung()
		if w.moved(old, oldBefore) != 0 || w.moved(young, youngBefore) != 9 {
			t.Errorf("%d old cells moved, and %d of 9 young ones", w.moved(old, oldBefore), w.moved(young, youngBefore))
		}
	})
}

func TestSurvivorsStayWhenTheRoomRunsOut(t *testing.T) {
	inSticky(t, func(w world, _ *heaptest.Breakpoints) {
		// Nothing survives at first, so all are expected to fit.
		w.New(w.cell)
		w.CollectYoung()
		list := w.scatter(heapSize/4*3/cellSize, 1)
		before := w.addresses(list)
		w.CollectYoung()
		if n := w.moved(list, before); n == 0 || n == len(before) {
			t.Errorf("%d of %d cells moved", n, len(before))
		}
	})
}

func TestOnlyAFullCollectionFreesOldObjects(t *testing.T) {
	inSticky(t, func(w world, _ *heaptest.Breakpoints) {
		const size = heapSize / 8
		for w.counter("full") == 0 {
			if used := w.heap.Stats().UsedBytes; used < w.counter("young")*size {
				t.Fatalf("%d young collections have left only %d bytes", w.counter("young"), used)
			}
			w.Release(w.old(w.NewArray(w.bytes, size-8)))
		}
		// The fourth leaves less than half of the room.
		w.wantCounter("young", 4)
		if used := w.heap.Stats().UsedBytes; used != size {
			t.Errorf("%d bytes are in use, want %d", used, size)
		}
	})
}

// An array that fits after an explicit collection must also fit, with the soft
// references kept, after the collection that its own allocation starts.
func TestTheCopyReserveCostsNoSoftReference(t *testing.T) {
	const mib = 1 << 20
	keepsSoft := func(size int, collectFirst bool) (kept bool) {
		h := heaptest.Open(t, gcengine.Config{Collector: "sticky-immix", HeapSize: 16 * mib})
		_ = h.Run(func(m *gcengine.Mutator) error { // The largest do not fit.
			bytes := m.Define(gcengine.TypeSpec{Name: "bytes", Layout: gcengine.RawArray})
			m.Push(m.NewArray(bytes, 9*mib))
			m.Push(m.NewReference(gcengine.Soft, m.NewArray(bytes, 8), gcengine.Nil, gcengine.Nil))
			// The more survives, the larger the reserve.
			for i := range 1000 {
				if obj := m.NewArray(bytes, 100); i%12 == 0 {
					m.NewHandle(obj)
				}
			}
			m.CollectYoung()
			m.NewArray(bytes, 2*mib)
			if m.Referent(m.Peek()); collectFirst {
				m.Collect()
			}
			m.NewArray(bytes, size)
			kept = m.Referent(m.Peek()) != gcengine.Nil
			return nil
		})
		return kept
	}
	size := 7 * mib
	for ; !keepsSoft(size, true); size -= 2 * blockSize {
		if size < 6*mib {
			t.Fatal("no array fits")
		}
	}
	if !keepsSoft(size, false) {
		t.Errorf("an array of %d bytes fits, and cleared the soft reference", size)
	}
}
