// Package forward holds the tables that say where the objects of a relocated
// page went. They lie outside the heap, so the page can be reused at once.
package forward

import (
	"fmt"
	"math/bits"
	"strings"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Index is the place of an object in its page, in words.
type Index uint32

// An entry is 1 + the index above the new address in words, so that even 0 → 0
// differs from the empty entry. That leaves 23 bits for the index, and 41 for
// an address.
const (
	indexShift = 41
	placeMask  = 1<<indexShift - 1
)

func key(from Index) uint64 { return uint64(from) + 1 }

func unpack(entry uint64) (Index, mem.Addr) {
	return Index(entry>>indexShift - 1), mem.Addr(entry&placeMask) * mem.Word
}

// Table maps indexes to addresses, by open addressing with linear probing. An
// entry changes once, from empty, so no method takes a lock.
type Table struct{ entries []atomic.Uint64 }

// Size returns the entries of the table for so many objects: the power of two
// at or above twice their number.
func Size(objects int) int { return 1 << bits.Len(uint(2*max(objects, 1)-1)) }

// home multiplies twice. Objects of one size lie at an even stride, and any one
// multiplier sends some strides to long runs of neighbouring slots.
func (t Table) home(from Index) int {
	hash := uint32(from) * 0x9e3779b9
	hash = (hash ^ hash>>15) * 0x85ebca6b
	return int(uint64(hash) * uint64(len(t.entries)) >> 32)
}

// Prefetch readies the cache for a Find or Insert that is to come.
func (t Table) Prefetch(from Index) { mem.PrefetchEntry(&t.entries[t.home(from)]) }

// Find returns where the object at from has gone, if it has, and adds the
// entries that it looked at to probes. It ends even if the table is full.
func (t Table) Find(from Index, probes *int64) (to mem.Addr, ok bool) {
	i := t.home(from)
	for range t.entries {
		*probes++
		entry := t.entries[i].Load()
		if entry>>indexShift == key(from) {
			return mem.Addr(entry&placeMask) * mem.Word, true
		}
		if entry == 0 {
			break
		}
		i = (i + 1) & (len(t.entries) - 1)
	}
	return 0, false
}

// Insert records that the object at from now lives at to, and returns the
// address that won. The compare-and-swap publishes the copy with the entry.
func (t Table) Insert(from Index, to mem.Addr) mem.Addr {
	i, entry := t.home(from), key(from)<<indexShift|uint64(to/mem.Word)
	for range t.entries {
		slot := &t.entries[i]
		if slot.Load() == 0 && slot.CompareAndSwap(0, entry) {
			return to
		}
		if index, winner := unpack(slot.Load()); index == from {
			return winner
		}
		i = (i + 1) & (len(t.entries) - 1)
	}
	panic("forward: a table was given more objects than it was sized for")
}

// Dump lists the entries, each with its slot and the slot where a search for it
// starts.
func (t Table) Dump() string {
	var b strings.Builder
	for i := range t.entries {
		if entry := t.entries[i].Load(); entry != 0 {
			from, to := unpack(entry)
			fmt.Fprintf(&b, "slot %d, home %d: %d -> %#x\n", i, t.home(from), from, uint64(to))
		}
	}
	return b.String()
}

// Check verifies that the table has exactly one entry for each of so many live
// objects, and that a search finds it.
func (t Table) Check(objects int, live func(Index) bool) error {
	var probes int64
	found := 0
	for i := range t.entries {
		entry := t.entries[i].Load()
		if entry == 0 {
			continue
		}
		from, to := unpack(entry)
		if !live(from) {
			return fmt.Errorf("slot %d forwards index %d, where no live object starts", i, from)
		}
		if first, ok := t.Find(from, &probes); !ok || first != to {
			return fmt.Errorf("slot %d forwards index %d to %#x, but a search gives %#x", i, from, uint64(to), uint64(first))
		}
		found++
	}
	if found != objects {
		return fmt.Errorf("%d entries for %d live objects", found, objects)
	}
	return nil
}
