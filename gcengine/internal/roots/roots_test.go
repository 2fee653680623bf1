package roots

import (
	"sync"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/gcfarm/gcfarm/internal/testing/seeded"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// areas returns a function that makes an area of so many chunks, always over the
// same dirty memory.
func areas(t *testing.T) func(chunks mem.Size) *Area {
	space, err := mem.Reserve(mem.MiB, 128*mem.KiB, mem.HugePages)
	if err != nil {
		t.Fatal(err)
	}
	meta := mem.NewMetadata()
	t.Cleanup(func() { space.Release(); meta.Release() })
	return func(chunks mem.Size) *Area {
		r := mem.Range{Start: space.Roots.Start, End: space.Roots.Start.Plus(chunks * ChunkSize)}
		space.Poison(r)
		return NewArea(space.Memory, r, meta.Account("roots"))
	}
}

func TestAreaEndsAndReuses(t *testing.T) {
	a := areas(t)(2)
	first, second := a.Take(), a.Take()
	if first == 0 || second != first.Plus(ChunkSize) || a.Take() != 0 {
		t.Fatalf("got %#x, %#x and a third chunk", first, second)
	}
	if a.Give(first); a.account.Used() != int64(ChunkSize) || a.Take() != first {
		t.Error("a returned chunk is still charged, or was not reused")
	}
}

func TestRangesHoldExactlyWhatIsInTheTable(t *testing.T) {
	newArea := areas(t)
	rapid.Check(t, func(t *rapid.T) {
		area, want, next := newArea(16), map[mem.Addr]uint64{}, uint64(0)
		table := NewTable(area)
		var slots []mem.Addr
		for _, n := range rapid.SliceOfN(rapid.IntRange(-600, 600), 0, 10).Draw(t, "additions") {
			for ; n > 0; n-- {
				next++
				slots = append(slots, table.Add(next))
				want[slots[len(slots)-1]] = next
			}
			for ; n < 0 && len(slots) > 0; n, slots = n+1, slots[1:] {
				table.Remove(slots[0])
				delete(want, slots[0])
			}
		}
		found := 0
		for _, r := range table.Ranges(nil) {
			for slot := r.Start; slot < r.End; slot += mem.Word {
				if got := area.memory.Load(slot); got != want[slot] {
					t.Fatalf("slot %#x holds %#x, want %d", slot, got, want[slot])
				} else if got != 0 {
					found++
				}
			}
		}
		if found != len(slots) {
			t.Fatalf("found %d of %d entries", found, len(slots))
		}
	})
}

func TestNoSlotGoesToTwoThreads(t *testing.T) {
	area := areas(t)(1)
	table := NewTable(area)
	var threads sync.WaitGroup
	for mark := uint64(1); mark <= 4; mark++ {
		threads.Go(func() {
			for range 20_000 {
				slot := table.Add(mark)
				if got := area.memory.Load(slot); got != mark {
					t.Errorf("thread %d found %d in its slot", mark, got)
					return
				}
				table.Remove(slot)
			}
		})
	}
	threads.Wait()
}

func TestQueueKeepsOrder(t *testing.T) {
	newArea := areas(t)
	rapid.Check(t, func(t *rapid.T) {
		area, put, taken := newArea(16), uint64(0), uint64(0)
		q := NewQueue(area)
		for _, n := range rapid.SliceOfN(rapid.IntRange(-200, 200), 0, 30).Draw(t, "puts") {
			var words []uint64
			for ; n > 0; n-- {
				put++
				words = append(words, put)
			}
			for q.Put(words); n < 0 && taken < put; n++ {
				slot := q.Take()
				if taken++; slot == 0 || area.memory.Load(slot) != taken {
					t.Fatalf("entry %d is missing or out of order", taken)
				}
				q.Remove(slot)
			}
		}
		if (q.Take() == 0) != (put == taken) {
			t.Fatalf("%d were put and %d taken, but Take disagrees", put, taken)
		}
	})
}
