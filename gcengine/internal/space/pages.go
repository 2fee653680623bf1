package space

import (
	"sync"
	"sync/atomic"

	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/vm"
)

// The units of a paged heap.
const (
	PageSize   = 4 * mem.KiB
	BlockShift = 14
	BlockSize  = mem.Size(1) << BlockShift
)

// Pages hands out runs of pages, lowest first, to the spaces that share a heap.
// It is safe for concurrent use.
type Pages struct {
	bounds mem.Range
	used   atomic.Int64

	mu sync.Mutex
	// taken and free mirror each other, so that the ends of a run are both
	// found by searching for a set bit. They are indexed by bit(address).
	taken, free mem.Bitmap
	// No whole block is free below firstBlock. Searches for other runs resume
	// at rover.
	firstBlock, rover mem.Addr
}

// bit maps a page to the address that stands for it in a bitmap, and page maps
// it back.
func bit(a mem.Addr) mem.Addr  { return a / mem.Addr(PageSize) * mem.Word }
func page(b mem.Addr) mem.Addr { return b / mem.Word * mem.Addr(PageSize) }

// NewPages returns the pages of a heap, all free.
func NewPages(h *vm.Heap) *Pages {
	account := h.Meta.Account("pages")
	bounds := mem.Range{Start: h.Objects.Start, End: h.Objects.End &^ mem.Addr(PageSize-1)}
	p := &Pages{
		bounds: bounds, firstBlock: bounds.Start, rover: bounds.Start,
		taken: mem.NewBitmap(account, bit(bounds.End)), free: mem.NewBitmap(account, bit(bounds.End)),
	}
	move(bounds, p.taken, p.free)
	return p
}

func move(r mem.Range, from, to mem.Bitmap) {
	for b := bit(r.Start); b < bit(r.End); b += mem.Word {
		from.Unset(b)
		to.Set(b)
	}
}

// Used returns the bytes handed out.
func (p *Pages) Used() mem.Size { return mem.Size(p.used.Load()) }

// UsedLess returns Used less the slack that a space has within its pages. The two
// may have been read a moment apart.
func (p *Pages) UsedLess(slack mem.Size) mem.Size { return max(p.Used(), slack) - slack }

// Free returns the bytes that are not handed out.
func (p *Pages) Free() mem.Size { return p.bounds.Size() - p.Used() }

// TakeBlocks returns the lowest run of whole blocks, at most want bytes long, or
// an empty range.
func (p *Pages) TakeBlocks(want mem.Size) mem.Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.take(p.firstBlock, BlockSize, want, BlockSize)
	if p.firstBlock = r.End; r.End == 0 {
		p.firstBlock = p.bounds.End
	}
	return r
}

// Take returns size bytes at a multiple of align, or an empty range. Both are
// multiples of PageSize.
func (p *Pages) Take(size, align mem.Size) mem.Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.take(p.rover, size, size, align)
	if r.Size() == 0 {
		r = p.take(p.bounds.Start, size, size, align)
	}
	p.rover = max(r.End, p.bounds.Start)
	return r
}

func (p *Pages) take(from mem.Addr, least, want, align mem.Size) mem.Range {
	for least <= p.Free() {
		start := mem.Addr(mem.Size(page(p.free.Next(bit(from), bit(p.bounds.End)))).AlignUp(align))
		if start.Plus(least) > p.bounds.End {
			break
		}
		from = page(p.taken.Next(bit(start), bit(min(start.Plus(want), p.bounds.End))))
		if r := (mem.Range{Start: start, End: from &^ mem.Addr(align-1)}); r.Size() >= least {
			move(r, p.free, p.taken)
			p.used.Add(int64(r.Size()))
			return r
		}
	}
	return mem.Range{}
}

// Give takes pages back.
func (p *Pages) Give(r mem.Range) {
	p.mu.Lock()
	defer p.mu.Unlock()
	move(r, p.taken, p.free)
	p.used.Add(-int64(r.Size()))
	p.firstBlock = min(p.firstBlock, r.Start&^mem.Addr(BlockSize-1))
	p.rover = min(p.rover, r.Start)
}

// Stranded returns the free bytes that lie in no wholly free, aligned run of the
// given size.
func (p *Pages) Stranded(size mem.Size) mem.Size {
	p.mu.Lock()
	defer p.mu.Unlock()
	stranded := p.Free()
	for a := mem.Addr(mem.Size(p.bounds.Start).AlignUp(size)); a.Plus(size) <= p.bounds.End; a = a.Plus(size) {
		if end := bit(a.Plus(size)); p.taken.Next(bit(a), end) == end {
			stranded -= size
		}
	}
	return stranded
}

// Taken reports whether all of r is handed out.
func (p *Pages) Taken(r mem.Range) bool { return p.free.Next(bit(r.Start), bit(r.End)) == bit(r.End) }
