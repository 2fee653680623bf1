package immix

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
	"github.com/gcfarm/gcfarm/gcengine/internal/space"
	"github.com/gcfarm/gcfarm/gcengine/internal/trace"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// blocks is the space of small objects.
type blocks struct {
	heap  *vm.Heap
	pages *space.Pages
	// table is indexed by address.
	table []block
	marks mem.Bitmap
	lines *trace.Lines
	// slack is the size of all holes.
	slack atomic.Int64

	mu sync.Mutex
	// partlyFree[i] holds the blocks that no thread has, and whose longest hole has
	// at least 1<<i lines and fewer than twice that.
	partlyFree [trace.BlockShift - trace.LineShift]blockList
	// touched lists the blocks that the next sweep must look at.
	touched mem.Vector[*block]

	recycled *atomic.Int64
}

// blockList is a set of blocks that gives out the lowest first, which keeps the
// top of the heap free for large objects.
type blockList struct {
	members mem.Bitmap
	// No member lies below first. Both are in units of bitOf.
	first, end mem.Addr
}

// bitOf returns the address that stands for a block in a bitmap of blocks, and
// blockAt maps it back.
func bitOf(a mem.Addr) mem.Addr     { return a >> trace.BlockShift * mem.Word }
func blockAt(bit mem.Addr) mem.Addr { return bit / mem.Word << trace.BlockShift }

func newBlocks(h *vm.Heap, pages *space.Pages, marks mem.Bitmap, lines *trace.Lines) *blocks {
	account, end := h.Meta.Account("blocks"), bitOf(h.Objects.End)
	s := &blocks{
		heap: h, pages: pages, marks: marks, lines: lines,
		table:   mem.Alloc[block](account, int(h.Objects.End>>trace.BlockShift)+1),
		touched: mem.NewVector[*block](account), recycled: h.Counters.Get("immix.recycled_blocks"),
	}
	for i := range s.partlyFree {
		s.partlyFree[i] = blockList{members: mem.NewBitmap(account, end), first: end, end: end}
	}
	return s
}

func (s *blocks) of(a mem.Addr) *block { return &s.table[a>>trace.BlockShift] }

func (s *blocks) holeBytes() mem.Size { return mem.Size(s.slack.Load()) }

// all yields the blocks in use.
func (s *blocks) all(yield func(*block) bool) {
	for i := range s.table {
		if b := &s.table[i]; b.start != 0 && !yield(b) {
			return
		}
	}
}

// nextHole returns a hole of at least size bytes, or an empty range. *held is the
// block that the caller takes its holes from, which is replaced when it has no such
// hole. A free block is taken only if that leaves reserve bytes of free pages.
func (s *blocks) nextHole(held **block, size, reserve mem.Size) mem.Range {
	var hole mem.Range
	if *held != nil {
		hole = (*held).takeHole(size)
	}
	if hole.Size() == 0 {
		s.giveBack(held)
		if *held = s.take(size, reserve); *held != nil {
			hole = (*held).takeHole(size)
		}
	}
	s.slack.Add(-int64(hole.Size()))
	return hole
}

// take returns a block with a hole of at least size bytes, or nil. Of the partly
// free ones it prefers those with the shortest holes, which suit fewest objects.
func (s *blocks) take(size, reserve mem.Size) *block {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := bits.Len(uint((size - 1) / lineSize)); i < len(s.partlyFree); i++ {
		l := &s.partlyFree[i]
		if l.first = l.members.Next(l.first, l.end); l.first < l.end {
			b := s.of(blockAt(l.first))
			if s.unlist(b); !b.touched {
				s.recycled.Add(1)
			}
			s.touch(b)
			return b
		}
	}
	return s.takeFreeLocked(reserve)
}

// takeFree returns a free block, all of it handed out, or an empty range.
func (s *blocks) takeFree() mem.Range {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.takeFreeLocked(0)
	if b == nil {
		return mem.Range{}
	}
	s.slack.Add(-int64(blockSize))
	return b.takeHole(blockSize)
}

func (s *blocks) takeFreeLocked(reserve mem.Size) *block {
	if s.pages.Free() < reserve+blockSize {
		return nil
	}
	r := s.pages.Take(blockSize, blockSize)
	if r.Size() == 0 {
		return nil
	}
	b := s.of(r.Start)
	*b = block{start: r.Start, free: lineSet{}.not()}
	s.slack.Add(int64(blockSize))
	s.touch(b)
	return b
}

// giveBack lets other threads have the holes that are left in a block, if any is held.
func (s *blocks) giveBack(held **block) {
	if b := *held; b != nil && b.free != (lineSet{}) {
		_, longest := b.survey()
		s.mu.Lock()
		s.enlist(b, longest)
		s.mu.Unlock()
	}
	*held = nil
}

func (s *blocks) touch(b *block) {
	if !b.touched {
		b.touched = true
		s.touched.Push(b)
	}
}

func (s *blocks) enlist(b *block, longest int) {
	b.list = uint8(bits.Len(uint(longest)))
	l := &s.partlyFree[b.list-1]
	l.members.Set(bitOf(b.start))
	l.first = min(l.first, bitOf(b.start))
}

func (s *blocks) unlist(b *block) {
	if b.list != 0 {
		s.partlyFree[b.list-1].members.Unset(bitOf(b.start))
		b.list = 0
	}
}

// objectAt returns the object or filler that contains a, or an object before it on
// marked lines, or 0.
func (s *blocks) objectAt(a mem.Addr) (obj mem.Addr) {
	b := s.of(a)
	if b.start == 0 {
		return 0
	}
	obj = s.marks.Previous(a, b.start)
	b.eachFresh(func(r mem.Range) {
		for next := r.Start; r.Contains(a) && next <= a; next = obj.Plus(object.Load(s.heap.Memory, obj).Size()) {
			obj = next
		}
	})
	return obj
}

// eachMarked visits the marked objects that start in r.
func (s *blocks) eachMarked(r mem.Range, visit func(mem.Addr)) {
	for obj := s.marks.Next(r.Start, r.End); obj < r.End; obj = s.marks.Next(obj+mem.Word, r.End) {
		visit(obj)
	}
}

func (s *blocks) walk(visit func(mem.Addr)) {
	for b := range s.all {
		s.eachMarked(b.bounds(), visit)
		b.eachFresh(func(r mem.Range) { object.Walk(s.heap.Memory, r, visit) })
	}
}
