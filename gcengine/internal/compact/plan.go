package compact

import (
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

const (
	blockSize = mem.BitmapSpan
	// chunkSize is a unit of work that stays in the cache from the update of
	// its slots to its move.
	chunkSize = 64 * mem.KiB
)

// block forwards the objects that start in blockSize bytes.
type block struct {
	// live has a bit for each of their words within the block.
	live uint64
	// to is where the first goes. From measure until plan it is their size.
	to mem.Addr
}

// chunk is the live objects that start in span. They lie in from, and go to to.
type chunk struct {
	span, from, to mem.Range
	// blocker is the first chunk that may lie where this one goes.
	blocker int
	state   uint32 // accessed atomically
}

// The states of a chunk.
const (
	waiting uint32 = iota
	// deferred has its slots updated, and belongs to whoever holds the frontier.
	deferred
	moved
)

// forward returns the new address of a live object. A block that was not planned
// lies in no space, and so stays.
func (c *Compactor) forward(obj mem.Addr) mem.Addr {
	b := &c.blocks[obj/blockSize]
	if b.live == 0 {
		return obj
	}
	return b.to + mem.Addr(bits.OnesCount64(b.live&(1<<(obj/mem.Word%64)-1)))*mem.Word
}

// measure cuts the spaces into chunks, and sizes their blocks.
func (c *Compactor) measure(spaces []Space) {
	c.chunks.Clear()
	for _, s := range spaces {
		top := mem.Addr(mem.Size(s.Top).AlignUp(blockSize))
		for start := s.Start; start < top; start = start.Plus(chunkSize) {
			c.chunks.Push(chunk{span: mem.Range{Start: start, End: min(start.Plus(chunkSize), top)}})
		}
	}
	c.heap.Parallel(gang.Job{Name: "measure", Parts: c.chunks.Len(), Do: func(_ *gang.Worker, part int) {
		ch := &c.chunks.Items[part]
		for i, starts := range c.marker.Marks.Words(ch.span) {
			base, b := ch.span.Start+mem.Addr(i)*blockSize, block{}
			for ; starts != 0; starts &= starts - 1 {
				word := bits.TrailingZeros64(starts)
				obj := base + mem.Addr(word)*mem.Word
				size := object.Load(c.heap.Memory, obj).Size()
				b.live |= (1<<(size/mem.Word) - 1) << word
				b.to = b.to.Plus(size)
				if ch.from.End = obj.Plus(size); ch.from.Start == 0 {
					ch.from.Start = obj
				}
			}
			c.blocks[base/blockSize] = b
		}
	}})
}

// planner hands out destinations in address order. Since it never passes the
// object that it is placing, a destination is never above its source.
type planner struct {
	spaces []Space
	next   mem.Addr
	gaps   *mem.Vector[mem.Range]
}

// place returns the destination of size bytes.
func (p *planner) place(size mem.Size) mem.Addr {
	for p.next.Plus(size) > p.spaces[0].End {
		p.skipTo(p.spaces[1].Start)
	}
	p.next = p.next.Plus(size)
	return p.next - mem.Addr(size)
}

// skipTo leaves everything up to a as gaps. a lies in a space or ends the last.
func (p *planner) skipTo(a mem.Addr) {
	for {
		if end := min(a, p.spaces[0].End); p.next < end {
			p.gaps.Push(mem.Range{Start: p.next, End: end})
		}
		if a < p.spaces[0].End || len(p.spaces) == 1 {
			p.next = a
			return
		}
		p.spaces = p.spaces[1:]
		p.next = p.spaces[0].Start
	}
}

// plan gives each block its destination, and drops the empty chunks.
func (c *Compactor) plan(spaces []Space) {
	c.gaps.Clear()
	if len(spaces) == 0 {
		return
	}
	p := planner{spaces: spaces, next: spaces[0].Start, gaps: &c.gaps}
	kept, blocker := c.chunks.Items[:0], 0
	for _, ch := range c.chunks.Items {
		if ch.from.Size() == 0 {
			continue
		}
		for base := ch.span.Start; base < ch.span.End; base += blockSize {
			switch b := &c.blocks[base/blockSize]; {
			case b.live == 0:
			case c.holdsPin(base):
				c.stay(&p, base)
			default:
				b.to = p.place(mem.Size(b.to))
			}
		}
		ch.to = mem.Range{Start: c.forward(ch.from.Start), End: p.next}
		for blocker < len(kept) && kept[blocker].from.End <= ch.to.Start {
			blocker++
		}
		ch.blocker = blocker
		kept = append(kept, ch)
	}
	c.chunks.Items = kept
	p.skipTo(spaces[len(spaces)-1].End)
}

// holdsPin is asked about blocks in address order.
func (c *Compactor) holdsPin(base mem.Addr) bool {
	for len(c.pinned) > 0 && c.pinned[0].Object < base {
		c.pinned = c.pinned[1:]
	}
	return len(c.pinned) > 0 && c.pinned[0].Object < base+blockSize
}

// stay forwards the objects of a block to where they are.
func (c *Compactor) stay(p *planner, base mem.Addr) {
	c.blocks[base/blockSize] = block{}
	marks, end := c.marker.Marks, base+blockSize
	for obj := marks.Next(base, end); obj < end; obj = marks.Next(obj+mem.Word, end) {
		p.skipTo(obj)
		p.place(object.Load(c.heap.Memory, obj).Size())
	}
}
