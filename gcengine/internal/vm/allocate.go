package vm

import (
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// ZeroStep is how far ahead of the cursor a buffer is zeroed, and so the largest
// object that the inlined path allocates. Zeroing in short steps leaves the
// memory in the first-level cache for the objects that follow.
const ZeroStep mem.Size = 4096

// buffer is the rest of a thread's allocation state.
type buffer struct {
	// Cursor ≤ zeroed ≤ end.
	zeroed, end mem.Addr
	// counted is the cursor when allocation was last added to the heap's
	// total, and uncounted the bytes allocated elsewhere since.
	counted   mem.Addr
	uncounted mem.Size
	// wanted is the header that Retry allocates, and granted its result.
	wanted  object.Header
	granted mem.Addr
}

// Allocate is the slow path of allocation, and a safepoint. It returns a zeroed
// object with the given header.
func (t *Thread) Allocate(h object.Header) mem.Addr {
	size, heap := h.Size(), t.Heap
	if obj := t.TakeCell(h, size); obj != 0 {
		return obj
	}
	t.count()
	t.Poll()
	t.runPeriodic()
	t.wanted = h
	if !t.Retry() && (size > heap.Objects.Size() || !t.reclaim()) {
		t.checkHeap()
		Abort("%w: %s has no room for a %s of %d bytes in a heap of %s", ErrOutOfMemory,
			heap.Plan.Name, heap.Types.Of(h).Name, size, option.FormatSize(int64(heap.Objects.Size())))
	}
	if heap.Events.Objects {
		heap.Events.Send(event.Event{Kind: event.Allocate, Thread: t.ID, A: uint64(t.granted), B: uint64(size), C: uint64(h.Type())})
	}
	return t.granted
}

// TakeCell allocates from the thread's cells, or returns 0. It is no safepoint,
// and the object needs no barrier to be initialised.
func (t *Thread) TakeCell(h object.Header, size mem.Size) mem.Addr {
	if size > trace.ExactCell || t.StopRequested() || t.Heap.Events.Objects {
		return 0
	}
	obj := t.Cells[size/mem.Word].Take(size)
	if obj != 0 {
		t.uncounted += size
		t.Memory.Store(obj, uint64(h))
	}
	return obj
}

// Retry tries the thread's pending allocation, without collecting. After it
// succeeds the thread must not stop before it has returned to Allocate.
func (t *Thread) Retry() bool {
	size := t.wanted.Size()
	if size > t.Heap.Objects.Size() {
		return false
	}
	if t.Cursor.Plus(size) <= t.end && size <= t.Heap.MaxInline {
		t.granted = t.bump(size)
	} else if t.granted = t.Allocator.Allocate(t.wanted); t.granted == 0 {
		return false
	} else if t.granted.Plus(size) != t.Cursor || t.granted != t.counted {
		t.uncounted += size // it is not the first object of a new buffer
	}
	t.Memory.Store(t.granted, uint64(t.wanted))
	return true
}

// Refill retires the thread's buffer, makes r the new one, and returns its first
// size bytes, zeroed.
func (t *Thread) Refill(r mem.Range, size mem.Size) mem.Addr {
	t.RetireBuffer()
	t.Cursor, t.counted, t.zeroed, t.end = r.Start, r.Start, r.Start, r.End
	return t.bump(size)
}

// Buffer returns the unused part of the thread's buffer.
func (t *Thread) Buffer() mem.Range { return mem.Range{Start: t.Cursor, End: t.end} }

// RetireBuffer fills the unused part of the thread's buffer, gives it up, and
// returns it.
func (t *Thread) RetireBuffer() mem.Range {
	rest := t.Buffer()
	object.Fill(t.Memory, rest)
	t.count()
	t.Cursor, t.counted, t.zeroed, t.end = 0, 0, 0, 0
	atomic.StoreUint64(&t.Limit, 0)
	return rest
}

func (t *Thread) retire() {
	t.Allocator.Retire()
	t.RetireBuffer()
}

// bump allocates from the buffer, which has room, and zeroes the next step.
func (t *Thread) bump(size mem.Size) mem.Addr {
	const cacheLine = 64
	h, obj := t.Heap, t.Cursor
	t.Cursor = obj.Plus(size)
	if h.Starts != nil {
		h.Starts.Note(obj)
	}
	if zeroed := min(t.Cursor.Plus(ZeroStep)&^(cacheLine-1), t.end); zeroed > t.zeroed {
		t.Memory.Zero(t.zeroed, mem.Size(zeroed-t.zeroed))
		t.zeroed = zeroed
	}
	if h.Events.Objects {
		return obj // the limit stays 0, so that each allocation comes here
	}
	limit := t.zeroed
	for _, p := range h.periodic {
		limit = min(limit, t.Cursor+mem.Addr(p.interval))
	}
	atomic.StoreUint64(&t.Limit, uint64(limit))
	if t.StopRequested() {
		// The request may have cleared the limit just before.
		atomic.StoreUint64(&t.Limit, 0)
	}
	return obj
}

// count adds what the thread has allocated to the heap's total.
func (t *Thread) count() {
	t.Heap.allocated.Add(int64(t.Cursor-t.counted) + int64(t.uncounted))
	t.counted, t.uncounted = t.Cursor, 0
}
