package sgen

import (
	"slices"
	"sync"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// young is how the copier treats the nursery.
const young = trace.Move | trace.Remember | trace.Unrecorded

// A block must be made of whole zones.
const _ = uint(space.BlockShift - vm.ZoneShift)

// minFragment is the smallest gap that is worth giving to a thread.
const minFragment = 256

// nursery is the blocks that hold young objects. It takes them as threads need
// them, lowest first, so it is mostly one extent that stays in the cache, and
// changes size without moving anything.
type nursery struct {
	heap  *vm.Heap
	pages *space.Pages
	// area is young for its blocks and 0 elsewhere. A block's entry is set
	// before any reference into the block exists, so barriers take no lock.
	area trace.Area
	// zones has a bit where area is young.
	zones vm.Zones
	// markArea, if set, is kept as the opposite: Mark outside the nursery.
	markArea *trace.Area

	mu        sync.Mutex
	extents   mem.Vector[mem.Range]
	fragments mem.Vector[mem.Range]
	// taken counts the bytes of new blocks since the last collection.
	taken, budget mem.Size
	spare         mem.Vector[mem.Range]
}

func newNursery(h *vm.Heap, pages *space.Pages) *nursery {
	account := h.Meta.Account("fragments")
	return &nursery{
		heap: h, pages: pages, area: newArea(h), zones: vm.NewZones(h),
		extents: mem.NewVector[mem.Range](account), fragments: mem.NewVector[mem.Range](account), spare: mem.NewVector[mem.Range](account),
	}
}

// filter holds up the stores of a young object into an old one.
func (n *nursery) filter() vm.Filter { return vm.ZoneFilter(n.zones) }

// open lets threads take up to budget bytes of new blocks.
func (n *nursery) open(budget mem.Size) { n.budget = budget }

// take returns a buffer of at least size bytes, and a stretch of the nursery
// around it. Both are empty if it is time to collect.
func (n *nursery) take(size mem.Size) (buffer, extent mem.Range) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if last := n.fragments.Len() - 1; last >= 0 && n.fragments.Items[last].Size() >= size {
		buffer = n.fragments.Pop()
		return buffer, buffer
	}
	if n.taken < n.budget {
		if buffer = n.pages.TakeBlocks(space.BufferSize(n.budget * 8).AlignUp(space.BlockSize)); buffer.Size() > 0 {
			n.taken += buffer.Size()
			n.set(buffer, young, 0)
			// With this entry, no search for an object start leaves the buffer.
			n.heap.Starts.Note(buffer.Start)
			return buffer, n.addExtent(buffer)
		}
	}
	for i, fragment := range slices.Backward(n.fragments.Items) {
		if fragment.Size() >= size {
			n.fragments.Items = slices.Delete(n.fragments.Items, i, i+1)
			return fragment, fragment
		}
	}
	return mem.Range{}, mem.Range{}
}

func (n *nursery) set(r mem.Range, copying, marking trace.Treatment) {
	n.area.Set(r, copying)
	n.zones.Set(r, uint64(copying))
	if n.markArea != nil {
		n.markArea.Set(r, marking)
	}
}

// addExtent adds blocks to the nursery and returns the extent that they join.
func (n *nursery) addExtent(r mem.Range) mem.Range {
	if last := n.extents.Len() - 1; last >= 0 && n.extents.Items[last].End == r.Start {
		n.extents.Items[last].End = r.End
		return n.extents.Items[last]
	}
	n.extents.Push(r)
	return r
}

func (n *nursery) contains(a mem.Addr) bool { return n.area.Of(a) != 0 }

// objectAt returns the young object or filler that contains a, or 0.
func (n *nursery) objectAt(a mem.Addr) mem.Addr {
	if !n.contains(a) {
		return 0
	}
	return n.heap.Starts.Find(n.heap.Objects.Start, a)
}

func (n *nursery) walk(visit func(mem.Addr)) {
	for _, r := range n.extents.Items {
		object.Walk(n.heap.Memory, r, visit)
	}
}

// rebuild keeps only the blocks that hold an object with a bit in stayed, if
// there are any such, and clears those bits.
func (n *nursery) rebuild(stayed mem.Bitmap, anyStayed bool) {
	n.extents, n.spare = n.spare, n.extents
	n.extents.Clear()
	n.fragments.Clear()
	n.taken = 0
	for _, r := range n.spare.Items {
		n.heap.Starts.Forget(r)
		gap := mem.Range{Start: r.Start}
		for anyStayed {
			if gap.End = stayed.Next(gap.Start, r.End); gap.End == r.End {
				break
			}
			obj := gap.End
			stayed.Unset(obj)
			n.freeGap(gap)
			gap.Start = obj.Plus(object.Load(n.heap.Memory, obj).Size())
			n.heap.Starts.Note(obj)
			n.addExtent(mem.Range{Start: obj, End: gap.Start})
		}
		gap.End = r.End
		n.freeGap(gap)
	}
}

// freeGap gives back the whole blocks of a gap, and makes fragments of its ends.
func (n *nursery) freeGap(gap mem.Range) {
	n.heap.Poison(gap)
	blocks := mem.Range{Start: mem.Addr(mem.Size(gap.Start).AlignUp(space.BlockSize)), End: gap.End &^ mem.Addr(space.BlockSize-1)}
	if blocks.Start >= blocks.End {
		n.addFragment(gap)
		return
	}
	n.addFragment(mem.Range{Start: gap.Start, End: blocks.Start})
	n.set(blocks, 0, trace.Mark)
	n.pages.Give(blocks)
	n.addFragment(mem.Range{Start: blocks.End, End: gap.End})
}

func (n *nursery) addFragment(r mem.Range) {
	if r.Size() == 0 {
		return
	}
	object.Fill(n.heap.Memory, r)
	n.heap.Starts.Note(r.Start)
	n.addExtent(r)
	if r.Size() >= minFragment {
		n.fragments.Push(r)
	}
}
