package sgen

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const (
	maxSectionSize = 128 * mem.KiB
	// A heap has at least minSections, as long as each is a block or more.
	minSections = 64
)

type section struct {
	// top is the end of its objects, or 0 if it is free. Cards are scanned
	// while other threads copy in above it, so it is atomic.
	top        atomic.Uint64
	evacuating bool
}

// sections is the old space of the copying major collector: aligned sections,
// each filled from its start, and allocated and freed one by one.
type sections struct {
	heap     *vm.Heap
	pages    *space.Pages
	size     mem.Size
	table    []section
	starts   *vm.Starts
	promoted *atomic.Int64

	mu    sync.Mutex
	count mem.Size
	// open holds the free ends of sections.
	open mem.Vector[mem.Range]
}

func newSections(h *vm.Heap, pages *space.Pages, promoted *atomic.Int64) *sections {
	size := maxSectionSize
	for size > space.BlockSize && size*minSections > h.Objects.Size() {
		size /= 2
	}
	account := h.Meta.Account("sections")
	return &sections{
		heap: h, pages: pages, size: size, starts: h.Starts, promoted: promoted,
		table: mem.Alloc[section](account, int(mem.Size(h.Objects.End)/size)+1), open: mem.NewVector[mem.Range](account),
	}
}

// at returns the section that contains a, and its objects.
func (s *sections) at(a mem.Addr) (*section, mem.Range) {
	info, start := &s.table[mem.Size(a)/s.size], a&^mem.Addr(s.size-1)
	return info, mem.Range{Start: start, End: max(mem.Addr(info.top.Load()), start)}
}

// each visits the sections in use, with their whole memory.
func (s *sections) each(visit func(*section, mem.Range)) {
	for i := range s.table {
		if start := mem.Addr(mem.Size(i) * s.size); s.table[i].top.Load() != 0 {
			visit(&s.table[i], mem.Range{Start: start, End: start.Plus(s.size)})
		}
	}
}

func (s *sections) place(buffers *trace.Buffers, size mem.Size) mem.Addr {
	buffer := &buffers[trace.Old]
	s.leave(*buffer)
	s.mu.Lock()
	defer s.mu.Unlock()
	for *buffer = (mem.Range{}); buffer.Size() < size && s.open.Len() > 0; {
		*buffer = s.open.Pop()
	}
	if buffer.Size() < size {
		if *buffer = s.pages.Take(s.size, s.size); buffer.Size() == 0 {
			return 0
		}
		info, _ := s.at(buffer.Start)
		info.top.Store(uint64(buffer.Start))
		s.count++
	}
	return buffer.Take(size)
}

// leave publishes the objects before what is left of a buffer.
func (s *sections) leave(rest mem.Range) {
	if rest.End == 0 {
		return
	}
	info, objects := s.at(rest.End - 1)
	copied := mem.Range{Start: objects.End, End: rest.Start}
	object.Walk(s.heap.Memory, copied, s.starts.Note)
	s.promoted.Add(int64(copied.Size()))
	info.top.Store(uint64(rest.Start))
}

func (s *sections) Retire(buffers *trace.Buffers) {
	buffer := &buffers[trace.Old]
	if s.leave(*buffer); buffer.Size() > 0 {
		s.open.Push(*buffer)
	}
	*buffer = mem.Range{}
}

// Slack leaves out the few open sections.
func (*sections) Slack() mem.Size { return 0 }

func (s *sections) reserve() mem.Size { return s.count * s.size }

// unusable is the free memory that copies cannot count on: pages outside wholly
// free sections, and the sections that each thread may leave part filled, in a
// minor collection and again in the major one. A major collection that ran short
// could leave objects in every section, and then no later one could move any.
func (s *sections) unusable() mem.Size {
	partial := mem.Size(2*s.heap.Pool.Size()+1) * s.size
	return s.pages.Stranded(s.size) + min(partial, s.heap.Objects.Size()/8)
}

func (s *sections) chooseEvacuation(evacuate func(mem.Range)) {
	s.open.Clear()
	s.each(func(info *section, r mem.Range) {
		info.evacuating = true
		evacuate(r)
	})
}

func (s *sections) Sweep(marks mem.Bitmap) {
	s.each(func(info *section, r mem.Range) {
		if !info.evacuating {
			return
		}
		info.evacuating = false
		s.starts.Forget(r)
		top := r.Start
		for obj := marks.Next(top, r.End); obj < r.End; obj = marks.Next(top, r.End) {
			marks.Unset(obj)
			gap := mem.Range{Start: top, End: obj}
			s.heap.Poison(gap)
			object.Fill(s.heap.Memory, gap)
			s.starts.Note(obj)
			top = obj.Plus(object.Load(s.heap.Memory, obj).Size())
		}
		rest := mem.Range{Start: top, End: r.End}
		s.heap.Poison(rest)
		if top == r.Start {
			top = 0
			s.count--
			s.pages.Give(r)
		} else if rest.Size() > 0 {
			s.open.Push(rest)
		}
		info.top.Store(uint64(top))
	})
}

// overlapping visits the objects that overlap r, which lies in one section or
// none.
func (s *sections) overlapping(r mem.Range, visit func(mem.Addr)) {
	if _, objects := s.at(r.Start); objects.Contains(r.Start) {
		object.Walk(s.heap.Memory, mem.Range{Start: s.starts.Find(objects.Start, r.Start), End: min(r.End, objects.End)}, visit)
	}
}

func (s *sections) ObjectAt(a mem.Addr) (obj mem.Addr) {
	s.overlapping(mem.Range{Start: a, End: a + 1}, func(found mem.Addr) { obj = found })
	return obj
}

func (s *sections) Walk(visit func(mem.Addr)) {
	s.each(func(_ *section, r mem.Range) { s.overlapping(r, visit) })
}

func (s *sections) Verify() (err error) {
	count := mem.Size(0)
	s.each(func(info *section, r mem.Range) {
		if count++; info.evacuating || !s.pages.Taken(r) {
			err = fmt.Errorf("the section at %#x is half evacuated or lies on free pages", r.Start)
		}
	})
	if err == nil && count != s.count {
		err = fmt.Errorf("%d sections are in use, but %d are counted", count, s.count)
	}
	return err
}
