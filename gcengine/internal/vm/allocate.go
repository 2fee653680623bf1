package vm

import (
	"fmt"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/option"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
)

// ZeroStep bounds how far ahead of the cursor a buffer is zeroed, and so the
// objects that the inlined path allocates. Memory is prefetched this far ahead.
const ZeroStep mem.Size = 4096

// zeroAhead is how much is zeroed at a time. The step is short so that its
// prefetches are all in flight while the mutator fills it, and stays below the
// size from which Go clears with a slower string instruction.
const zeroAhead mem.Size = 1536

// longZeroing is the size from which zeroing an object is a long stretch.
const longZeroing = mem.MiB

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
	// watched says that allocation is checked, logged or counted closely.
	watched bool
}

// Allocate is the slow path of allocation, and a safepoint. It returns a zeroed
// object with the given header.
func (t *Thread) Allocate(h object.Header) mem.Addr {
	size, heap := h.Size(), t.Heap
	if obj := t.TryAllocate(h, size); obj != 0 {
		return obj
	}
	t.count()
	t.Poll()
	t.runPeriodic()
	if t.wanted = h; size >= longZeroing {
		t.BeginLong()
	}
	if !t.Retry() && (size > heap.Objects.Size() || !t.reclaim()) {
		t.checkHeap()
		Abort("%w: %s has no room for a %s of %d bytes in a heap of %s%s", ErrOutOfMemory,
			heap.Plan.Name, heap.Types.Of(h).Name, size, option.FormatSize(int64(heap.Objects.Size())), heap.blameFragmentation(size))
	}
	if heap.Events.Objects {
		heap.Events.Send(event.Event{Kind: event.Allocate, Thread: t.ID, A: uint64(t.granted), B: uint64(size), C: uint64(h.Type())})
	}
	return t.granted
}

// blameFragmentation explains a failed allocation for which, in all, clearly enough
// is free.
func (h *Heap) blameFragmentation(size mem.Size) string {
	total, taken := h.Objects.Size(), h.Collector.Used()
	if h.CopyReserve != nil {
		taken += h.CopyReserve()
	}
	if taken+size+total/16 > total {
		return ""
	}
	return fmt.Sprintf("; the cause is fragmentation: %d%% of it is free, but in pieces between objects that are pinned or that it cannot move", (total-taken)*100/total)
}

// TryAllocate allocates from the rest of the thread's buffer or from its cells,
// or returns 0. It is no safepoint, and the object needs no barrier to be
// initialised.
func (t *Thread) TryAllocate(h object.Header, size mem.Size) (obj mem.Addr) {
	switch {
	case t.watched || t.StopRequested():
		return 0
	case t.Cursor.Plus(size) <= t.end && size <= ZeroStep:
		obj = t.bump(size)
	case size > trace.ExactCell:
		return 0
	default:
		if obj = t.Cells[size/mem.Word].Take(size); obj == 0 {
			return 0
		}
		t.uncounted += size
	}
	t.Memory.Store(obj, uint64(h))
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
	h, obj := t.Heap, t.Cursor
	t.Cursor = obj.Plus(size)
	if h.Starts != nil {
		h.Starts.Note(obj)
	}
	fresh := mem.Range{Start: t.zeroed, End: max(min(t.Cursor.Plus(zeroAhead)&^(mem.CacheLine-1), t.end), t.zeroed)}
	t.Memory.Zero(fresh.Start, fresh.Size())
	t.zeroed = fresh.End
	limit := t.zeroed
	if t.watched {
		if h.Events.Objects || t.Checked {
			return obj // the limit stays 0, so that each allocation comes here
		}
		for _, p := range h.periodic {
			limit = min(limit, t.Cursor+mem.Addr(p.interval))
		}
	}
	// This may undo a stop request that arrives just now. The thread then stops
	// one step later, or at its next poll, which is cheaper than a fence here.
	mem.Publish(&t.Limit, uint64(limit))
	t.Memory.Prefetch(fresh.Start.Plus(ZeroStep), min(fresh.Size(), ZeroStep))
	return obj
}

// count adds what the thread has allocated to the heap's total.
func (t *Thread) count() {
	t.Heap.allocated.Add(int64(t.Cursor-t.counted) + int64(t.uncounted))
	t.counted, t.uncounted = t.Cursor, 0
}
