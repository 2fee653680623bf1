// Package pin turns a heap's pins and ambiguous words into the set of objects
// that a collection must keep in place.
package pin

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/event"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Entry is one pinned object.
type Entry struct {
	Object mem.Addr
	Causes vm.PinCause
}

// tally counts pinned objects and their bytes, summed over collections.
type tally struct{ objects, bytes *atomic.Int64 }

func (t tally) add(size mem.Size) {
	t.objects.Add(1)
	t.bytes.Add(int64(size))
}

// Queue gathers the pinned objects of each collection, and keeps statistics by
// cause and by type. Sorting makes it O(n log n) on any input.
type Queue struct {
	heap    *vm.Heap
	entries mem.Vector[Entry]
	byCause map[vm.PinCause]tally
	byType  map[object.TypeID]tally
}

// NewQueue returns an empty queue.
func NewQueue(h *vm.Heap) *Queue {
	return &Queue{
		heap: h, entries: mem.NewVector[Entry](h.Meta.Account("pin-queue")),
		byCause: map[vm.PinCause]tally{}, byType: map[object.TypeID]tally{},
	}
}

// Gather returns the pinned objects, each once, in address order, in a pause.
// objectAt returns the object that contains an address, or 0 if there is none
// or the collection has no interest in it. The next call reuses the slice.
func (q *Queue) Gather(objectAt func(mem.Addr) mem.Addr) []Entry {
	q.entries.Clear()
	q.heap.EachPin(func(word mem.Addr, cause vm.PinCause) { q.entries.Push(Entry{word, cause}) })
	words := q.entries.Items
	slices.SortFunc(words, func(a, b Entry) int { return cmp.Compare(a.Object, b.Object) })

	pinned, end := words[:0], mem.Addr(0)
	for _, word := range words {
		if word.Object < end {
			pinned[len(pinned)-1].Causes |= word.Causes
		} else if obj := objectAt(word.Object); obj != 0 {
			if h := object.Load(q.heap.Memory, obj); h.Type() != object.Filler && word.Object < obj.Plus(h.Size()) {
				pinned, end = append(pinned, Entry{obj, word.Causes}), obj.Plus(h.Size())
			}
		}
	}
	for _, e := range pinned {
		q.record(e)
	}
	return pinned
}

func (q *Queue) record(e Entry) {
	h := object.Load(q.heap.Memory, e.Object)
	for i, name := range [...]string{"stack", "static", "other"} {
		if cause := vm.PinCause(1 << i); e.Causes&cause != 0 {
			if _, ok := q.byCause[cause]; !ok {
				q.byCause[cause] = q.newTally("pins." + name)
			}
			q.byCause[cause].add(h.Size())
		}
	}
	if _, ok := q.byType[h.Type()]; !ok {
		q.byType[h.Type()] = q.newTally("pins.type." + q.heap.Types.Of(h).Name)
	}
	q.byType[h.Type()].add(h.Size())
	if q.heap.Events.Objects {
		q.heap.Events.Send(event.Event{Kind: event.Pin, A: uint64(e.Object), B: uint64(h.Size()), C: uint64(e.Causes)})
	}
}

func (q *Queue) newTally(prefix string) tally {
	return tally{q.heap.Counters.Get(prefix + ".objects"), q.heap.Counters.Get(prefix + ".bytes")}
}
