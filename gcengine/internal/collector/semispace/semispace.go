// Package semispace copies the live objects, in parallel, between two halves of
// the heap.
//
//  1. Mutators bump-allocate in one half until it is full.
//  2. In a pause, the other half becomes the current one, and everything that
//     the roots reach is evacuated into it.
//  3. References are processed, and the first half is free.
//
// Parallel copying leaves gaps at the ends of buffers. Mutators are kept out of
// enough of a half that the copies always fit.
package semispace

import (
	"fmt"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

const granuleShift = 14

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{Name: "semispace", Summary: "Parallel copying between two halves of the heap", New: vm.InPauses(newCollector)}
}

type collector struct {
	heap   *vm.Heap
	copier *trace.Copier
	// The objects lie in current, through space.
	current, spare mem.Range
	space          space.Bump
	bufferSize     mem.Size
	slack          mem.Size
}

func newCollector(h *vm.Heap) (vm.Stopper, error) {
	half := h.Objects.Size() / 2 &^ (1<<granuleShift - 1)
	middle := h.Objects.Start.Plus(half)
	c := &collector{
		heap:       h,
		current:    mem.Range{Start: h.Objects.Start, End: middle},
		spare:      mem.Range{Start: middle, End: middle.Plus(half)},
		bufferSize: space.BufferSize(half),
	}
	if threads := mem.Size(h.Pool.Size()); threads > 1 {
		c.slack = (half/60 + threads*c.bufferSize).AlignUp(mem.Word)
	}
	if c.slack >= half {
		return nil, fmt.Errorf("%w: the heap is too small for %d collector threads", vm.ErrOutOfMemory, h.Pool.Size())
	}
	h.CopyReserve = func() mem.Size { return h.Objects.Size() - half + c.slack }
	c.copier = trace.NewCopier(h.TraceEnv(), trace.NewArea(h.Meta.Account("area"), h.Objects.End, granuleShift), c)
	c.openToMutators(c.current.Start)
	return c, nil
}

func (c *collector) openToMutators(top mem.Addr) {
	c.space.Reset(mem.Range{Start: c.current.Start, End: c.current.End - mem.Addr(c.slack)}, top)
}

func (c *collector) Attach(t *vm.Thread) vm.Allocator {
	return &space.BumpAllocator{Space: &c.space, Thread: t}
}

func (c *collector) Collect(effort vm.Effort) (string, vm.Effort) {
	h, copier, from := c.heap, c.copier, c.space.Used()
	start := h.Events.Now()
	c.current, c.spare = c.spare, c.current
	c.space.Reset(c.current, c.current.Start)
	copier.Area.Set(from, trace.Move)
	copier.Whole = from

	copier.Refs.Begin(effort == vm.Last)
	copier.Run(copier.Roots(h.Roots()))
	h.Events.Phase("evacuate", start)
	copier.Refs.Process()

	for _, w := range copier.Gang.Workers {
		c.retire(&copier.Buffers(w)[trace.Old])
	}
	copier.Settle(func(obj mem.Addr) {
		h.Fail(fmt.Errorf("%w: semispace found no room to copy the object at %#x", vm.ErrCorrupt, obj))
	})
	copier.Area.Set(from, 0)
	h.Poison(from)
	c.openToMutators(c.space.Used().End)
	return "full", max(effort, vm.Full)
}

// Place implements trace.Destination.
func (c *collector) Place(_ *gang.Worker, buffers *trace.Buffers, _ int, size mem.Size) mem.Addr {
	buffer := &buffers[trace.Old]
	if buffer.End != c.space.Used().End && space.KeepsBuffer(*buffer, c.bufferSize) {
		return c.space.Take(size, size).Start
	}
	c.retire(buffer)
	*buffer = c.space.Take(size, c.bufferSize)
	return buffer.Take(size)
}

// Remember implements trace.Destination. No granule asks for it.
func (*collector) Remember(*gang.Worker, mem.Addr, mem.Addr) {}

func (c *collector) retire(buffer *mem.Range) {
	if !c.space.Return(*buffer) {
		object.Fill(c.heap.Memory, *buffer)
	}
	*buffer = mem.Range{}
}

func (c *collector) Used() mem.Size { return c.space.Used().Size() }

func (c *collector) Walk(visit func(mem.Addr)) { object.Walk(c.heap.Memory, c.space.Used(), visit) }

func (c *collector) Verify(mem.Bitmap) error {
	if used := c.space.Used(); used.Start != c.current.Start || used.End > c.current.End {
		return fmt.Errorf("the objects at %#x lie outside the current half %#x", used, c.current)
	}
	return nil
}
