package zgc

import (
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/zgc/page"
	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const (
	// copyBuffersPerPage is how many copy buffers a small page gives.
	copyBuffersPerPage = 32
	// shortCopy is the largest object that a loop copies faster than a call.
	shortCopy = 8 * mem.Word
)

// copier is one thread's means of relocating objects.
type copier struct {
	c *collector
	// thread reports breakpoints, and sender is the ID in events.
	thread *vm.Thread
	sender uint32
	// buffer is room for small objects. It is the thread's own, so a copy that
	// loses its race can always be undone.
	buffer mem.Range

	// moved and probes are added to the heap's counters by retire.
	moved, probes int64
	counter       *atomic.Int64
	_             [64]byte // keeps the next worker off this cache line
}

func newCopier(c *collector, t *vm.Thread, counter *atomic.Int64) copier {
	return copier{c: c, thread: t, sender: t.ID, counter: counter}
}

// retire gives up the buffer, and reports the counts.
func (k *copier) retire() {
	k.c.space.Uncarve(k.buffer)
	k.counter.Add(k.moved)
	k.c.probes.Add(k.probes)
	k.buffer, k.moved, k.probes = mem.Range{}, 0, 0
}

// relocate returns the final address of one object, for a mutator. It is no
// safepoint, so it cannot wait for memory: with none, it compacts the page.
func (k *copier) relocate(f *forwarding, from mem.Addr) mem.Addr {
	if to, ok := f.table.Find(f.index(from), &k.probes); ok {
		return to
	}
	f.mu.RLock()
	to := k.forward(f, from, page.Anywhere)
	f.mu.RUnlock()
	// An inspection may walk the heap without retiring buffers.
	object.Fill(k.c.heap.Memory, k.buffer)
	if to == 0 {
		events := k.c.heap.Events
		start := events.Now()
		k.settle(f, false)
		to, _ = f.table.Find(f.index(from), &k.probes)
		events.Span(event.Stall, k.sender, "relocation", start)
	}
	return to
}

// evacuate relocates all objects of a page, for a worker. With down set, none
// goes to a new page above its own.
func (k *copier) evacuate(f *forwarding, down bool) {
	ceiling := page.Anywhere
	if down {
		ceiling = f.from.Start
	}
	f.mu.RLock()
	emptied := f.page != nil && k.forwardAll(f, ceiling)
	f.mu.RUnlock()
	k.retire()
	k.settle(f, emptied)
	k.retire()
}

// forwardAll forwards the live objects of a page, until there is no room. Each
// insertion is a fence, so misses on the objects and the table would come one
// after the other if they were not prefetched a span ahead.
func (k *copier) forwardAll(f *forwarding, ceiling mem.Addr) bool {
	const lookAhead = 2
	m, words := k.c.heap.Memory, k.c.marks.Words(f.from)
	first := func(i int, word uint64) mem.Addr {
		return f.from.Start + mem.Addr(i*mem.BitmapSpan+bits.TrailingZeros64(word)*mem.Word)
	}
	for i, word := range words {
		if next := i + lookAhead; next < len(words) && words[next] != 0 {
			m.Prefetch(first(next, 1), mem.BitmapSpan)
			for word := words[next]; word != 0; word &= word - 1 {
				f.table.Prefetch(f.index(first(next, word)))
			}
		}
		for ; word != 0; word &= word - 1 {
			if k.forward(f, first(i, word), ceiling) == 0 {
				return false
			}
		}
	}
	return true
}

// forward returns the final address of an object, which it copies if no thread
// has, or 0 if there is no room. It needs the forwarding's read lock: the page
// is then intact unless all its objects have entries.
func (k *copier) forward(f *forwarding, from, ceiling mem.Addr) mem.Addr {
	if to, ok := f.table.Find(f.index(from), &k.probes); ok {
		return to
	}
	m, space := k.c.heap.Memory, k.c.space
	size := object.Load(m, from).Size()
	buffer, class := &k.buffer, f.page.Class
	if class == page.Medium {
		alone := space.Carve(page.Relocation, class, size, size, ceiling)
		buffer = &alone
	} else if buffer.Size() < size {
		space.Uncarve(*buffer)
		*buffer = space.Carve(page.Relocation, class, size, space.Page[class]/copyBuffersPerPage, ceiling)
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
	k.thread.BreakRunning("zgc.copied")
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

func (k *copier) record(from, to mem.Addr, size mem.Size) {
	k.moved++
	if events := k.c.heap.Events; events.Objects {
		events.Send(event.Event{Kind: event.Copy, Thread: k.sender, A: uint64(from), B: uint64(size), C: uint64(to)})
	}
}

// settle finishes a page, unless another thread has. It slides the objects that
// have not left, if there can be any, to the start, and frees the page if there
// are none.
func (k *copier) settle(f *forwarding, emptied bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	c, p := k.c, f.page
	if p == nil {
		return
	}
	top := p.Start
	if !emptied {
		top = k.slide(f)
	}
	c.checkTable(f)
	clearMarks(c.marks, p)
	f.page = nil
	c.set.relocatedPages.Add(1)
	if top == p.Start {
		c.space.Free(p)
		return
	}
	c.inPlace.Add(1)
	c.space.Reopen(p, top)
}

// slide compacts a page in place, and returns its new top. A mutator may use an
// object as soon as it has its entry, since later ones land above it.
func (k *copier) slide(f *forwarding) mem.Addr {
	h, marks, to := k.c.heap, k.c.marks, f.from.Start
	h.Starts.Forget(f.from)
	for from := marks.Next(f.from.Start, f.from.End); from < f.from.End; from = marks.Next(from+mem.Word, f.from.End) {
		if _, gone := f.table.Find(f.index(from), &k.probes); gone {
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
