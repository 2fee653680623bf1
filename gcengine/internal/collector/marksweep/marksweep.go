// Package marksweep never moves an object. Small ones lie in size-class blocks,
// large ones on pages of their own.
//
//  1. Mutators allocate from runs of free cells until no page is left.
//  2. In a pause, pinned objects and all that roots reach are marked in a side
//     bitmap, in parallel, and references are processed.
//  3. Blocks with no mark, and unmarked large objects, are freed at once. The
//     other blocks are swept later, by the threads that allocate in them.
package marksweep

import (
	"cmp"
	"errors"
	"math/bits"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Plan describes the collector.
func Plan() vm.Plan {
	return vm.Plan{
		Name:    "marksweep",
		Summary: "Parallel marking and lazy sweeping of size-class blocks; nothing moves",
		Pins:    true,
		New:     vm.InPauses(newCollector),
	}
}

type collector struct {
	heap   *vm.Heap
	pages  *space.Pages
	blocks *space.Blocks
	large  *space.Large
	marker *trace.Marker
	pins   *pin.Queue
	// justCollected holds from a collection until the next new run of cells.
	justCollected atomic.Bool
}

func newCollector(h *vm.Heap) (vm.Stopper, error) {
	area := trace.NewArea(h.Meta.Account("area"), h.Objects.End, uint8(bits.TrailingZeros64(uint64(vm.MinAlign))))
	area.Set(h.Objects, trace.Mark)
	pages := space.NewPages(h)
	c := &collector{
		heap: h, pages: pages, blocks: space.NewBlocks(h, pages), large: space.NewLarge(h, pages),
		marker: trace.NewMarker(h.TraceEnv(), area, mem.NewBitmap(h.Meta.Account("mark-bits"), h.Objects.End)),
		pins:   pin.NewQueue(h),
	}
	c.reserveForLarge()
	return c, nil
}

// reserveForLarge keeps blocks off the last pages while memory is plentiful.
// Otherwise one survivor in each block leaves no run for a large object, in a
// heap that is nearly empty.
func (c *collector) reserveForLarge() {
	reserve := c.heap.Objects.Size() / 16
	if c.pages.Free()+c.blocks.Slack() < 4*reserve {
		reserve = 0
	}
	c.blocks.Reserve.Store(uint64(reserve))
}

type allocator struct {
	*collector
	runs *trace.Buffers
}

func (c *collector) Attach(t *vm.Thread) vm.Allocator { return &allocator{c, &t.Cells} }

func (a *allocator) Allocate(h object.Header) mem.Addr {
	size := h.Size()
	if size > space.MaxSmall {
		return a.large.Allocate(size)
	}
	obj := a.blocks.Allocate(a.runs, size, true)
	if a.justCollected.Load() && a.justCollected.Swap(false) && obj == 0 {
		// The free cells are of other sizes, so the reserve must go.
		a.blocks.Reserve.Store(0)
		obj = a.blocks.Allocate(a.runs, size, true)
	}
	return obj
}

func (a *allocator) Retire() { a.blocks.Retire(a.runs) }

func (c *collector) Collect(effort vm.Effort) (string, vm.Effort) {
	h, marker := c.heap, c.marker
	start := h.Events.Now()
	marker.Refs.Begin(effort == vm.Last)
	for _, pinned := range c.pins.Gather(c.objectAt) {
		marker.Keep(marker.Gang.Workers[0], pinned.Object)
	}
	marker.Run(marker.Roots(h.Roots()))
	h.Events.Phase("mark", start)
	marker.Refs.Process()

	start = h.Events.Now()
	c.blocks.Sweep(marker.Marks)
	c.large.Sweep(marker.Marks)
	c.reserveForLarge()
	c.justCollected.Store(true)
	h.Events.Phase("sweep", start)
	return "full", max(effort, vm.Full)
}

func (c *collector) objectAt(a mem.Addr) mem.Addr {
	return cmp.Or(c.blocks.ObjectAt(a), c.large.ObjectAt(a))
}

func (c *collector) Used() mem.Size { return c.pages.UsedLess(c.blocks.Slack()) }

func (c *collector) Walk(visit func(mem.Addr)) {
	c.blocks.Walk(visit)
	c.large.Walk(visit)
}

func (c *collector) Verify(mem.Bitmap) error {
	if objects := c.heap.Objects; c.marker.Marks.Next(objects.Start, objects.End) != objects.End {
		return errors.New("a mark bit is set outside a collection")
	}
	return errors.Join(c.blocks.Verify(), c.large.Verify())
}
