package page

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Use keeps new objects and relocated ones, which have proved to live longer,
// on different pages.
type Use uint8

// The uses.
const (
	Allocation Use = iota
	Relocation
)

// Anywhere is the ceiling of a request that has none.
const Anywhere = ^mem.Addr(0)

// granule is an address shifted right by Geometry.Shift.
type granule uint32

// Space is the pages of a heap. It is safe for concurrent use.
type Space struct {
	Geometry
	heap          *vm.Heap
	first, end    granule
	used, granted atomic.Int64
	// reached is the highest end that a small or medium page has had, and
	// populated the end of what Fresh has returned.
	reached, populated atomic.Uint64

	mu sync.Mutex
	// heads gives the first granule of the page that covers each, or 0 if it
	// is free. pages is indexed by first granule.
	heads []granule
	pages []Page
	// No granule below lowest is free.
	lowest granule
	// open are the pages being filled, or nil.
	open  [Relocation + 1][Large]*Page
	cycle Cycle
}

// NewSpace returns the space of an empty heap, and gives that a Starts table.
func NewSpace(h *vm.Heap) *Space {
	s := &Space{Geometry: NewGeometry(h.Objects.Size()), heap: h}
	s.first, s.end = s.granuleOf(h.Objects.Start), s.granuleOf(h.Objects.End)
	s.lowest = s.first
	s.reached.Store(uint64(h.Objects.Start))
	s.populated.Store(uint64(h.Objects.Start))
	account := h.Meta.Account("pages")
	s.heads, s.pages = mem.Alloc[granule](account, int(s.end)+1), mem.Alloc[Page](account, int(s.end))
	h.Starts = vm.NewStarts(h)
	return s
}

func (s *Space) granuleOf(a mem.Addr) granule { return granule(a >> (s.Shift & 63)) }

func (s *Space) address(g granule) mem.Addr { return mem.Addr(g) << s.Shift }

func (s *Space) granules(size mem.Size) granule { return granule(size.AlignUp(s.Granule()) >> s.Shift) }

// Size returns the bytes that pages can cover.
func (s *Space) Size() mem.Size { return mem.Size(s.end-s.first) << s.Shift }

// Used returns the bytes that they do.
func (s *Space) Used() mem.Size { return mem.Size(s.used.Load()) }

// Granted returns how often memory has been given out for allocation.
func (s *Space) Granted() int64 { return s.granted.Load() }

// Fresh returns, to one caller, the untouched memory that the next small page
// may lie on. Mostly there is none.
func (s *Space) Fresh() mem.Range {
	from := s.populated.Load()
	to := min(s.reached.Load()+uint64(s.Page[Small]), uint64(s.address(s.end)))
	if from >= to || !s.populated.CompareAndSwap(from, to) {
		return mem.Range{}
	}
	return mem.Range{Start: mem.Addr(from), End: mem.Addr(to)}
}

// At returns the page at a heap address, or nil. It takes no lock: call it in a
// pause, or for an object that cannot be freed meanwhile.
func (s *Space) At(a mem.Addr) *Page {
	if head := s.heads[s.granuleOf(a)]; head != 0 {
		return &s.pages[head]
	}
	return nil
}

// Each visits the pages in address order. visit must not take or free any.
func (s *Space) Each(visit func(*Page)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for g := s.first; g < s.end; g++ {
		if s.heads[g] != 0 {
			p := &s.pages[g]
			visit(p)
			g = s.granuleOf(p.End) - 1
		}
	}
}

// BeginCycle closes the open pages, so that all that is allocated from now on
// lies on pages born in the given cycle.
func (s *Space) BeginCycle(cycle Cycle) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cycle, s.open = cycle, [Relocation + 1][Large]*Page{}
}

// Carve returns from least to want bytes of a small or medium page, or an empty
// range. It opens no page at or above ceiling. The caller must cover the range
// with objects and fillers by the next pause that walks the heap.
func (s *Space) Carve(use Use, class Class, least, want mem.Size, ceiling mem.Addr) mem.Range {
	s.mu.Lock()
	defer s.mu.Unlock()
	fits := func(p *Page) bool { return p != nil && p.Top.Plus(least) <= p.End }
	p := s.open[use][class]
	if !fits(p) {
		if p = s.takeLow(class, s.granules(least), ceiling); p != nil {
			s.open[use][class] = p
		} else if p = s.open[Relocation][class]; !fits(p) {
			return mem.Range{}
		}
	}
	r := mem.Range{Start: p.Top, End: min(p.Top.Plus(max(least, want)), p.End)}
	p.Top = r.End
	if use == Allocation {
		s.granted.Add(1)
	}
	s.heap.Starts.Note(r.Start)
	return r
}

