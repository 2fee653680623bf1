// Package space holds the ways of laying out objects that collectors share: a
// bump space, and pages that are cut into size-class blocks or given to large
// objects.
package space

import (
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Bump hands out a range from its start. It is safe for concurrent use.
type Bump struct {
	bounds mem.Range
	top    atomic.Uint64
}

// Reset makes the space cover r, with everything below top in use.
func (b *Bump) Reset(r mem.Range, top mem.Addr) {
	b.bounds = r
	b.top.Store(uint64(top))
}

// Used returns the part that has been handed out.
func (b *Bump) Used() mem.Range { return mem.Range{Start: b.bounds.Start, End: mem.Addr(b.top.Load())} }

// Take returns want bytes, or what is left if that is at least least, or else
// an empty range.
func (b *Bump) Take(least, want mem.Size) mem.Range {
	for {
		top := mem.Addr(b.top.Load())
		if top.Plus(least) > b.bounds.End {
			return mem.Range{}
		}
		end := min(top.Plus(max(least, want)), b.bounds.End)
		if b.top.CompareAndSwap(uint64(top), uint64(end)) {
			return mem.Range{Start: top, End: end}
		}
	}
}

// Return takes back the unused tail of a buffer if nothing lies above it.
func (b *Bump) Return(tail mem.Range) bool {
	return tail.Size() > 0 && b.top.CompareAndSwap(uint64(tail.End), uint64(tail.Start))
}

// BufferSize returns a size of thread buffer that suits a space: large enough
// to be taken rarely, and too small to matter when it is left unused.
func BufferSize(space mem.Size) mem.Size {
	return min(max(space/256, 2*mem.KiB), 256*mem.KiB) &^ (mem.KiB - 1)
}

// KeepsBuffer reports whether a buffer is worth keeping although an object did
// not fit its rest. If so the object is allocated by itself, which bounds the
// waste at the ends of buffers to 1/64 of them.
func KeepsBuffer(rest mem.Range, bufferSize mem.Size) bool { return rest.Size() > bufferSize/64 }

// BumpAllocator is the vm.Allocator of a mutator on a bump space.
type BumpAllocator struct {
	Space  *Bump
	Thread *vm.Thread
}

// Allocate implements vm.Allocator.
func (a *BumpAllocator) Allocate(h object.Header) mem.Addr {
	t, size, bufferSize := a.Thread, h.Size(), BufferSize(a.Space.bounds.Size())
	if rest := t.Buffer(); rest.End != a.Space.Used().End && KeepsBuffer(rest, bufferSize) {
		r := a.Space.Take(size, size)
		t.Memory.Zero(r.Start, r.Size())
		return r.Start
	}
	a.Retire()
	if r := a.Space.Take(size, bufferSize); r.Size() > 0 {
		return t.Refill(r, size)
	}
	return 0
}

// Retire implements vm.Allocator.
func (a *BumpAllocator) Retire() { a.Space.Return(a.Thread.RetireBuffer()) }
