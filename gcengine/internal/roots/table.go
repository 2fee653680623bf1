package roots

import (
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// ChunkSlots is the number of slots in one of a table's chunks. The word before
// them holds the chunk's number, so that a slot leads to its chunk.
const ChunkSlots = int(ChunkSize/mem.Word) - 1

// Table is a set of slots that keep their addresses. Unused slots hold nil, so
// a collector scans whole ranges, even while mutators add and remove.
//
// Its chunks serve as cards: one is young from a write until Age finds no young
// object in it, and a young collection scans only those.
type Table struct {
	area *Area

	mu            sync.Mutex
	chunks, young []*chunk
	unused        mem.Range // the tail of the last chunk
	free          mem.Vector[mem.Addr]
}

type chunk struct {
	table *Table
	slots mem.Range
	used  int
	// young changes under the table's lock. A writer reads it without, which is
	// safe because only a pause clears it.
	young atomic.Bool
	// releases counts the handles that each slot has had. A table without
	// handles has none.
	releases *[ChunkSlots]atomic.Uint32
}

// NewTable returns an empty table.
func NewTable(area *Area) *Table {
	return &Table{area: area, free: mem.NewVector[mem.Addr](area.account)}
}

// Add returns a new slot that holds word, a reference with its colour.
func (t *Table) Add(word uint64) mem.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	slot, _ := t.add(word)
	return slot
}

func (t *Table) full() bool { return t.free.Len() == 0 && t.unused.Size() == 0 }

func (t *Table) add(word uint64) (slot mem.Addr, c *chunk) {
	if t.full() {
		t.grow()
	}
	if t.free.Len() > 0 {
		slot = t.free.Pop()
	} else {
		slot = t.unused.Take(mem.Word)
	}
	c = t.chunkOf(slot)
	c.used++
	t.rejuvenate(c)
	t.area.memory.Store(slot, word)
	return slot, c
}

func (t *Table) grow() {
	start := t.area.Take()
	if start == 0 {
		// The area has room for a slot for every word of the heap.
		panic("gcengine: out of root slots")
	}
	t.area.memory.Zero(start, ChunkSize)
	t.area.memory.Set(start, uint64(len(t.chunks)))
	t.unused = mem.Range{Start: start + mem.Word, End: start.Plus(ChunkSize)}
	t.chunks = append(t.chunks, &chunk{table: t, slots: t.unused})
}

// Index numbers a table's slots from 0, with ChunkSlots to each chunk.
func (t *Table) Index(slot mem.Addr) int {
	start := slot &^ mem.Addr(ChunkSize-1)
	return int(t.area.memory.Get(start))*ChunkSlots + int((slot-start)/mem.Word) - 1
}

func (t *Table) chunkOf(slot mem.Addr) *chunk {
	return t.chunks[t.area.memory.Get(slot&^mem.Addr(ChunkSize-1))]
}

func (t *Table) rejuvenate(c *chunk) {
	if !c.young.Load() {
		c.young.Store(true)
		t.young = append(t.young, c)
	}
}

// Remove clears a slot and lets Add use it again.
func (t *Table) Remove(slot mem.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.area.memory.Store(slot, 0)
	t.chunkOf(slot).used--
	t.free.Push(slot)
}

// Ranges appends the table's slots to list, a chunk to a range. It leaves out the
// chunks that hold nothing.
func (t *Table) Ranges(list []mem.Range) []mem.Range {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.appendRanges(list, t.chunks)
}

// YoungRanges is Ranges for the chunks that may refer to young objects.
func (t *Table) YoungRanges(list []mem.Range) []mem.Range {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.appendRanges(list, t.young)
}

func (t *Table) appendRanges(list []mem.Range, chunks []*chunk) []mem.Range {
	for _, c := range chunks {
		if c.used > 0 {
			list = append(list, t.handedOut(c))
		}
	}
	return list
}

func (t *Table) handedOut(c *chunk) mem.Range {
	if c.slots.End == t.unused.End {
		return mem.Range{Start: c.slots.Start, End: t.unused.Start}
	}
	return c.slots
}

// Age forgets, in a pause, the young chunks that no longer refer to a young
// object. An object for which isYoung is false must never become young again.
func (t *Table) Age(isYoung func(obj mem.Addr) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.young[:0]
	for _, c := range t.young {
		if c.used > 0 && t.refersTo(c, isYoung) {
			kept = append(kept, c)
		} else {
			c.young.Store(false)
		}
	}
	t.young = kept
}

func (t *Table) refersTo(c *chunk, wanted func(mem.Addr) bool) bool {
	for _, word := range t.area.memory.Words(t.handedOut(c)) {
		if obj := mem.Addr(word &^ mem.ColourMask); obj != 0 && wanted(obj) {
			return true
		}
	}
	return false
}