// Uncarve gives back the unused end of what Carve returned in this cycle, or
// fills it if more has been carved after it.
func (s *Space) Uncarve(r mem.Range) {
	if r.Size() == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.At(r.Start); p.Top == r.End {
		p.Top = r.Start
		s.heap.Poison(r)
	} else {
		object.Fill(s.heap.Memory, r)
	}
}

// takeLow makes a page of the lowest run of at least so many free granules. It
// settles for less than the usual size, so that no gap is ever out of use.
func (s *Space) takeLow(class Class, least granule, ceiling mem.Addr) *Page {
	for s.lowest < s.end && s.heads[s.lowest] != 0 {
		s.lowest++
	}
	want := s.granules(s.Page[class])
	for g := s.lowest; g < s.end && s.address(g) < ceiling; {
		if head := s.heads[g]; head != 0 {
			g = s.granuleOf(s.pages[head].End)
			continue
		}
		start := g
		for g < min(start+want, s.end) && s.heads[g] == 0 {
			g++
		}
		if g-start >= least {
			s.reached.Store(max(s.reached.Load(), uint64(s.address(g))))
			return s.create(class, start, g)
		}
	}
	return nil
}

// TakeLarge returns an empty page for one object, or nil. Cycles pass it over
// until Publish.
func (s *Space) TakeLarge(size mem.Size) *Page {
	s.mu.Lock()
	defer s.mu.Unlock()
	need := s.granules(size)
	for g, end := s.end, s.end; g > s.lowest; {
		if g--; s.heads[g] != 0 {
			g = s.heads[g]
			end = g
		} else if end-g == need {
			p := s.create(Large, g, end)
			p.Born = unborn
			s.granted.Add(1)
			return p
		}
	}
	return nil
}

// Publish says that a large page holds its object, of the given size.
func (s *Space) Publish(p *Page, size mem.Size) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Top, p.Born = p.Start.Plus(size), s.cycle
}

func (s *Space) create(class Class, start, end granule) *Page {
	for g := start; g < end; g++ {
		s.heads[g] = start
	}
	p := &s.pages[start]
	*p = Page{Range: mem.Range{Start: s.address(start), End: s.address(end)}, Top: s.address(start), Class: class, Born: s.cycle}
	s.heap.Starts.Forget(p.Range)
	s.used.Add(int64(p.Size()))
	return p
}

// Reopen makes a page that was compacted in place up to top the one that
// relocation fills next.
func (s *Space) Reopen(p *Page, top mem.Addr) {
	s.heap.Poison(mem.Range{Start: top, End: p.Top})
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Top, p.Born, p.Live = top, s.cycle, 0
	s.open[Relocation][p.Class] = p
}

// Free gives up a page that is not open.
func (s *Space) Free(p *Page) {
	s.heap.Poison(mem.Range{Start: p.Start, End: p.Top})
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.heads[s.granuleOf(p.Start):s.granuleOf(p.End)])
	s.lowest = min(s.lowest, s.granuleOf(p.Start))
	s.used.Add(-int64(p.Size()))
}

// Verify checks the page table, in a pause.
func (s *Space) Verify() error {
	var used mem.Size
	for g := s.first; g < s.end; g++ {
		p := s.At(s.address(g))
		switch {
		case p == nil && g < s.lowest:
			return fmt.Errorf("the free granule at %#x lies below where the search for one starts", s.address(g))
		case p == nil:
			continue
		case !p.Contains(s.address(g)) || p.Top < p.Start || p.Top > p.End:
			return fmt.Errorf("the granule at %#x belongs to the page from %#x to %#x, filled to %#x", s.address(g), p.Start, p.End, p.Top)
		}
		used += s.Granule()
	}
	if used != s.Used() {
		return fmt.Errorf("pages cover %d bytes, but %d are counted as used", used, s.Used())
	}
	return nil
}
