package zgc

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/forward"
	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

const (
	// tableShare bounds the forwarding tables of a routine cycle to this part
	// of the heap. Pages beyond that wait for the next.
	tableShare = 8
	// compactingLimit is the fragmentation limit when memory has run out.
	compactingLimit = 1.0 / 64
)

// forwarding is a page of the relocation set. It outlives the page, until the
// next marking has remapped all references into it.
type forwarding struct {
	// from is where the page lay.
	from    mem.Range
	table   forward.Table
	objects int

	// mu is held for reading to copy objects out of the page, and for writing
	// to compact or free it, which sets page to nil.
	mu   sync.RWMutex
	page *page.Page
}

func (f *forwarding) index(obj mem.Addr) forward.Index {
	return forward.Index((obj - f.from.Start) / mem.Word)
}

// relocationSet is the pages that one cycle relocates.
type relocationSet struct {
	c     *collector
	limit float64
	arena *forward.Arena
	shift uint8
	// byGranule and the length of members change only while no word needs them.
	byGranule  []*forwarding
	members    mem.Vector[forwarding]
	candidates mem.Vector[*page.Page]

	// next is the first member that no worker has taken.
	next    atomic.Int64
	copiers []copier
	// damage is the first fault that verification found in a table.
	damage atomic.Pointer[error]

	relocatedPages, emptyPages, pinnedPages *atomic.Int64
}

func newRelocationSet(c *collector) *relocationSet {
	h := c.heap
	account := h.Meta.Account("forwarding")
	return &relocationSet{
		c: c, limit: h.Options.Fraction("fragmentation-limit"), shift: c.space.Shift,
		arena:          forward.NewArena(account, int(c.space.Page[page.Small]/mem.Word)),
		byGranule:      mem.Alloc[*forwarding](account, int(h.Objects.End>>c.space.Shift)+1),
		members:        mem.NewVector[forwarding](account),
		candidates:     mem.NewVector[*page.Page](account),
		relocatedPages: h.Counters.Get("zgc.pages.relocated"),
		emptyPages:     h.Counters.Get("zgc.pages.empty"),
		pinnedPages:    h.Counters.Get("zgc.pages.pinned"),
	}
}

// at returns the forwarding for an address from before the relocation, or nil.
func (s *relocationSet) at(a mem.Addr) *forwarding { return s.byGranule[a>>(s.shift&63)] }

func (s *relocationSet) index(r mem.Range, f *forwarding) {
	for g := r.Start >> s.shift; g < r.End>>s.shift; g++ {
		s.byGranule[g] = f
	}
}

// choose frees the old pages that are empty, and replaces the set by those that
// are worth relocating, emptiest first.
func (s *relocationSet) choose(old []*page.Page, d demand) {
	c := s.c
	for i := range s.members.Items {
		s.index(s.members.Items[i].from, nil)
	}
	s.members.Clear()
	s.arena.Reset()

	limit, budget := s.limit, int(c.space.Size()/tableShare/mem.Word)
	if d.has(compacting) {
		limit = min(limit, compactingLimit)
	}
	s.candidates.Clear()
	for _, p := range old {
		if p.Live == 0 {
			c.space.Free(p)
			s.emptyPages.Add(1)
			continue
		}
		c.poisonDead(p)
		if p.Class != page.Large && (d.has(sliding) || garbage(p) > limit) {
			s.candidates.Push(p)
		}
	}
	c.driver.announce()

	if !d.has(sliding) {
		slices.SortFunc(s.candidates.Items, func(a, b *page.Page) int { return cmp.Compare(garbage(b), garbage(a)) })
	}
	for _, p := range s.candidates.Items {
		if budget < 0 && d == routine {
			break
		}
		objects := c.marks.Count(p.Range)
		budget -= forward.Size(objects)
		s.members.Push(forwarding{from: p.Range, table: s.arena.New(objects), objects: objects, page: p})
	}
	for i := range s.members.Items {
		s.index(s.members.Items[i].from, &s.members.Items[i])
	}
}

// garbage returns the share of a page that is not live.
func garbage(p *page.Page) float64 { return 1 - float64(p.Live)/float64(p.Size()) }

// exempt takes the page at a out of the set, at relocate start.
func (s *relocationSet) exempt(a mem.Addr) {
	if f := s.at(a); f != nil {
		f.page = nil
		s.index(f.from, nil)
		s.pinnedPages.Add(1)
	}
}

// relocate empties all pages of the set. Pauses can come between two pages.
func (s *relocationSet) relocate(d demand) {
	c, driver := s.c, s.c.driver
	for len(s.copiers) < len(c.marker.gang.Workers) {
		k := newCopier(c, driver.thread, c.byCollector)
		k.sender = c.marker.gang.Workers[len(s.copiers)].Thread
		s.copiers = append(s.copiers, k)
	}
	work := func(w *gang.Worker, _ int) {
		for !driver.interrupted() {
			i := int(s.next.Add(1)) - 1
			if i >= s.members.Len() {
				return
			}
			s.copiers[w.ID].evacuate(&s.members.Items[i], d.has(sliding))
			driver.announce()
		}
	}
	for s.next.Store(0); int(s.next.Load()) < s.members.Len(); driver.thread.Poll() {
		pool := driver.pool()
		parts := min(pool.Size(), s.members.Len())
		if d.has(sliding) {
			parts = 1 // the pages must go in order
		}
		c.marker.gang.Run(pool, gang.Job{Name: "relocate", Parts: parts, Eager: true, Do: work})
	}
	if err := s.damage.Load(); err != nil {
		c.heap.Fail(*err)
	}
}
