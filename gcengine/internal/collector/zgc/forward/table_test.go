package forward

import (
	"strings"
	"sync"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

func newArena(t *testing.T) *Arena {
	t.Helper()
	meta := mem.NewMetadata()
	t.Cleanup(meta.Release)
	return NewArena(meta.Account("forwarding"), 4096)
}

func find(table Table, from Index) (mem.Addr, bool) {
	var probes int64
	return table.Find(from, &probes)
}

func TestSize(t *testing.T) {
	for objects, want := range map[int]int{1: 2, 2: 4, 3: 8, 4: 8, 7: 16, 8: 16, 1023: 2048, 1024: 2048, 1025: 4096} {
		if got := Size(objects); got != want {
			t.Errorf("Size(%d) = %d, want %d", objects, got, want)
		}
	}
}

func TestExtremeEntries(t *testing.T) {
	table := newArena(t).New(2)
	const lastIndex, lastAddr = Index(32*mem.MiB/mem.Word - 1), mem.Addr(1<<43 - mem.Word)
	for from, to := range map[Index]mem.Addr{0: 0, lastIndex: lastAddr} {
		if _, ok := find(table, from); ok {
			t.Errorf("index %d is found before it is inserted", from)
		}
		table.Insert(from, to)
		if got, ok := find(table, from); !ok || got != to {
			t.Errorf("index %d gives %#x, %v, want %#x", from, got, ok, to)
		}
	}
}

func TestMissInFullTableEnds(t *testing.T) {
	table := newArena(t).New(4)
	for from := range Index(Size(4)) {
		table.Insert(from, 8)
	}
	var probes int64
	if _, ok := table.Find(99, &probes); ok || probes != int64(Size(4)) {
		t.Errorf("found %v after %d probes, want a miss after %d", ok, probes, Size(4))
	}
}

func TestRacingInsertsAgree(t *testing.T) {
	const threads, objects = 4, 4096
	table := newArena(t).New(objects)
	var winners [threads][objects]mem.Addr
	var wg sync.WaitGroup
	for id := range threads {
		wg.Go(func() {
			for i := range objects {
				winners[id][i] = table.Insert(Index(3*i), mem.Addr(i*threads+id)*mem.Word)
			}
		})
	}
	wg.Wait()
	for id := range threads {
		if winners[id] != winners[0] {
			t.Fatalf("threads 0 and %d were given different winners", id)
		}
	}
	if err := table.Check(objects, func(i Index) bool { return i%3 == 0 }); err != nil {
		t.Error(err)
	}
}

func TestEvenStridesProbeLittle(t *testing.T) {
	const objects = 4096
	for _, stride := range []Index{1, 2, 3, 4, 5, 8, 11, 16, 64, 129} {
		table := newArena(t).New(objects)
		var probes int64
		for i := range Index(objects) {
			table.Insert(i*stride, 8)
			table.Find(i*stride, &probes)
		}
		if probes > 3*objects {
			t.Errorf("stride %d: %d probes for %d objects", stride, probes, objects)
		}
	}
}

func TestCheckFindsFaults(t *testing.T) {
	all := func(Index) bool { return true }
	table := newArena(t).New(2)
	table.Insert(1, 16)
	if table.Check(2, all) == nil {
		t.Error("a missing entry passed")
	}
	if table.Check(1, func(Index) bool { return false }) == nil {
		t.Error("an entry for a dead object passed")
	}
	table.entries[(table.home(1)+1)%len(table.entries)].Store(key(1)<<indexShift | 3)
	if table.Check(2, all) == nil {
		t.Error("two entries for one object passed")
	}
}

func TestDumpShowsSlotAndHome(t *testing.T) {
	table := newArena(t).New(2)
	collider := Index(1)
	for table.home(collider) != table.home(0) {
		collider++
	}
	table.Insert(0, 0x40)
	table.Insert(collider, 0x80)
	if dump := table.Dump(); !strings.HasPrefix(dump, "slot 0, home 0: 0 -> 0x40\nslot 1, home 0: ") || !strings.HasSuffix(dump, " -> 0x80\n") {
		t.Errorf("dump:\n%s", dump)
	}
}

func TestArenaReusesMemoryForEmptyTables(t *testing.T) {
	a := newArena(t)
	a.New(4096).Insert(7, 8)
	used := a.account.Used()
	a.Reset()
	if _, ok := find(a.New(4096), 7); ok || a.account.Used() != used {
		t.Errorf("after Reset: old entry found %v, %d bytes in place of %d", ok, a.account.Used(), used)
	}
}
