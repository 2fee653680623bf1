// Package compact marks the whole heap and slides the live objects towards its
// start, in one pause and in parallel. It needs no free memory to do so.
//
//  1. Mark sets a bit for each live object, and processes references.
//  2. Each block of 512 bytes notes which of its words belong to the live objects
//     that start in it.
//  3. One pass over the blocks gives each a destination. The objects of a block
//     move together, so a new address is the block's destination plus a count of
//     bits, and no header is overwritten. A block with a pinned object stays.
//  4. Threads take chunks in address order, update their slots, and move them if
//     the chunks that lie in the way have moved. The others move later, in order.
package compact

import (
	"math/bits"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/pin"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// Space is a stretch of the heap whose ends no object may cross. It starts at a
// multiple of mem.BitmapSpan.
type Space struct {
	mem.Range
	// Top is the end of its objects.
	Top mem.Addr
}

// Compactor compacts one heap. Call Mark and then Slide, in the same pause.
type Compactor struct {
	heap    *vm.Heap
	marker  *trace.Marker
	account *mem.Account

	pinned []pin.Entry
	// blocks is allocated on first use, as a last resort may never be needed.
	blocks []block
	chunks mem.Vector[chunk]
	gaps   mem.Vector[mem.Range]
	slots  mem.Vector[mem.Range]
	tables []mem.Range

	// All chunks below frontier have moved.
	frontierMu sync.Mutex
	frontier   int
}

// New returns a compactor that marks in the given bitmap.
func New(h *vm.Heap, marks mem.Bitmap) *Compactor {
	account := h.Meta.Account("forwarding")
	area := trace.NewArea(h.Meta.Account("area"), h.Objects.End, uint8(bits.TrailingZeros64(uint64(vm.MinAlign))))
	area.Set(h.Objects, trace.Mark)
	return &Compactor{
		heap: h, marker: trace.NewMarker(h.TraceEnv(), area, marks), account: account,
		chunks: mem.NewVector[chunk](account), gaps: mem.NewVector[mem.Range](account), slots: mem.NewVector[mem.Range](account),
	}
}

// Mark marks, in the bitmap, which must be clear, all that the roots and the
// pinned objects reach. pinned is in address order.
func (c *Compactor) Mark(pinned []pin.Entry, clearSoft bool) {
	h, marker := c.heap, c.marker
	start := h.Events.Now()
	c.pinned = pinned
	marker.Refs.Begin(clearSoft)
	for _, p := range pinned {
		marker.Keep(marker.Gang.Workers[0], p.Object)
	}
	marker.Run(marker.Roots(h.Roots()))
	h.Events.Phase("mark", start)
	marker.Refs.Process()
}

// AddFixed has the next Slide update the slots of a live object that lies in no
// space.
func (c *Compactor) AddFixed(slots mem.Range) {
	for slots.Size() > 0 {
		n := min(slots.Size(), chunkSize)
		start := slots.Take(n)
		c.slots.Push(mem.Range{Start: start, End: start.Plus(n)})
	}
}

// Slide compacts the spaces, which are in address order, and clears their marks.
// It returns what is left free of them, in address order and not filled: their
// ends, and the gaps below pinned objects. The next call reuses the slice.
func (c *Compactor) Slide(spaces []Space) []mem.Range {
	h := c.heap
	start := h.Events.Now()
	if c.blocks == nil {
		c.blocks = mem.Alloc[block](c.account, int(h.Objects.End/blockSize)+1)
	}
	c.measure(spaces)
	c.plan(spaces)
	start = h.Events.Phase("forward", start)
	c.move()
	if h.Starts != nil {
		h.Starts.Forget(h.Objects)
		h.Starts.Forget(mem.Range{Start: h.Objects.End, End: h.Objects.End.Plus(vm.StartSpan)})
		for i := range c.chunks.Items {
			h.Starts.Note(c.chunks.Items[i].to.Start)
		}
	}
	if h.Verifying {
		c.poison(spaces)
	}
	h.Events.Phase("slide", start)
	return c.gaps.Items
}

// poison overwrites the parts of the gaps that held objects.
func (c *Compactor) poison(spaces []Space) {
	for _, gap := range c.gaps.Items {
		for !spaces[0].Contains(gap.Start) {
			spaces = spaces[1:]
		}
		if gap.End = min(gap.End, spaces[0].Top); gap.Start < gap.End {
			c.heap.Poison(gap)
		}
	}
}
