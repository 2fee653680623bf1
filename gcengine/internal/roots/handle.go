package roots

import (
	"math"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Handle is one tenure of a table's slot. A program may keep it for too long, so
// it can tell when the slot has been released, even if another has it by now.
type Handle struct {
	chunk *chunk
	index uint32
	// releases is the slot's count when the handle was made.
	releases uint32
}

// NewHandle returns a handle to a new, nil slot. A program can ask for them
// without bound, so it fails rather than take more than a quarter of the area,
// which stacks and the collector need too.
func (t *Table) NewHandle() (h Handle, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.full() && len(t.chunks) >= t.area.chunks/4 {
		return Handle{}, false
	}
	slot, c := t.add(0)
	if c.releases == nil {
		c.releases = new([ChunkSlots]atomic.Uint32)
		t.area.account.Charge(int64(ChunkSlots) * 4)
	}
	index := uint32((slot - c.slots.Start) / mem.Word)
	return Handle{c, index, c.releases[index].Load()}, true
}

// Held reports whether the handle was made in area and has not been released.
// The other methods need one that was.
func (h Handle) Held(area *Area) bool {
	return h.chunk != nil && h.chunk.table.area == area && h.chunk.releases[h.index].Load() == h.releases
}

// Slot returns the handle's slot.
func (h Handle) Slot() mem.Addr { return h.chunk.slots.Start + mem.Addr(h.index)*mem.Word }

// Written must follow each store into the slot, before the next safepoint.
func (h Handle) Written() {
	if c := h.chunk; !c.young.Load() {
		c.table.mu.Lock()
		defer c.table.mu.Unlock()
		c.table.rejuvenate(c)
	}
}

// Release ends the handle, calls last with its slot, and then frees that. Of
// threads that race to do so, all but one get false.
func (h Handle) Release(last func(slot mem.Addr)) bool {
	if !h.chunk.releases[h.index].CompareAndSwap(h.releases, h.releases+1) {
		return false
	}
	last(h.Slot())
	// A slot whose count has run out is never used again, or its first handle
	// would come back to life.
	if h.releases+1 < math.MaxUint32 {
		h.chunk.table.Remove(h.Slot())
	}
	return true
}
