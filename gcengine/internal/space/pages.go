package space

import (
	"math/bits"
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

// Pages knows which pages of a heap are free, and hands out runs of them. Its
// pages are those of the spaces in this package, or a collector's own regions or
// granules. It is safe for concurrent use.
type Pages struct {
	bounds mem.Range
	shift  uint8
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
func (p *Pages) bit(a mem.Addr) mem.Addr  { return a >> (p.shift & 63) * mem.Word }
func (p *Pages) page(b mem.Addr) mem.Addr { return b / mem.Word << (p.shift & 63) }

// NewPages returns the pages of a heap, of PageSize and all free.
func NewPages(h *vm.Heap) *Pages { return NewPagesOf(h, PageSize) }

// NewPagesOf is NewPages for another size: a power of two that divides the
// heap's first address.
func NewPagesOf(h *vm.Heap, size mem.Size) *Pages {
	bounds := mem.Range{Start: h.Objects.Start, End: h.Objects.End &^ mem.Addr(size-1)}
	p := &Pages{bounds: bounds, shift: uint8(bits.TrailingZeros64(uint64(size))), firstBlock: bounds.Start, rover: bounds.Start}
	account := h.Meta.Account("pages")
	p.taken, p.free = mem.NewBitmap(account, p.bit(bounds.End)), mem.NewBitmap(account, p.bit(bounds.End))
	p.move(bounds, p.taken, p.free)
	return p
}

func (p *Pages) move(r mem.Range, from, to mem.Bitmap) {
	for b := p.bit(r.Start); b < p.bit(r.End); b += mem.Word {
		from.Unset(b)
		to.Set(b)
	}
}

// next returns the first page from a on that has its bit in set, or end.
func (p *Pages) next(set mem.Bitmap, a, end mem.Addr) mem.Addr {
	return p.page(set.Next(p.bit(a), p.bit(end)))
}

// Bounds returns the memory that the pages cover.
func (p *Pages) Bounds() mem.Range { return p.bounds }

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
	r := p.find(from, least, want, align)
	p.claim(r)
	return r
}

func (p *Pages) find(from mem.Addr, least, want, align mem.Size) mem.Range {
	for least <= p.Free() {
		start := mem.Addr(mem.Size(p.next(p.free, from, p.bounds.End)).AlignUp(align))
		if start.Plus(least) > p.bounds.End {
			break
		}
		from = p.next(p.taken, start, min(start.Plus(want), p.bounds.End))
		if r := (mem.Range{Start: start, End: from &^ mem.Addr(align-1)}); r.Size() >= least {
			return r
		}
	}
	return mem.Range{}
}

// Lowest returns the lowest free run of least bytes, extended up to want, or an
// empty range. Both are whole pages. The run stays free until Claim, so the
// caller needs a lock of its own around the two.
func (p *Pages) Lowest(least, want mem.Size) mem.Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.find(p.bounds.Start, least, max(least, want), 1<<p.shift)
}

// Highest is Lowest for the highest free run of size bytes.
func (p *Pages) Highest(size mem.Size) mem.Range {
	p.mu.Lock()
	defer p.mu.Unlock()
	for end := p.bounds.End; ; {
		last := p.free.Previous(p.bit(end)-mem.Word, p.bit(p.bounds.Start))
		if end = p.page(last + mem.Word); last == 0 || end < p.bounds.Start.Plus(size) {
			return mem.Range{}
		}
		r := mem.Range{Start: end - mem.Addr(size), End: end}
		if end = p.next(p.taken, r.Start, r.End); end == r.End {
			return r
		}
	}
}

// Claim hands out a run that is free.
func (p *Pages) Claim(r mem.Range) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claim(r)
}

func (p *Pages) claim(r mem.Range) {
	p.move(r, p.free, p.taken)
	p.used.Add(int64(r.Size()))
}

// Give takes pages back.
func (p *Pages) Give(r mem.Range) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.move(r, p.taken, p.free)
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
		if end := a.Plus(size); p.next(p.taken, a, end) == end {
			stranded -= size
		}
	}
	return stranded
}

// Taken reports whether all of r is handed out.
func (p *Pages) Taken(r mem.Range) bool {
	return p.free.Next(p.bit(r.Start), p.bit(r.End)) == p.bit(r.End)
}
