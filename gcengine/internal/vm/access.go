package vm

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// barriers is the rest of a thread's barrier state.
type barriers struct {
	// bad and plain are what the collector set. A checked thread's fast paths
	// see other values, which send everything to the slow paths.
	bad   uint64
	plain mem.Range

	writeBarrier WriteBarrier
	loadBarrier  LoadBarrier
	weakBarrier  WeakBarrier
	stackBarrier StackBarrier
}

func (t *Thread) findBarriers() {
	t.writeBarrier, _ = t.Allocator.(WriteBarrier)
	t.loadBarrier, _ = t.Allocator.(LoadBarrier)
	t.weakBarrier, _ = t.Allocator.(WeakBarrier)
	t.stackBarrier, _ = t.Allocator.(StackBarrier)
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
// there skip the write barrier. At first it covers everything.
func (t *Thread) SetPlain(r mem.Range) {
	t.plain = r
	if !t.Checked {
		t.PlainStart, t.PlainSize = uint64(r.Start), uint64(r.Size())
	}
}

// Plain returns the thread's plain window.
func (t *Thread) Plain() mem.Range { return t.plain }

// Load reads a heap slot or a slot of a root table, through the load barrier.
func (t *Thread) Load(slot mem.Addr) mem.Addr {
	word := t.Memory.Load(slot)
	if word&t.bad != 0 {
		return t.loadBarrier.Heal(slot, word)
	}
	return mem.Addr(word &^ mem.ColourMask)
}

// LoadWeak reads a weak slot of a reference or ephemeron. It may be a safepoint.
func (t *Thread) LoadWeak(ref mem.Addr, i int) mem.Addr {
	if t.weakBarrier != nil {
		return t.weakBarrier.LoadWeak(ref, i)
	}
	return t.Load(ref.Slot(i))
}

// Word returns the word that stores a reference to obj.
func (t *Thread) Word(obj mem.Addr) uint64 { return uint64(obj) | t.Good }

// Store writes a slot of obj, or of a root table if obj is 0, through the write
// barrier.
func (t *Thread) Store(obj, slot, target mem.Addr) {
	old := t.Memory.Load(slot)
	t.Memory.Store(slot, t.Word(target))
	if t.writeBarrier != nil && !t.plain.Contains(obj) {
		t.writeBarrier.Wrote(obj, slot, old, target)
	}
}

// CompareAndSwap is Store if the slot holds old, in one step.
func (t *Thread) CompareAndSwap(obj, slot, old, target mem.Addr) bool {
	for {
		word := t.Memory.Load(slot)
		if word&t.bad != 0 {
			t.loadBarrier.Heal(slot, word)
			continue
		}
		if mem.Addr(word&^mem.ColourMask) != old {
			return false
		}
		if t.Memory.CompareAndSwap(slot, word, t.Word(target)) {
			if t.writeBarrier != nil && !t.plain.Contains(obj) {
				t.writeBarrier.Wrote(obj, slot, word, target)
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
