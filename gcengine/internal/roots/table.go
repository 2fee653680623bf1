package roots

import (
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
)

// Table is a set of slots that keep their addresses. Unused slots hold nil, so
// a collector scans whole ranges, even while mutators add and remove.
type Table struct {
	area *Area

	mu     sync.Mutex
	chunks []mem.Addr
	unused mem.Range // the tail of the last chunk
	free   mem.Vector[mem.Addr]
}

// NewTable returns an empty table.
func NewTable(area *Area) *Table {
	return &Table{area: area, free: mem.NewVector[mem.Addr](area.account)}
}

// Add returns a new slot that holds word, a reference with its colour.
func (t *Table) Add(word uint64) mem.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.add(word)
}

// TryAdd is Add for a table that a program can fill without bound. It returns 0
// rather than take more than a quarter of the area, which stacks and the
// collector need too.
func (t *Table) TryAdd(word uint64) mem.Addr {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.full() && len(t.chunks) >= t.area.chunks/4 {
		return 0
	}
	return t.add(word)
}

func (t *Table) full() bool { return t.free.Len() == 0 && t.unused.Size() == 0 }

func (t *Table) add(word uint64) mem.Addr {
	if t.full() {
		chunk := t.area.Take()
		if chunk == 0 {
			// The area has room for a slot for every word of the heap.
			panic("gcengine: out of root slots")
		}
		t.area.memory.Zero(chunk, ChunkSize)
		t.chunks = append(t.chunks, chunk)
		t.unused = mem.Range{Start: chunk, End: chunk.Plus(ChunkSize)}
	}
	var slot mem.Addr
	if t.free.Len() > 0 {
		slot = t.free.Pop()
	} else {
		slot = t.unused.Take(mem.Word)
	}
	t.area.memory.Store(slot, word)
	return slot
}

// Remove clears a slot and lets Add use it again.
func (t *Table) Remove(slot mem.Addr) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.area.memory.Store(slot, 0)
	t.free.Push(slot)
}

// Ranges appends the table's slots to list, a chunk to a range.
func (t *Table) Ranges(list []mem.Range) []mem.Range {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, chunk := range t.chunks {
		list = append(list, mem.Range{Start: chunk, End: chunk.Plus(ChunkSize)})
	}
	if len(t.chunks) > 0 {
		list[len(list)-1].End = t.unused.Start
	}
	return list
}

// Queue is a table whose slots are taken in the order they were put.
type Queue struct {
	*Table
	mu    sync.Mutex
	order mem.Vector[mem.Addr]
	head  int
}

// NewQueue returns an empty queue.
func NewQueue(area *Area) *Queue {
	return &Queue{Table: NewTable(area), order: mem.NewVector[mem.Addr](area.account)}
}

// Put appends references, with their colours, in one step.
func (q *Queue) Put(words []uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.head > q.order.Len()/2 {
		q.order.Items = q.order.Items[:copy(q.order.Items, q.order.Items[q.head:])]
		q.head = 0
	}
	for _, word := range words {
		q.order.Push(q.Add(word))
	}
}

// Take returns the oldest slot, or 0. The caller reads it and removes it.
func (q *Queue) Take() mem.Addr {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.head == q.order.Len() {
		return 0
	}
	q.head++
	return q.order.Items[q.head-1]
}
