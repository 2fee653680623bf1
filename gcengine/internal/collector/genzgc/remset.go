package genzgc

import (
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// slotSet is a remembered set: a bit for each slot of the old pages.
type slotSet struct {
	bits mem.Bitmap
	// dirty says which granules may have bits, so that the work of a young
	// marking does not grow with the old generation.
	dirty []atomic.Bool
	shift uint8
}

func newSlotSet(h *vm.Heap, space *page.Space) *slotSet {
	account := h.Meta.Account("remembered")
	return &slotSet{bits: mem.NewBitmap(account, h.Objects.End), dirty: mem.Alloc[atomic.Bool](account, len(space.Stamps)), shift: space.Shift}
}

// add reports whether the slot is new. Any thread may call it.
func (s *slotSet) add(slot mem.Addr) bool {
	if dirty := &s.dirty[slot>>(s.shift&63)]; !dirty.Load() {
		dirty.Store(true)
	}
	return s.bits.Claim(slot)
}

// move has the slots of an object follow it. If the two places overlap, the new
// one is the lower.
func (s *slotSet) move(from, to mem.Addr, size mem.Size) {
	end := from.Plus(size)
	for slot := s.bits.Next(from, end); slot < end; slot = s.bits.Next(slot+mem.Word, end) {
		s.bits.Release(slot)
		s.add(slot - from + to)
	}
}

// forgetDead removes the slots of the dead objects of a page that is sealed.
// Mutators may be adding those of live ones.
func (s *slotSet) forgetDead(m mem.Memory, space *page.Space, p *page.Page) {
	// The last live object before searched, if there is one, ends at end.
	searched, end := p.Start, p.Start
	for slot := s.bits.Next(p.Start, p.End); slot < p.End; slot = s.bits.Next(slot+mem.Word, p.End) {
		if slot >= end && p.Live > 0 {
			if obj := space.Alive.Previous(min(slot, p.Mapped().End-mem.Word), searched); obj != 0 {
				end = obj.Plus(object.Load(m, obj).Size())
			}
			searched = slot
		}
		if slot >= end {
			s.bits.Release(slot)
		}
	}
}

// takeGranules replaces the content of list by the granules that may have slots,
// each of which must then be drained.
func (s *slotSet) takeGranules(list *mem.Vector[mem.Range]) {
	list.Clear()
	for g := range s.dirty {
		if s.dirty[g].Load() {
			s.dirty[g].Store(false)
			list.Push(mem.Range{Start: mem.Addr(g) << s.shift, End: mem.Addr(g+1) << s.shift})
		}
	}
}

// drain visits and removes the slots of a granule, of a set that nobody adds to.
func (s *slotSet) drain(granule mem.Range, visit func(slot mem.Addr)) {
	words := s.bits.Words(granule)
	for i, word := range words {
		if word == 0 {
			continue
		}
		for words[i] = 0; word != 0; word &= word - 1 {
			visit(granule.Start + mem.Addr(i*mem.BitmapSpan+bits.TrailingZeros64(word)*mem.Word))
		}
	}
}
