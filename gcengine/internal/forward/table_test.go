package forward

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const pageWords = 4096

// newTable returns a table for a page on which live says where objects start.
func newTable(t *testing.T, end mem.Addr, live func(Index) bool) (*Arena, []uint64, Table) {
	t.Helper()
	meta := mem.NewMetadata()
	t.Cleanup(meta.Release)
	a, words := NewArena(meta.Account("forwarding"), end), make([]uint64, pageWords/64)
	for i := range Index(pageWords) {
		if live(i) {
			words[i/64] |= 1 << (i % 64)
		}
	}
	a.Reset(a.Size(words), 0)
	return a, words, a.New(words)
}

func TestEachLiveObjectHasItsOwnEntry(t *testing.T) {
	for _, end := range []mem.Addr{1 << 20, 1<<35 - mem.Word, 1 << 35, 1 << 44} {
		random, want := rand.New(rand.NewPCG(uint64(end), 0)), map[Index]mem.Addr{}
		_, _, table := newTable(t, end, func(i Index) bool {
			if i == 0 || i == pageWords-1 || random.IntN(3) == 0 {
				want[i] = end - mem.Addr(1+i)*mem.Word
			}
			return want[i] != 0
		})
		for from, to := range want {
			if _, missing := table.Missing(); !missing || table.Find(from) != 0 || table.Insert(from, to) != to {
				t.Fatalf("below %#x, index %d had an entry before it was given one", end, from)
			}
		}
		for from := range Index(pageWords + 100) {
			if got := table.Find(from); got != want[from] {
				t.Fatalf("below %#x, index %d gives %#x, want %#x", end, from, got, want[from])
			}
		}
		if from, missing := table.Missing(); missing {
			t.Errorf("index %d is said to have no entry", from)
		}
	}
}

func TestRacingInsertsAgree(t *testing.T) {
	const threads = 4
	_, _, table := newTable(t, 1<<30, func(Index) bool { return true })
	var winners [threads][pageWords]mem.Addr
	var wg sync.WaitGroup
	for id := range threads {
		wg.Go(func() {
			for i := range pageWords {
				i ^= id % 2 // so that the two halves of a cell are raced for too
				winners[id][i] = table.Insert(Index(i), mem.Addr(1+i*threads+id)*mem.Word)
			}
		})
	}
	wg.Wait()
	for id := range threads {
		for i, winner := range winners[id] {
			if winner != table.Find(Index(i)) || int(winner/mem.Word-1)/threads != i {
				t.Fatalf("thread %d was given %#x for index %d, which has %#x", id, winner, i, table.Find(Index(i)))
			}
		}
	}
}

func TestArenaReusesMemoryForEmptyTables(t *testing.T) {
	a, live, table := newTable(t, 1<<30, func(Index) bool { return true })
	table.Insert(7, 8)
	used := a.account.Used()
	a.Reset(a.Size(live), 0)
	if table = a.New(live); table.Find(7) != 0 || a.account.Used() != used {
		t.Errorf("after Reset: the old entry is %#x, with %d bytes in place of %d", table.Find(7), a.account.Used(), used)
	}
}
