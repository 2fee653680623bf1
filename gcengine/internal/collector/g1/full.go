package g1

import (
	"github.com/gcfarm/gcfarm/gcengine/internal/compact"
	"github.com/gcfarm/gcfarm/gcengine/internal/gang"
	"github.com/gcfarm/gcfarm/gcengine/internal/mem"
	"github.com/gcfarm/gcfarm/gcengine/internal/object"
)

// compact is the full collection. It leaves every object tenured, and rebuilds
// the tables from nothing. The last one clears soft references, and moves
// humongous objects too.
func (c *collector) compact(last bool) {
	h := c.heap
	// The pins come first, while the marks still tell which objects are dead.
	pinned := c.pins.Gather(c.objectAt)
	c.cycle.abandon()
	for b := c.cards.take(); b != nil; b = c.cards.take() {
		c.cards.recycle(b)
	}
	c.compactor.Mark(pinned, last)

	c.spaces = c.spaces[:0]
	for i := range c.regions.all {
		r := &c.regions.all[i]
		if c.sets.Clear(r.index); r.object == r.Start {
			if c.marks.Has(r.object) {
				c.marks.Unset(r.object)
				c.compactor.AddFixed(object.Load(h.Memory, r.object).Slots(r.object))
			} else {
				c.releaseHumongous(r.object)
			}
		}
		if r.object == 0 {
			c.spaces = append(c.spaces, compact.Space{Range: r.Range, Top: r.top})
		}
	}
	c.adopt(c.compactor.Slide(c.spaces))
	if last {
		c.slideHumongous()
	}

	start := h.Events.Now()
	h.Parallel(gang.Job{Name: "rebuild", Parts: len(c.regions.all), Do: c.rebuild})
	h.Events.Phase("rebuild", start)
	c.survivorBytes = 0
	c.counters.full.Add(1)
	c.replan()
}

// adopt makes old regions of the compacted spaces, and frees the empty ones.
func (c *collector) adopt(gaps []mem.Range) {
	t := c.regions
	c.evacuation.room.old = nil
	for _, s := range c.spaces {
		r, top := t.of(s.Start), s.End
		for ; len(gaps) > 0 && r.Contains(gaps[0].Start); gaps = gaps[1:] {
			if gaps[0].End == r.End {
				top = gaps[0].Start
			} else {
				object.Fill(c.heap.Memory, gaps[0])
			}
		}
		if t.setTop(r, top); top == r.Start {
			t.release(r)
		} else {
			t.setKind(r, old)
			c.evacuation.room.old = r
		}
	}
}

// rebuild makes the block offsets of one region, and remembers its slots.
func (c *collector) rebuild(w *gang.Worker, part int) {
	r, adder := &c.regions.all[part], c.adders[w.ID]
	if !r.tenured() {
		return
	}
	if r.object == 0 {
		c.offsets.noteAll(c.heap.Memory, r.used())
	}
	c.eachObject(r, r.used(), func(_ mem.Addr, _ object.Header, slots mem.Range) { c.rememberAll(w.Thread, adder, slots) })
	adder.Flush()
}
