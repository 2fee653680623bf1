// Package forward holds the tables that say where the objects of a relocated
// page went. They lie outside the heap, so the page can be reused at once.
package forward

import (
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Index is the place of an object in its page, in words.
type Index uint32

// groupSize is how many words of a page one group describes.
const groupSize = 32

// Table has one entry for each live object of a page, in address order, so it
// needs no keys and no spare entries. An entry is the new address in words. It
// changes once, from 0, so no method takes a lock.
type Table struct {
	// A group has a piece of the page's live map in its low half, and in its
	// high half the number of objects before that piece.
	groups []uint64
	cells  []uint64
	// halved is 1 if a cell holds two entries, and 0 if addresses are too long.
	halved uint8
}

// entry returns where the entry of the object at from lies, or nil if no live
// object starts there.
func (t *Table) entry(from Index) (cell *uint64, shift uint8) {
	if int(from/groupSize) >= len(t.groups) {
		return nil, 0
	}
	group, bit := t.groups[from/groupSize], uint32(1)<<(from%groupSize)
	if uint32(group)&bit == 0 {
		return nil, 0
	}
	rank := int(group>>groupSize) + bits.OnesCount32(uint32(group)&(bit-1))
	return &t.cells[rank>>(t.halved&1)], uint8(rank) & t.halved * 32
}

func (t *Table) address(cell uint64, shift uint8) mem.Addr {
	return mem.Addr(cell>>(shift&63)&(^uint64(0)>>(t.halved&1*32))) * mem.Word
}

// Find returns where the object at from has gone, or 0.
func (t *Table) Find(from Index) mem.Addr {
	cell, shift := t.entry(from)
	if cell == nil {
		return 0
	}
	return t.address(atomic.LoadUint64(cell), shift)
}

// Insert records that the live object at from is now at to, and returns the
// address that won. The compare-and-swap publishes the copy with the entry.
func (t *Table) Insert(from Index, to mem.Addr) mem.Addr {
	cell, shift := t.entry(from)
	for {
		old := atomic.LoadUint64(cell)
		if winner := t.address(old, shift); winner != 0 {
			return winner
		}
		if atomic.CompareAndSwapUint64(cell, old, old|uint64(to/mem.Word)<<(shift&63)) {
			return to
		}
	}
}

// Missing returns a live object that has no entry, if there is one.
func (t *Table) Missing() (Index, bool) {
	for i, group := range t.groups {
		for live := uint32(group); live != 0; live &= live - 1 {
			if from := Index(i*groupSize + bits.TrailingZeros32(live)); t.Find(from) == 0 {
				return from, true
			}
		}
	}
	return 0, false
}
