package remset

import (
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Adder is one thread's way of adding cards.
type Adder struct {
	sets *Sets
	// last holds, for each region, the last card added to its set.
	last    []lastCard
	private [8]privateTable
}

// lastCard is valid for one epoch of its set.
type lastCard struct {
	card  Card // 0, the card of nil, is never added
	epoch uint64
}

// privateTable holds cards that belong in a contended table. It is unused if
// words is nil.
type privateTable struct {
	to, source Region
	words      []uint64
}

// NewAdder returns an adder for one thread.
func (s *Sets) NewAdder() *Adder {
	return &Adder{sets: s, last: mem.Alloc[lastCard](s.account, s.config.Regions)}
}

// Free gives back the memory of an adder that has been flushed.
func (a *Adder) Free() { mem.Free(a.sets.account, a.last) }

// Add adds a card to the set of a region, by the next Flush at the latest. It
// returns false if the card is the last that it added there.
func (a *Adder) Add(to Region, card Card) bool {
	s := a.sets
	set := &s.sets[to]
	entry := lastCard{card, set.epoch}
	if a.last[to] == entry {
		return false
	}
	a.last[to] = entry

	source, index := s.split(card)
	if d := set.dense.Load(); d != nil {
		if t := d.find(source); t != nil {
			if s.config.Private && t.contended.Load() {
				a.addPrivate(to, source, index)
			} else {
				t.add(index)
			}
			return true
		}
		if d.isCoarse(source) {
			return true
		}
	}
	set.mu.Lock()
	s.addLocked(set, source, index)
	set.mu.Unlock()
	return true
}

func (s *Sets) addLocked(set *set, source Region, index uint32) {
	d := set.dense.Load()
	if d != nil {
		if d.isCoarse(source) {
			return
		}
		if t := d.find(source); t != nil {
			t.add(index)
			return
		}
	}
	if s.config.Sparse > 0 && set.sparse.add(s.account, s.config.Sparse, source, index) {
		return
	}
	if d == nil {
		d = s.newDense()
		set.dense.Store(d)
	}
	t := s.addTable(d, source)
	t.add(index)
	set.sparse.filter(source, func(index uint32) bool {
		t.add(index)
		return false
	})
}

func (a *Adder) addPrivate(to, source Region, index uint32) {
	p := &a.private[int(to+3*source)%len(a.private)]
	if p.words == nil || p.to != to || p.source != source {
		a.merge(p)
		*p = privateTable{to, source, mem.Alloc[uint64](a.sets.account, a.sets.cardsPerRegion()/64)}
		a.sets.privateTables.Add(1)
	}
	p.words[index/64] |= 1 << (index % 64)
}

// Flush merges the adder's private tables into the sets. Call it before anything
// but adding is done to them.
func (a *Adder) Flush() {
	for i := range a.private {
		a.merge(&a.private[i])
	}
}

func (a *Adder) merge(p *privateTable) {
	if p.words == nil {
		return
	}
	set := &a.sets.sets[p.to]
	set.mu.Lock()
	for i, cards := range p.words {
		for ; cards != 0; cards &= cards - 1 {
			a.sets.addLocked(set, p.source, uint32(64*i+bits.TrailingZeros64(cards)))
		}
	}
	set.mu.Unlock()
	mem.Free(a.sets.account, p.words)
	p.words = nil
}
