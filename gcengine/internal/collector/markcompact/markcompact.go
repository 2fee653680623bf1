// Package markcompact slides the live objects to the start of the heap, in the
// order in which they lie. It needs no copy reserve, so it runs in a heap barely
// larger than the live objects.
//
//  1. Mutators bump-allocate in the free ranges until none has room.
//  2. In a pause, pinned objects and all that roots reach are marked, and
//     references are processed.
//  3. The marked objects slide down. What is free afterwards is the end of the
//     heap, and a gap below each pinned object.
//
// Every gap holds a filler, so the heap can be walked from its start to its top.
package markcompact

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/compact"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{
		Name:    "markcompact",
		Summary: "Parallel marking and sliding compaction; needs the least memory",
		Pins:    true,
		New:     vm.InPauses(newCollector),
	}
}

type collector struct {
	heap       *vm.Heap
	marks      mem.Bitmap
	compactor  *compact.Compactor
	pins       *pin.Queue
	bufferSize mem.Size

	// mu guards what is free: the gaps, and the tail of the heap.
	mu   sync.Mutex
	gaps []mem.Range
	tail mem.Range
	free mem.Size
}

func newCollector(h *vm.Heap) (vm.Stopper, error) {
	h.Starts = vm.NewStarts(h)
	marks := mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End)
	return &collector{
		heap: h, marks: marks, compactor: compact.New(h, marks), pins: pin.NewQueue(h),
		bufferSize: space.BufferSize(h.Objects.Size()), tail: h.Objects, free: h.Objects.Size(),
	}, nil
}

// take returns from least to want bytes of the first free range that has them,
// or an empty range.
func (c *collector) take(least, want mem.Size) mem.Range {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Gaps too small for a small object are given up, so searches stay short.
	for len(c.gaps) > 0 && c.gaps[0].Size() < min(least, vm.ZeroStep) {
		c.gaps = c.gaps[1:]
	}
	from := &c.tail
	for i := range c.gaps {
		if c.gaps[i].Size() >= least {
			from = &c.gaps[i]
			break
		}
	}
	if from.Size() < least {
		return mem.Range{}
	}
	size := min(max(least, want), from.Size())
	start := from.Take(size)
	if c.free -= size; from != &c.tail {
		object.Fill(c.heap.Memory, *from)
	}
	return mem.Range{Start: start, End: start.Plus(size)}
}

type allocator struct {
	*collector
	thread *vm.Thread
}

func (c *collector) Attach(t *vm.Thread) vm.Allocator { return &allocator{c, t} }

func (a *allocator) Allocate(h object.Header) mem.Addr {
	t, size := a.thread, h.Size()
	if space.KeepsBuffer(t.Buffer(), a.bufferSize) {
		r := a.take(size, size)
		t.Memory.Zero(r.Start, r.Size())
		return r.Start
	}
	if r := a.take(size, a.bufferSize); r.Size() > 0 {
		return t.Refill(r, size)
	}
	return 0
}

// Retire implements vm.Allocator. The thread holds nothing but its buffer.
func (*allocator) Retire() {}

func (c *collector) Collect(effort vm.Effort) (string, vm.Effort) {
	h := c.heap
	c.compactor.Mark(c.pins.Gather(c.objectAt), effort == vm.Last)
	gaps := c.compactor.Slide([]compact.Space{{Range: h.Objects, Top: c.tail.Start}})

	c.mu.Lock()
	defer c.mu.Unlock()
	c.gaps, c.tail = gaps, mem.Range{Start: h.Objects.End, End: h.Objects.End}
	if last := len(gaps) - 1; last >= 0 && gaps[last].End == h.Objects.End {
		c.gaps, c.tail = gaps[:last], gaps[last]
	}
	c.free = c.tail.Size()
	for _, gap := range c.gaps {
		object.Fill(h.Memory, gap)
		c.free += gap.Size()
	}
	return "full", max(effort, vm.Full)
}

// objectAt returns the object or filler that contains a, or 0.
func (c *collector) objectAt(a mem.Addr) mem.Addr {
	if a >= c.tail.Start {
		return 0
	}
	return c.heap.Starts.Find(c.heap.Objects.Start, a)
}

func (c *collector) Used() mem.Size {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heap.Objects.Size() - c.free
}

func (c *collector) Walk(visit func(mem.Addr)) {
	object.Walk(c.heap.Memory, mem.Range{Start: c.heap.Objects.Start, End: c.tail.Start}, visit)
}

func (c *collector) Verify(mem.Bitmap) error {
	h := c.heap
	if c.marks.Next(h.Objects.Start, h.Objects.End) != h.Objects.End {
		return errors.New("a mark bit is set outside a collection")
	}
	for _, gap := range c.gaps {
		if gap.Size() == 0 {
			continue
		}
		if filler := object.Load(h.Memory, gap.Start); filler.Type() != object.Filler || filler.Size() != gap.Size() {
			return fmt.Errorf("the gap at %#x holds no filler of its size", gap.Start)
		}
	}
	return nil
}
