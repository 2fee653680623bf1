// Package relocate moves the live objects off pages while mutators run.
//
// Workers copy each page's objects and free it at once. A mutator that needs an
// object not yet copied copies it; the page's table decides between two copies.
// Whoever finds no room for a copy compacts that page in place.
//
// A page of the set is read under its forwarding's read lock, and compacted or
// freed under the write lock; nobody writes to an object there. No thread reaches
// a safepoint while it holds a lock of this package. The lock of a slide is taken
// before a forwarding's, and the space's lock last.
package relocate

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/cycler"
	"github.com/gcfarm/gcfarm/gcengine/internal/forward"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// compactingLimit is the fragmentation limit when memory has run out.
const compactingLimit = 1.0 / 64

// Forwarding is a page of the relocation set. It outlives the page, until the
// next marking has remapped all references into it.
type Forwarding struct {
	// from is where the page lay, and age that of the pages its objects go to.
	from  mem.Range
	age   page.Age
	table forward.Table

	// mu is held for reading to copy objects out of the page, and for writing
	// to compact or free it, which sets page to nil.
	mu   sync.RWMutex
	page *page.Page
}

func (f *Forwarding) index(obj mem.Addr) forward.Index {
	return forward.Index((obj - f.from.Start) / mem.Word)
}

// Find returns where an object of the page has gone, or 0 if it has yet to.
func (f *Forwarding) Find(obj mem.Addr) mem.Addr { return f.table.Find(f.index(obj)) }

// Policy is what a collector decides about a set.
type Policy struct {
	// TableShare bounds the tables to this part of the heap. Pages beyond that
	// wait for the next cycle.
	TableShare mem.Size
	// YieldShare, if set, has a routine cycle move nothing unless that frees this
	// part of the live bytes. Any move makes all references to them pay for healing.
	YieldShare mem.Size
	// Age returns the age that the objects of a page are to have next.
	Age func(*page.Page) page.Age
	// Kept, if set, is told of each page that is neither freed nor relocated.
	Kept func(*page.Page)
	// Moved, if set, is told of each object that has moved, before its old
	// place is used again. The two places may overlap.
	Moved func(from, to mem.Addr, size mem.Size)
}

// Set is the pages that one cycle relocates.
type Set struct {
	policy Policy
	heap   *vm.Heap
	space  *page.Space
	driver *cycler.Driver
	limit  float64
	arena  *forward.Arena
	shift  uint8
	// These change only while no word needs them.
	byGranule  []*Forwarding
	members    mem.Vector[Forwarding]
	candidates mem.Vector[*page.Page]
	sliding    bool
	// resume is where the next slide starts: the first page that the last one
	// had no table for, or 0.
	resume mem.Addr

	// next is the first member that no worker has taken. In a slide it is taken
	// and finished under inOrder.
	next    atomic.Int64
	inOrder sync.Mutex
	copiers []Copier
	// damage is the first fault that verification found in a table.
	damage atomic.Pointer[error]
	// copied names the breakpoint between a copy and its entry.
	copied string

	byCollector, byMutator, probes, inPlace *atomic.Int64
	relocatedPages, emptyPages, pinnedPages *atomic.Int64
}

// NewSet returns an empty set.
func NewSet(h *vm.Heap, space *page.Space, d *cycler.Driver, policy Policy) *Set {
	account := h.Meta.Account("forwarding")
	return &Set{
		policy: policy, heap: h, space: space, driver: d, shift: space.Shift,
		limit:          h.Options.Fraction("fragmentation-limit"),
		copied:         h.Plan.Name + ".copied",
		arena:          forward.NewArena(account, h.Objects.End),
		byGranule:      mem.Alloc[*Forwarding](account, len(space.Stamps)),
		members:        mem.NewVector[Forwarding](account),
		candidates:     mem.NewVector[*page.Page](account),
		byCollector:    d.Counter("relocated_by_gc"),
		byMutator:      d.Counter("relocated_by_mutator"),
		probes:         d.Counter("forwarding.probes"),
		inPlace:        d.Counter("in_place"),
		relocatedPages: d.Counter("pages.relocated"),
		emptyPages:     d.Counter("pages.empty"),
		pinnedPages:    d.Counter("pages.pinned"),
	}
}

// At returns the forwarding for an address from before the relocation, or nil.
func (s *Set) At(a mem.Addr) *Forwarding { return s.byGranule[a>>(s.shift&63)] }

