package vm

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// access is the rest of a thread's barrier state.
type access struct {
	// bad and plain are what the collector set. A checked thread's fast paths
	// see other values, which send everything to the slow paths.
	bad   uint64
	plain mem.Range

	barriers Barriers
}

// SetColours sets the colour that the thread's stores add, and those that send
// its loads to the load barrier. Both lie within mem.ColourMask. Nil may carry
// any colour, or none.
func (t *Thread) SetColours(good, bad uint64) {
	t.Good, t.Bad, t.bad = good, bad, bad
	if t.Checked {
		t.Bad = ^uint64(0)
	}
}

// SetPlain sets the thread's plain window: stores into the objects that start
// there skip the filter and the write barriers. At first it covers everything.
func (t *Thread) SetPlain(r mem.Range) {
	t.plain = r
	if !t.Checked {
		t.PlainStart, t.PlainSize = uint64(r.Start), uint64(r.Size())
	}
}

// Load reads a heap slot or a slot of a root table, through the load barrier.
func (t *Thread) Load(slot mem.Addr) mem.Addr {
	word := t.Memory.Load(slot)
	if word&t.bad != 0 {
		return t.barriers.Load.Heal(slot, word)
	}
	return mem.Addr(word &^ mem.ColourMask)
}

// LoadWeak reads a weak slot of a reference or ephemeron. It may be a safepoint.
func (t *Thread) LoadWeak(ref mem.Addr, i int) mem.Addr {
	if t.barriers.Weak != nil {
		return t.barriers.Weak.LoadWeak(ref, i)
	}
	return t.Load(ref.Slot(i))
}

// Peek is Load for a slot of a weak table. It keeps nothing alive.
func (t *Thread) Peek(slot mem.Addr) mem.Addr {
	if t.barriers.Peek != nil && t.Memory.Load(slot)&t.bad != 0 {
		return t.barriers.Peek.Peek(slot)
	}
	return t.Load(slot)
}

// Word returns the word that stores a reference to obj.
func (t *Thread) Word(obj mem.Addr) uint64 { return uint64(obj) | t.Good }

// Store writes a slot of obj, or of a root table if obj is 0, through the write
// barriers.
func (t *Thread) Store(obj, slot, target mem.Addr) {
	if t.plain.Contains(obj) {
		t.Memory.Store(slot, t.Word(target))
		return
	}
	if t.watchesOld() {
		t.barriers.Before.WillWrite(obj, slot, t.Memory.Load(slot))
	}
	t.Memory.Store(slot, t.Word(target))
	if after := t.barriers.After; after != nil {
		after.Wrote(obj, slot, target)
	}
}

func (t *Thread) watchesOld() bool { return t.barriers.Before != nil && t.Heap.filter.Kind != ByZone }

// CompareAndSwap is Store if the slot holds old, in one step.
func (t *Thread) CompareAndSwap(obj, slot, old, target mem.Addr) bool {
	watched := !t.plain.Contains(obj)
	for {
		word := t.Memory.Load(slot)
		if word&t.bad != 0 {
			t.barriers.Load.Heal(slot, word)
			continue
		}
		if mem.Addr(word&^mem.ColourMask) != old {
			return false
		}
		if watched && t.watchesOld() {
			t.barriers.Before.WillWrite(obj, slot, word)
		}
		if t.Memory.CompareAndSwap(slot, word, t.Word(target)) {
			if after := t.barriers.After; watched && after != nil {
				after.Wrote(obj, slot, target)
			}
			return true
		}
	}
}

// Header returns the header of obj, and ends the thread if obj is no object.
func (t *Thread) Header(obj mem.Addr) object.Header {
	if obj == 0 {
		Abort("gcengine: use of a nil Ref")
	}
	if obj%mem.Word == 0 && t.Heap.Objects.Contains(obj) {
		if h := object.Load(t.Memory, obj); t.Heap.Types.Valid(h) && h.Type() != object.Filler {
			return h
		}
	}
	Abort("%w: Ref %#x is no object; a Ref in a Go variable goes stale when its mutator allocates, polls or blocks", ErrCorrupt, uint64(obj))
	return 0
}
