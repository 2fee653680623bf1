package vm

import (
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// StartSpan is the memory that one entry of a Starts table covers.
const StartSpan = 8 * mem.KiB

// Starts is a scan-start table: for each span of memory it may hold the address
// of one object that starts there. It turns an interior address into its object
// with a short walk.
type Starts struct {
	memory mem.Memory
	// An entry is 1 + the offset in its span, or 0. Two buffers can share a
	// span, so entries are atomic; either thread's object will do.
	entries []atomic.Uint32
}

// NewStarts returns an empty table for a heap.
func NewStarts(h *Heap) *Starts {
	return &Starts{memory: h.Memory, entries: mem.Alloc[atomic.Uint32](h.Meta.Account("scan-starts"), int(mem.Size(h.Objects.End)/StartSpan)+1)}
}

// Note records that an object or filler starts at obj, unless its span has an
// entry already.
func (s *Starts) Note(obj mem.Addr) {
	if entry := &s.entries[mem.Size(obj)/StartSpan]; entry.Load() == 0 {
		entry.Store(uint32(mem.Size(obj)%StartSpan) + 1)
	}
}

// Forget drops the entries of r, which is aligned to StartSpan.
func (s *Starts) Forget(r mem.Range) {
	clear(s.entries[mem.Size(r.Start)/StartSpan : mem.Size(r.End)/StartSpan])
}

// Find returns the object or filler that contains addr. Memory must be walkable
// from floor, the start of an object, through addr.
func (s *Starts) Find(floor, addr mem.Addr) mem.Addr {
	obj := floor
	for span := addr &^ mem.Addr(StartSpan-1); span.Plus(StartSpan) > floor; span -= mem.Addr(StartSpan) {
		if entry := s.entries[mem.Size(span)/StartSpan].Load(); entry != 0 && span+mem.Addr(entry-1) <= addr {
			obj = max(span+mem.Addr(entry-1), floor)
			break
		}
	}
	for {
		next := obj.Plus(object.Load(s.memory, obj).Size())
		if next > addr {
			return obj
		}
		obj = next
	}
}
