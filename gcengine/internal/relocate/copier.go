package relocate

import (
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const (
	// buffersPerPage is how many copy buffers a small page gives.
	buffersPerPage = 32
	// shortCopy is the largest object that a loop copies faster than a call.
	shortCopy = 8 * mem.Word
)

// Copier is one thread's means of relocating the objects of a set.
type Copier struct {
	set *Set
	// thread reports breakpoints, and sender is the ID in events.
	thread *vm.Thread
	sender uint32
	// buffers are room for small objects. They are the thread's own, so a copy
	// that loses its race can always be undone.
	buffers [page.Ages]mem.Range

	// moved and probes are added to the heap's counters by Retire.
	moved, probes int64
	counter       *atomic.Int64
	_             [64]byte // keeps the next worker off this cache line
}

// NewCopier returns a mutator's copier.
func (s *Set) NewCopier(t *vm.Thread) Copier {
	return Copier{set: s, thread: t, sender: t.ID, counter: s.byMutator}
}

// Retire gives up the buffers, and reports the counts.
func (k *Copier) Retire() {
	for _, buffer := range k.buffers {
		k.set.space.Uncarve(buffer)
	}
	k.counter.Add(k.moved)
	k.set.probes.Add(k.probes)
	k.buffers, k.moved, k.probes = [page.Ages]mem.Range{}, 0, 0
}

func (k *Copier) find(f *Forwarding, from mem.Addr) mem.Addr {
	k.probes++
	return f.Find(from)
}

// Relocate returns the final address of one object, for a mutator. It is no
// safepoint, so it cannot wait for memory: with none, it compacts the page. In a
// slide, where an object out of turn would split the free memory, it does all
// pages up to that one.
func (k *Copier) Relocate(f *Forwarding, from mem.Addr) mem.Addr {
	to, s := k.find(f, from), k.set
	if to == 0 && !s.sliding {
		f.mu.RLock()
		to = k.forward(f, from, page.Anywhere)
		f.mu.RUnlock()
		// An inspection may walk the heap without retiring buffers.
		object.Fill(s.heap.Memory, k.buffers[f.age])
	}
	if to != 0 {
		return to
	}
	defer s.heap.Events.Span(event.Stall, k.sender, "relocation", s.heap.Events.Now())
	for s.sliding && f.Find(from) == 0 && k.evacuateNext() {
		continue
	}
	k.settle(f, false)
	return k.find(f, from)
}

// evacuateNext relocates all objects of the next page, if one is left. In a slide
// none goes to a new page above its own.
func (k *Copier) evacuateNext() bool {
	s := k.set
	if s.sliding {
		s.inOrder.Lock()
		defer s.inOrder.Unlock()
	}
	i := int(s.next.Add(1)) - 1
	if i >= s.members.Len() {
		return false
	}
	f, ceiling := &s.members.Items[i], page.Anywhere
	if s.sliding {
		ceiling = f.from.Start
	}
	f.mu.RLock()
	emptied := f.page != nil && f.page.Class != page.Large && k.forwardAll(f, ceiling)
	f.mu.RUnlock()
	k.Retire()
	k.settle(f, emptied)
	k.Retire()
	return true
}

// forwardAll forwards the live objects of a page, until there is no room. Each
// insertion is a fence, so misses on the objects would come one after the other
// if they were not prefetched a span ahead.
func (k *Copier) forwardAll(f *Forwarding, ceiling mem.Addr) bool {
	const lookAhead = 2
	m, words := k.set.heap.Memory, k.set.liveMap(f.page)
	for i, word := range words {
		span := f.from.Start + mem.Addr(i*mem.BitmapSpan)
		if next := i + lookAhead; next < len(words) && words[next] != 0 {
			m.Prefetch(span+lookAhead*mem.BitmapSpan, mem.BitmapSpan)
		}
		for ; word != 0; word &= word - 1 {
			if k.forward(f, span+mem.Addr(bits.TrailingZeros64(word)*mem.Word), ceiling) == 0 {
				return false
			}
		}
	}
	return true
}

// forward returns the final address of an object, which it copies if no thread
// has, or 0 if there is no room. It needs the forwarding's read lock: the page
// is then intact unless all its objects have entries.
func (k *Copier) forward(f *Forwarding, from, ceiling mem.Addr) mem.Addr {
	if to := k.find(f, from); to != 0 {
		return to
	}
	s := k.set
	m, space := s.heap.Memory, s.space
	size := object.Load(m, from).Size()
	buffer, class := &k.buffers[f.age], f.page.Class
	if class == page.Medium {
		alone := space.Carve(f.age, class, size, size, ceiling)
		buffer = &alone
	} else if buffer.Size() < size {
		space.Uncarve(*buffer)
		*buffer = space.Carve(f.age, class, size, space.Page[class]/buffersPerPage, ceiling)
	}
	if buffer.Size() < size {
		return 0
	}

	to := buffer.Start
	if size <= shortCopy {
		for at := mem.Addr(0); at < mem.Addr(size); at += mem.Word {
			m.Set(to+at, m.Get(from+at))
		}
	} else {
		m.Copy(to, from, size)
	}
	k.thread.BreakRunning(s.copied)
	if winner := f.table.Insert(f.index(from), to); winner != to {
		if class == page.Medium {
			space.Uncarve(*buffer)
		}
		return winner
	}
	buffer.Start = to.Plus(size)
	k.record(from, to, size)
	return to
}

func (k *Copier) record(from, to mem.Addr, size mem.Size) {
	k.moved++
	if moved := k.set.policy.Moved; moved != nil {
		moved(from, to, size)
	}
	if events := k.set.heap.Events; events.Objects {
		events.Send(event.Event{Kind: event.Copy, Thread: k.sender, A: uint64(from), B: uint64(size), C: uint64(to)})
	}
}

// settle finishes a page, unless another thread has. It slides the objects that
// have not left, if there can be any, to the start, and frees the page if there
// are none.
func (k *Copier) settle(f *Forwarding, emptied bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s, p := k.set, f.page
	if p == nil {
		return
	}
	f.page = nil
	s.relocatedPages.Add(1)
	defer s.check(f)
	if p.Class == page.Large {
		k.lower(f, p)
		return
	}
	top := p.Start
	if !emptied {
		// Barriers go by a page's generation as soon as it has an object.
		s.space.Relabel(p, f.age)
		top = k.slide(f)
	}
	if top == p.Start {
		s.space.Free(p)
		return
	}
	s.inPlace.Add(1)
	s.space.Reopen(p, top)
}

// lower moves a large object as far down as it can go.
func (k *Copier) lower(f *Forwarding, p *page.Page) {
	from, size := p.Start, p.Live
	to := k.set.space.Lower(p, f.age).Start
	if to != from {
		k.record(from, to, size)
	}
	f.table.Insert(0, to)
}

// slide compacts a page in place, and returns its new top. A mutator may use an
// object as soon as it has its entry, since later ones land above it.
func (k *Copier) slide(f *Forwarding) mem.Addr {
	h, alive, to := k.set.heap, k.set.space.Alive, f.from.Start
	h.Starts.Forget(f.from)
	for from := alive.Next(f.from.Start, f.from.End); from < f.from.End; from = alive.Next(from+mem.Word, f.from.End) {
		if k.find(f, from) != 0 {
			continue
		}
		size := object.Load(h.Memory, from).Size()
		if to != from {
			h.Memory.Copy(to, from, size)
			k.record(from, to, size)
		}
		h.Starts.Note(to)
		f.table.Insert(f.index(from), to)
		to = to.Plus(size)
	}
	return to
}

// check checks the table of a page that is settled, if the heap is being
// verified. The daemon reports what it finds.
func (s *Set) check(f *Forwarding) {
	if !s.heap.Verifying {
		return
	}
	if i, missing := f.table.Missing(); missing {
		damage := fmt.Errorf("%w: the live object at %#x was not forwarded", vm.ErrCorrupt, f.from.Start+mem.Addr(i)*mem.Word)
		s.damage.CompareAndSwap(nil, &damage)
	}
}
