package remset

import (
	"slices"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// The words of a sparse entry.
const (
	keyWord = iota // 1 + the source region, or 0 in an unused entry
	countWord
	firstCardWord
)

// sparse is a hash table of short lists of cards, with linear probing. An entry
// that loses its cards keeps its key until the table is rebuilt. A quarter of the
// entries is always unused, so every probe ends.
type sparse struct {
	words                         []uint32
	stride, capacity, keys, cards int
}

func (t *sparse) entry(i int) []uint32 { return t.words[i*t.stride:][:t.stride] }

// at returns the content of entry i.
func (t *sparse) at(i int) (Region, []uint32) {
	e := t.entry(i)
	return Region(e[keyWord] - 1), e[firstCardWord:][:e[countWord]]
}

// probe returns the entry of a source, or the unused one where it belongs.
func (t *sparse) probe(source Region) []uint32 {
	const golden = 0x9e3779b97f4a7c15
	for i := int(uint64(source) * golden >> 40); ; i++ {
		if e := t.entry(i & (t.capacity - 1)); e[keyWord] == 0 || e[keyWord] == uint32(source)+1 {
			return e
		}
	}
}

func (t *sparse) has(source Region, index uint32) bool {
	if t.cards == 0 {
		return false
	}
	e := t.probe(source)
	return slices.Contains(e[firstCardWord:][:e[countWord]], index)
}

// add returns false if the source has limit other cards already.
func (t *sparse) add(account *mem.Account, limit int, source Region, index uint32) bool {
	if 4*(t.keys+1) > 3*t.capacity {
		t.rebuild(account, limit)
	}
	e := t.probe(source)
	if e[keyWord] == 0 {
		e[keyWord] = uint32(source) + 1
		t.keys++
	}
	n := int(e[countWord])
	if slices.Contains(e[firstCardWord:][:n], index) {
		return true
	}
	if n == limit {
		return false
	}
	e[firstCardWord+n] = index
	e[countWord]++
	t.cards++
	return true
}

// rebuild drops the empty entries, and leaves the table at most half full.
func (t *sparse) rebuild(account *mem.Account, limit int) {
	old := *t
	t.stride, t.capacity, t.keys = firstCardWord+limit, 8, 0
	for i := range old.capacity {
		if old.entry(i)[countWord] > 0 {
			t.keys++
		}
	}
	for t.capacity < 2*t.keys {
		t.capacity *= 2
	}
	t.words = mem.Alloc[uint32](account, t.capacity*t.stride)
	for i := range old.capacity {
		if source, cards := old.at(i); len(cards) > 0 {
			copy(t.probe(source), old.entry(i))
		}
	}
	old.free(account)
}

// filter removes the cards of a source that keep rejects, and returns how many.
func (t *sparse) filter(source Region, keep func(index uint32) bool) int {
	if t.cards == 0 {
		return 0
	}
	e := t.probe(source)
	cards, kept := e[firstCardWord:][:e[countWord]], 0
	for _, index := range cards {
		if keep(index) {
			cards[kept] = index
			kept++
		}
	}
	e[countWord] = uint32(kept)
	t.cards -= len(cards) - kept
	return len(cards) - kept
}

func (t *sparse) free(account *mem.Account) {
	mem.Free(account, t.words)
	*t = sparse{}
}
