package vm

import (
	"unsafe"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Filter is the inlined test that decides whether a store outside the thread's
// plain window goes to the write barriers. With the zero Filter all do.
//
// Only the inlined path reads its fields.
type Filter struct {
	Kind FilterKind
	// Zones are those of a zone filter, and Mask that of a word filter.
	Zones unsafe.Pointer
	Mask  uint64
}

// FilterKind says what a Filter looks at.
type FilterKind uint8

// The kinds.
const (
	Unfiltered FilterKind = iota
	ByZone
	ByHeader
	ByWord
)

// HeaderFilter holds up the stores into objects whose header has object.Unlogged.
func HeaderFilter() Filter { return Filter{Kind: ByHeader} }

// WordFilter holds up the stores that overwrite a word which differs from the
// thread's good colour within mask.
func WordFilter(mask uint64) Filter { return Filter{Kind: ByWord, Mask: mask} }

// ZoneFilter holds up a store if the zone of its target has a bit that the zone of
// its object lacks. What is overwritten plays no part, so no PreWriteBarrier is
// called under it.
func ZoneFilter(z Zones) Filter {
	return Filter{Kind: ByZone, Zones: unsafe.Pointer(unsafe.SliceData(z))}
}

// ZoneShift gives the size of a zone, 16 KiB. As a variable it would cost the inlined
// path a fifth more instructions.
const ZoneShift = 14

// Zones gives a set of bits to each zone of the heap. That of nil has none.
type Zones []uint64

// NewZones returns zones with no bit set.
func NewZones(h *Heap) Zones {
	return mem.Alloc[uint64](h.Meta.Account("zones"), int(h.Objects.End>>ZoneShift)+1)
}

// Set gives bits to the zones of r, which is aligned to them. Mutators read
// zones without a lock, so call it in a pause or before r holds an object.
func (z Zones) Set(r mem.Range, bits uint64) {
	zones := z[r.Start>>ZoneShift : r.End>>ZoneShift]
	for i := range zones {
		zones[i] = bits
	}
}

// SetFilter gives a filter to all mutators, present and future. Call it in a pause
// or before there are any.
func (h *Heap) SetFilter(f Filter) {
	h.filter = f
	for _, t := range h.Mutators() {
		t.takeFilter()
	}
}

func (t *Thread) takeFilter() {
	if !t.Checked {
		t.Filter = t.Heap.filter
	}
}
