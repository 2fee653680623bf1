package g1

import (
	"math/bits"

	"github.com/gcfarm/gcfarm/gcengine/internal/collector/g1/remset"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// offsets is the block-offset table. For each card of an old region it holds how
// far before the card the object or filler starts that covers its first byte.
type offsets []uint32

// note records an object or filler.
func (o offsets) note(start, end mem.Addr) {
	for c := remset.CardOf(start.Plus(remset.CardSize - 1)); c.Start() < end; c++ {
		o[c] = uint32(c.Start() - start)
	}
}

// noteAll records the objects and fillers that make up r.
func (o offsets) noteAll(m mem.Memory, r mem.Range) {
	next := remset.CardOf(r.Start.Plus(remset.CardSize - 1))
	for obj := r.Start; obj < r.End; {
		end := obj.Plus(object.Load(m, obj).Size())
		for ; next.Start() < end; next++ {
			o[next] = uint32(next.Start() - obj)
		}
		obj = end
	}
}

// covering returns the object or filler that covers the first byte of a card.
func (o offsets) covering(c remset.Card) mem.Addr { return c.Start() - mem.Addr(o[c]) }

// prefetchCard asks for what eachObject reads of a card. A walk finds each header
// only from the last, so its cache misses would not overlap by themselves.
func (c *collector) prefetchCard(card remset.Card) {
	mem.PrefetchEntry(&c.offsets[card])
	c.heap.Memory.Prefetch(card.Start()-mem.CacheLine, remset.CardSize+mem.CacheLine)
}

// eachObject visits the objects of a tenured region that have slots within cards,
// which starts at a card and lies below the region's top, with those slots. It
// skips the objects that are known to be dead.
func (c *collector) eachObject(r *region, cards mem.Range, visit func(obj mem.Addr, h object.Header, slots mem.Range)) {
	m, obj, byMarks := c.heap.Memory, r.object, false
	switch {
	case obj != 0:
		cards.End = min(cards.End, obj.Plus(object.Load(m, obj).Size()))
	case r.unscrubbed:
		obj, byMarks = c.marks.Previous(cards.Start, r.Start), true
		if obj == 0 {
			obj = c.marks.Next(cards.Start, cards.End)
		}
	default:
		obj = c.offsets.covering(remset.CardOf(cards.Start))
	}
	for obj < cards.End {
		h := object.Load(m, obj)
		slots := h.Slots(obj)
		if slots.Start, slots.End = max(slots.Start, cards.Start), min(slots.End, cards.End); slots.Start < slots.End {
			visit(obj, h, slots)
		}
		if obj = obj.Plus(h.Size()); byMarks {
			obj = c.marks.Next(obj, cards.End)
		}
	}
}

// objectAt returns the object that contains a, or 0 if there is none or it is
// known to be dead. A young region must have no buffers in use.
func (c *collector) objectAt(a mem.Addr) mem.Addr {
	m, r := c.heap.Memory, c.regions.of(a)
	obj := r.object
	switch {
	case a >= r.top:
		return 0
	case obj != 0:
	case r.young():
		obj = c.heap.Starts.Find(r.Start, a)
	case r.unscrubbed:
		if obj = c.marks.Previous(a, r.Start); obj == 0 {
			return 0
		}
	default:
		obj = c.offsets.covering(remset.CardOf(a))
		for next := obj; next <= a; next = obj.Plus(object.Load(m, obj).Size()) {
			obj = next
		}
	}
	if h := object.Load(m, obj); h.Type() == object.Filler || a >= obj.Plus(h.Size()) {
		return 0
	}
	return obj
}

// Walk implements vm.Collector.
func (c *collector) Walk(visit func(mem.Addr)) {
	for i := range c.regions.all {
		c.walkRegion(&c.regions.all[i], visit)
	}
}

// walkRegion visits the objects that start in r and are not known to be dead.
func (c *collector) walkRegion(r *region, visit func(mem.Addr)) {
	switch {
	case r.object == r.Start:
		visit(r.object)
	case r.object != 0:
	case r.unscrubbed:
		for obj := c.marks.Next(r.Start, r.top); obj < r.top; obj = c.marks.Next(obj+mem.Word, r.top) {
			visit(obj)
		}
	default:
		object.Walk(c.heap.Memory, r.used(), visit)
	}
}

// fillUnmarked turns each stretch of r between marked objects into one filler,
// reports it to filled if that is set, and clears the marks.
func (c *collector) fillUnmarked(r *region, filled func(gap mem.Range)) {
	h, at := c.heap, r.Start
	fillTo := func(end mem.Addr) {
		gap := mem.Range{Start: at, End: end}
		h.Poison(gap)
		if object.Fill(h.Memory, gap); r.tenured() {
			c.offsets.note(gap.Start, gap.End)
		}
		if filled != nil {
			filled(gap)
		}
	}
	// The addresses come from the bitmap alone, so the headers load in parallel.
	for i, starts := range c.marks.Words(r.Range) {
		for base := r.Start + mem.Addr(i)*mem.BitmapSpan; starts != 0; starts &= starts - 1 {
			obj := base + mem.Addr(bits.TrailingZeros64(starts))*mem.Word
			if obj > at {
				fillTo(obj)
			}
			at = obj.Plus(object.Load(h.Memory, obj).Size())
		}
	}
	if r.top > at {
		fillTo(r.top)
	}
	c.marks.Clear(r.Range)
}