// Empty reports whether the set has no pages, so that no address goes stale.
func (s *Set) Empty() bool { return s.members.Len() == 0 }

func (s *Set) index(r mem.Range, f *Forwarding) {
	for g := r.Start >> s.shift; g < r.End>>s.shift; g++ {
		s.byGranule[g] = f
	}
}

// Choose takes the pages that a marking has just sealed, in address order. It
// frees those that are empty, and replaces the set by those that are worth
// relocating, emptiest first. It returns false if some got no table.
func (s *Set) Choose(pages []*page.Page, d cycler.Demand) (all bool) {
	for i := range s.members.Items {
		s.index(s.members.Items[i].from, nil)
	}
	s.members.Clear()
	s.sliding = d.Has(cycler.Sliding)
	s.next.Store(0)
	s.sift(pages, d)
	s.driver.Announce()

	chosen, size, budget := s.candidates.Items, mem.Size(0), s.space.Size()/s.policy.TableShare
	for i, p := range chosen {
		need := s.arena.Size(s.liveMap(p))
		if size+need > budget && i > 0 {
			chosen = chosen[:i]
			break
		}
		size += need
	}
	left := s.candidates.Items[len(chosen):]
	if s.sliding {
		if s.resume = 0; len(left) > 0 {
			s.resume = left[0].Start
		}
	}
	for _, p := range left {
		s.keep(p)
	}
	s.arena.Reset(size, budget)
	for _, p := range chosen {
		s.members.Push(Forwarding{from: p.Range, age: s.policy.Age(p), table: s.arena.New(s.liveMap(p)), page: p})
	}
	for i := range s.members.Items {
		s.index(s.members.Items[i].from, &s.members.Items[i])
	}
	return len(left) == 0
}

// sift frees the empty pages, and lists the candidates in the order to go.
func (s *Set) sift(pages []*page.Page, d cycler.Demand) {
	limit := s.limit
	if d.Has(cycler.Compacting) {
		limit = min(limit, compactingLimit)
	}
	s.candidates.Clear()
	var live, yield mem.Size
	for _, p := range pages {
		live += p.Live
		switch {
		case p.Live == 0:
			s.space.Free(p)
			s.emptyPages.Add(1)
		case s.sliding && p.Start >= s.resume, !s.sliding && p.Class != page.Large && p.Garbage() > limit:
			s.candidates.Push(p)
			yield += p.Size() - p.Live
		default:
			s.keep(p)
		}
	}
	if share := s.policy.YieldShare; share > 0 && d == cycler.Routine && yield < live/share {
		for s.candidates.Len() > 0 {
			s.keep(s.candidates.Pop())
		}
	}
	if !s.sliding {
		slices.SortFunc(s.candidates.Items, func(a, b *page.Page) int { return cmp.Compare(b.Garbage(), a.Garbage()) })
	}
}

func (s *Set) liveMap(p *page.Page) []uint64 { return s.space.Alive.Words(p.Mapped()) }

func (s *Set) keep(p *page.Page) {
	if s.policy.Kept != nil {
		s.policy.Kept(p)
	}
}

// ExemptPins takes the pages with pins out of the set, in the pause that starts
// relocation.
func (s *Set) ExemptPins() {
	s.heap.EachPin(func(word mem.Addr, _ vm.PinCause) {
		if f := s.At(word); f != nil {
			s.keep(f.page)
			f.page = nil
			s.index(f.from, nil)
			s.pinnedPages.Add(1)
		}
	})
}

// Relocate empties all pages of the set, on the daemon and the workers of an idle
// gang. Pauses can come between two pages.
func (s *Set) Relocate(g *gang.Gang) {
	d := s.driver
	for _, w := range g.Workers[len(s.copiers):] {
		s.copiers = append(s.copiers, Copier{set: s, thread: d.Thread, sender: w.Thread, counter: s.byCollector})
	}
	work := func(w *gang.Worker, _ int) {
		for !d.Interrupted() && s.copiers[w.ID].evacuateNext() {
			d.Announce()
		}
	}
	for ; int(s.next.Load()) < s.members.Len(); d.Thread.Poll() {
		pool := d.Pool()
		g.Run(pool, gang.Job{Name: "relocate", Parts: min(pool.Size(), s.members.Len()), Eager: true, Do: work})
	}
	// A mutator may still be sliding the last page.
	s.inOrder.Lock()
	err := s.damage.Load()
	s.inOrder.Unlock()
	if err != nil {
		s.heap.Fail(*err)
	}
}
