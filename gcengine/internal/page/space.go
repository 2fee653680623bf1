package page

import (
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Anywhere is the ceiling of a request that has none.
const Anywhere = ^mem.Addr(0)

// granule is an address shifted right by Geometry.Shift.
type granule uint32

// Space is the pages of a heap. It is safe for concurrent use.
type Space struct {
	Geometry
	liveMaps
	// Stamps has the stamp of the page that covers each granule. A page is born
	// in the last cycle to start before it got its objects. That cycle takes
	// them all to be live; later ones mark them.
	Stamps []atomic.Uint64

	heap         *vm.Heap
	granules     *space.Pages
	granted, old atomic.Int64
	// reached is the highest end that a small or medium page has had, and
	// populated the end of what Fresh has returned.
	reached, populated atomic.Uint64

	mu sync.Mutex
	// heads gives the first granule of the page that covers each, or 0 if it
	// is free. pages is indexed by first granule.
	heads []granule
	pages []Page
	// open are the pages being filled, or nil.
	open  [Ages][Large]*Page
	cycle Cycle
}

// NewSpace returns the space of an empty heap, and gives that a Starts table and
// the limit of its inline allocation.
func NewSpace(h *vm.Heap) *Space {
	s := &Space{Geometry: NewGeometry(h.Objects.Size()), heap: h}
	s.granules = space.NewPagesOf(h, s.Granule())
	s.reached.Store(uint64(h.Objects.Start))
	s.populated.Store(uint64(h.Objects.Start))
	account, n := h.Meta.Account("pages"), int(s.granuleOf(h.Objects.End))+1
	s.heads, s.pages, s.Stamps = mem.Alloc[granule](account, n), mem.Alloc[Page](account, n), mem.Alloc[atomic.Uint64](account, n)
	s.liveMaps = newLiveMaps(h, n)
	h.Starts, h.MaxInline = vm.NewStarts(h), s.Object[Small]
	return s
}

func (s *Space) granuleOf(a mem.Addr) granule { return granule(a >> (s.Shift & 63)) }

// Size returns the bytes that pages can cover.
func (s *Space) Size() mem.Size { return s.granules.Bounds().Size() }

// Used returns the bytes that they do.
func (s *Space) Used() mem.Size { return s.granules.Used() }

// OldUsed returns the bytes that old pages cover.
func (s *Space) OldUsed() mem.Size { return mem.Size(s.old.Load()) }

// Granted returns how often memory has been given out for allocation.
func (s *Space) Granted() int64 { return s.granted.Load() }

// Fresh returns, to one caller, the untouched memory that the next small page
// may lie on. Mostly there is none.
func (s *Space) Fresh() mem.Range {
	from := s.populated.Load()
	to := min(s.reached.Load()+uint64(s.Page[Small]), uint64(s.granules.Bounds().End))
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

// StampAt returns the stamp of the page at a heap address.
func (s *Space) StampAt(a mem.Addr) Stamp { return Stamp(s.Stamps[a>>(s.Shift&63)].Load()) }

// Each visits the pages in address order. visit must not take or free any.
func (s *Space) Each(visit func(*Page)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for g := 0; g < len(s.heads); g++ {
		if s.heads[g] != 0 {
			p := &s.pages[g]
			visit(p)
			g = int(s.granuleOf(p.End)) - 1
		}
	}
}

// Gather replaces the content of list by the pages of a generation that were
// born before a cycle, in address order.
func (s *Space) Gather(list *mem.Vector[*Page], generation Stamp, cycle Cycle) {
	list.Clear()
	s.Each(func(p *Page) {
		if s.StampAt(p.Start).Before(generation, cycle) {
			list.Push(p)
		}
	})
}

// BeginCycle starts the next cycle, and returns it. It closes the open pages up
// to an age, so that what such pages get from now on is born in this cycle.
func (s *Space) BeginCycle(closing Age) Cycle {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.open[:closing+1])
	s.cycle++
	return s.cycle
}

// Carve returns from least to want bytes of a small or medium page, or an empty
// range. It opens no page at or above ceiling. The caller must cover the range
// with objects and fillers by the next pause that walks the heap.
func (s *Space) Carve(age Age, class Class, least, want mem.Size, ceiling mem.Addr) mem.Range {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.room(age, class, least, ceiling)
	if p == nil {
		return mem.Range{}
	}
	r := mem.Range{Start: p.Top, End: min(p.Top.Plus(max(least, want)), p.End)}
	p.Top = r.End
	if age == Eden {
		s.granted.Add(1)
	}
	s.heap.Starts.Note(r.Start)
	return r
}

// room returns an open page with size bytes left, or nil. A new one settles for
// less than the usual size, so that no gap is ever out of use.
func (s *Space) room(age Age, class Class, size mem.Size, ceiling mem.Addr) *Page {
	fits := func(p *Page) bool { return p != nil && p.Top.Plus(size) <= p.End }
	if p := s.open[age][class]; fits(p) {
		return p
	}
	if r := s.granules.Lowest(size.AlignUp(s.Granule()), s.Page[class]); r.Size() > 0 && r.Start < ceiling {
		s.reached.Store(max(s.reached.Load(), uint64(r.End)))
		s.open[age][class] = s.create(r, class, age, s.cycle)
		return s.open[age][class]
	}
	for older := age + 1; older <= Eldest; older++ {
		if p := s.open[older][class]; fits(p) {
			return p
		}
	}
	return nil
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

// TakeLarge returns an empty page for one object, or nil. Cycles pass it over
// until Publish.
func (s *Space) TakeLarge(size mem.Size) *Page {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.granules.Highest(size.AlignUp(s.Granule()))
	if r.Size() == 0 {
		return nil
	}
	s.granted.Add(1)
	return s.create(r, Large, Eden, unborn)
}

// Publish says that a large page holds its object, of the given size.
func (s *Space) Publish(p *Page, size mem.Size) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Top = p.Start.Plus(size)
	s.label(p, p.Age, s.cycle)
}

// Lower moves the object of a large page to the lowest page that can hold it,
// which may overlap the old one, and returns that page.
func (s *Space) Lower(p *Page, age Age) *Page {
	s.mu.Lock()
	defer s.mu.Unlock()
	size, filled := p.Size(), mem.Size(p.Top-p.Start)
	s.release(p)
	// The lock keeps the old page from being given out until the object has left.
	from, r := p.Start, s.granules.Lowest(size, size)
	if r.Start != from {
		s.heap.Memory.Copy(r.Start, from, filled)
		s.heap.Poison(mem.Range{Start: max(from, r.Start.Plus(filled)), End: from.Plus(filled)})
	}
	p = s.create(r, Large, age, s.cycle)
	p.Top = p.Start.Plus(filled)
	return p
}

func (s *Space) create(r mem.Range, class Class, age Age, born Cycle) *Page {
	s.granules.Claim(r)
	first := s.granuleOf(r.Start)
	for g := first; g < s.granuleOf(r.End); g++ {
		s.heads[g] = first
	}
	p := &s.pages[first]
	*p = Page{Range: r, Top: r.Start, Class: class}
	s.label(p, age, born)
	s.heap.Starts.Forget(r)
	return p
}

func (s *Space) label(p *Page, age Age, born Cycle) {
	if age.Generation() != p.Age.Generation() {
		s.old.Add(int64(p.Size())) // no page turns young
	}
	p.Age, p.Scanned = age, p.Start
	for g := s.granuleOf(p.Start); g < s.granuleOf(p.End); g++ {
		s.Stamps[g].Store(uint64(age.Generation()) | uint64(born))
	}
}

// Relabel gives a page that keeps its objects another age, and has it born in
// the current cycle.
func (s *Space) Relabel(p *Page, age Age) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.label(p, age, s.cycle)
}

// Reopen makes a page that was compacted in place up to top the one of its age
// that relocation fills next.
func (s *Space) Reopen(p *Page, top mem.Addr) {
	s.heap.Poison(mem.Range{Start: top, End: p.Top})
	s.mu.Lock()
	defer s.mu.Unlock()
	p.Top, p.Marked, p.Live = top, false, 0
	s.open[p.Age][p.Class] = p
}

// Free gives up a page that is not open.
func (s *Space) Free(p *Page) {
	s.heap.Poison(mem.Range{Start: p.Start, End: p.Top})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(p)
}

func (s *Space) release(p *Page) {
	clear(s.heads[s.granuleOf(p.Start):s.granuleOf(p.End)])
	if p.Age.Generation() == Old {
		s.old.Add(-int64(p.Size()))
	}
	s.granules.Give(p.Range)
}
