package page

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// liveMaps is what markings find out about the pages.
type liveMaps struct {
	// Marks has the bits of the markings under way, and is clear otherwise. A
	// page belongs to one generation, so two markings can share it.
	Marks mem.Bitmap
	// Alive has, for each page that is Marked and not empty, the result of its
	// last marking. Without it no walk could tell the dead from the living
	// while the next is under way.
	Alive mem.Bitmap
	// Tallies has, for each worker, the bytes of the objects that it has marked,
	// by the granule that they start in.
	Tallies [][]mem.Size
}

func newLiveMaps(h *vm.Heap, granules int) liveMaps {
	account := h.Meta.Account("mark-bits")
	maps := liveMaps{Marks: mem.NewBitmap(account, h.Objects.End), Alive: mem.NewBitmap(account, h.Objects.End)}
	for range h.TraceEnv().Threads {
		maps.Tallies = append(maps.Tallies, mem.Alloc[mem.Size](h.Meta.Account("pages"), granules))
	}
	return maps
}

// Mark sets an object's mark, and reports whether it was clear. A lone worker
// needs no atomic write where mutators, which only read marks, see plain ones in
// order.
func (s *Space) Mark(obj mem.Addr, solo bool) bool {
	if !solo || !mem.PlainSlots {
		return s.Marks.Claim(obj)
	}
	if s.Marks.Has(obj) {
		return false
	}
	s.Marks.Set(obj)
	return true
}

// Seal ends a marking: it gives each page that was covered its live map and its
// live bytes. No mutator may still read their marks.
func (s *Space) Seal(pages []*Page) {
	for _, p := range pages {
		p.Marked, p.Live = true, 0
		for _, tally := range s.Tallies {
			granules := tally[s.granuleOf(p.Start):s.granuleOf(p.End)]
			for _, live := range granules {
				p.Live += live
			}
			clear(granules)
		}
		if p.Live > 0 {
			copy(s.Alive.Words(p.Mapped()), s.Marks.Words(p.Mapped()))
			s.Marks.Clear(p.Mapped())
			s.poisonDead(p)
		}
	}
}

// poisonDead poisons the dead objects of a page that is not empty, if the heap is
// being verified, so that a reference to one is noticed.
func (s *Space) poisonDead(p *Page) {
	h := s.heap
	if !h.Verifying {
		return
	}
	end := p.Start
	s.Objects(p, p.Start, func(obj mem.Addr) {
		h.Poison(mem.Range{Start: end, End: obj})
		end = obj.Plus(object.Load(h.Memory, obj).Size())
	})
	h.Poison(mem.Range{Start: end, End: p.Top})
}

// Objects visits the objects of a page, from one of them or its start on, except
// those that are known to be dead.
func (s *Space) Objects(p *Page, from mem.Addr, visit func(obj mem.Addr)) {
	if !p.Marked {
		object.Walk(s.heap.Memory, mem.Range{Start: from, End: p.Top}, visit)
	} else if end := p.Mapped().End; p.Live > 0 {
		for obj := s.Alive.Next(from, end); obj < end; obj = s.Alive.Next(obj+mem.Word, end) {
			visit(obj)
		}
	}
}

// Walk visits the objects of all pages, in a pause.
func (s *Space) Walk(visit func(obj mem.Addr)) {
	s.Each(func(p *Page) { s.Objects(p, p.Start, visit) })
}

// ObjectAt returns the last object that starts at or before a on its page, or 0,
// in a pause. It passes over those that are known to be dead.
func (s *Space) ObjectAt(a mem.Addr) mem.Addr {
	switch p := s.At(a); {
	case p == nil || a >= p.Top:
		return 0
	case p.Class == Large:
		return p.Start
	case p.Marked:
		return s.Alive.Previous(a, p.Start)
	default:
		return s.heap.Starts.Find(p.Start, a)
	}
}

// Verify checks the page table and the live maps, in a pause.
func (s *Space) Verify() error {
	var used, old mem.Size
	for all := s.granules.Bounds(); all.Size() > 0; {
		a := all.Take(s.Granule())
		p := s.At(a)
		switch {
		case (p != nil) != s.granules.Taken(mem.Range{Start: a, End: all.Start}):
			return fmt.Errorf("the page table and the map of free granules disagree at %#x", a)
		case p == nil:
			continue
		case !p.Contains(a) || p.Top < p.Start || p.Top > p.End || s.StampAt(a).Generation() != p.Age.Generation():
			return fmt.Errorf("the granule at %#x, stamped %#x, belongs to the page of age %d from %#x to %#x, filled to %#x", a, s.StampAt(a), p.Age, p.Start, p.End, p.Top)
		case a == p.Start && p.Marked:
			var live mem.Size
			s.Objects(p, a, func(obj mem.Addr) { live += object.Load(s.heap.Memory, obj).Size() })
			if live != p.Live {
				return fmt.Errorf("the page at %#x has %d bytes marked and %d counted", a, live, p.Live)
			}
		}
		if used += s.Granule(); p.Age.Generation() == Old {
			old += s.Granule()
		}
	}
	if used != s.Used() || old != s.OldUsed() {
		return fmt.Errorf("pages cover %d bytes and old ones %d, but %d and %d are counted", used, old, s.Used(), s.OldUsed())
	}
	return nil
}
