package space

import (
	"fmt"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Large is the space of objects above MaxSmall. Each has pages of its own and
// never moves.
type Large struct {
	heap  *vm.Heap
	pages *Pages
	// back holds, for each page of an object, 1 + its distance from the first.
	back []uint32

	mu      sync.Mutex
	objects mem.Vector[mem.Range]
}

// NewLarge returns an empty space.
func NewLarge(h *vm.Heap, pages *Pages) *Large {
	account := h.Meta.Account("large-objects")
	return &Large{
		heap: h, pages: pages, objects: mem.NewVector[mem.Range](account),
		back: mem.Alloc[uint32](account, int(mem.Size(h.Objects.End)/PageSize)+1),
	}
}

func (l *Large) backOf(r mem.Range) []uint32 {
	return l.back[mem.Size(r.Start)/PageSize : mem.Size(r.End)/PageSize]
}

func (l *Large) index(r mem.Range) {
	back := l.backOf(r)
	for i := range back {
		back[i] = uint32(i + 1)
	}
}

// Allocate returns size zeroed bytes, or 0.
func (l *Large) Allocate(size mem.Size) mem.Addr {
	r := l.pages.Take(size.AlignUp(PageSize), PageSize)
	if r.Size() == 0 {
		return 0
	}
	l.heap.Memory.Zero(r.Start, size)
	l.index(r)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.objects.Push(r)
	return r.Start
}

// ObjectAt returns the object on the page that contains a, or 0.
func (l *Large) ObjectAt(a mem.Addr) mem.Addr {
	index := mem.Size(a) / PageSize
	if l.back[index] == 0 {
		return 0
	}
	return mem.Addr((index + 1 - mem.Size(l.back[index])) * PageSize)
}

// Sweep frees the objects that marks lacks, and clears the others' marks.
func (l *Large) Sweep(marks mem.Bitmap) {
	kept := l.objects.Items[:0]
	for _, r := range l.objects.Items {
		if marks.Has(r.Start) {
			marks.Unset(r.Start)
			kept = append(kept, r)
			continue
		}
		clear(l.backOf(r))
		l.heap.Poison(r)
		l.pages.Give(r)
	}
	l.objects.Items = kept
}

// Walk visits every object.
func (l *Large) Walk(visit func(mem.Addr)) {
	for _, r := range l.objects.Items {
		visit(r.Start)
	}
}

// Verify checks that each object owns exactly its pages.
func (l *Large) Verify() error {
	for _, r := range l.objects.Items {
		size := object.Load(l.heap.Memory, r.Start).Size()
		if size.AlignUp(PageSize) != r.Size() || !l.pages.Taken(r) || l.ObjectAt(r.End-1) != r.Start {
			return fmt.Errorf("the large object at %#x and its pages disagree", r.Start)
		}
	}
	return nil
}
